// The headline figures of a sum of jobs, or of one job.
import type { JSX } from "preact";
import type { Asked } from "../api/client";
import type { Figures, Impact, Usage } from "../api/types";
import { GRAMS, HOURS, JOULES, PLAIN } from "../format";
import { DoubtNotes, doubtOf } from "./doubt";
import { Amount, Cost, Gauge, Tile } from "./figure";
import { Empty, Loaded } from "./section";

export const USE_TERMS = {
  "CPU, GPU": "How busy the allocated cores and GPUs were, as a mean over time.",
  "Memory, GPU memory": "The part of the allocated memory that was in use, as a mean over time.",
};

export const TOTAL_TERMS = {
  Energy:
    "The jobs' share of their nodes' meters. Host is everything but the GPUs. “With PUE” adds the building's overhead, such as cooling.",
  Emissions:
    "Energy with PUE, times the chosen provider's factor for the quarter hour in which it was used.",
  Cost: "Of the energy with PUE, at the site's price.",
  ...USE_TERMS,
};

export const SUM_TERMS = {
  ...TOTAL_TERMS,
  "CPUs, GPUs and nodes held":
    "The hours of each that the jobs held, used or not. A job that crosses the period's edge counts for its time within.",
};

/** Also true where the allocation is unknown. */
export function hadGpus(figures: Figures): boolean {
  const { allocated_cpu_s: cpus, allocated_gpu_s: gpus, energy_j: energy } = figures;
  return !!gpus || energy.gpu != null || ("gpus" in figures ? figures.gpus !== 0 : cpus == null);
}

export function ImpactTiles({ of }: { of: Figures & Impact }): JSX.Element {
  const [total, host, gpu] = [doubtOf(of), doubtOf(of, "host"), doubtOf(of, "gpu")];
  return (
    <>
      <Tile
        label="Energy"
        details={{
          Host: <Amount value={of.host_energy_j} unit={JOULES} doubt={host} />,
          GPU: hadGpus(of) && <Amount value={of.energy_j.gpu} unit={JOULES} doubt={gpu} />,
          "With PUE": <Amount value={of.facility_energy_j} unit={JOULES} doubt={total} />,
        }}
      >
        <Amount value={of.energy_j.total} unit={JOULES} doubt={total} />
      </Tile>
      <Tile
        label="Emissions, CO₂e"
        details={{
          Host: <Amount value={of.host_co2e_g} unit={GRAMS} doubt={host} />,
          GPU: hadGpus(of) && <Amount value={of.gpu_co2e_g} unit={GRAMS} doubt={gpu} />,
          Cost: of.cost != null && <Cost of={of} doubt={total} />,
        }}
      >
        <Amount value={of.co2e_g} unit={GRAMS} doubt={total} />
      </Tile>
    </>
  );
}

export function Gauges({ of }: { of: Figures }): JSX.Element {
  const absent = hadGpus(of) ? undefined : "no GPUs";
  return (
    <div class="gauges">
      <h3>Mean use of what was allocated</h3>
      <Gauge label="CPU" percent={of.cpu_util_pct} />
      <Gauge label="Memory" percent={of.mem_used_pct} />
      <Gauge label="GPU" percent={of.gpu_util_pct} absent={absent} />
      <Gauge label="GPU memory" percent={of.gpu_mem_used_pct} absent={absent} />
    </div>
  );
}

export function Totals({ asked, empty }: { asked: Asked<Usage>; empty: string }): JSX.Element {
  return (
    <Loaded asked={asked} what="the totals">
      {({ rows, total }) =>
        rows.length ? (
          <>
            <div class="tiles">
              <ImpactTiles of={total} />
              <Tile
                label="Jobs started"
                details={{
                  "CPUs held": <Amount value={total.allocated_cpu_s} unit={HOURS} />,
                  "GPUs held": hadGpus(total) && (
                    <Amount value={total.allocated_gpu_s} unit={HOURS} />
                  ),
                  "Nodes held": <Amount value={total.node_s} unit={HOURS} />,
                }}
              >
                <Amount value={total.jobs} unit={PLAIN} />
              </Tile>
            </div>
            <Gauges of={total} />
            <DoubtNotes doubt={doubtOf(total)} impact={total} />
          </>
        ) : (
          <Empty>{empty}</Empty>
        )
      }
    </Loaded>
  );
}

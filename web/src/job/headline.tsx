import type { JSX } from "preact";
import type { Basis, Component, JobDetail } from "../api/types";
import { BYTES, JOULES, PLAIN, WATTS, ratio, type Maybe } from "../format";
import { DoubtNotes, doubtOf } from "../parts/doubt";
import { Amount, Duration, Facts, Percent, Tile, Time, Unknown } from "../parts/figure";
import { Section } from "../parts/section";
import { Gauges, ImpactTiles, TOTAL_TERMS } from "../parts/totals";
import type { View } from "./view";

const BASES = { counter: "energy counter", integrated: "power samples", modelled: "modelled" };
const SOURCES = { agents: "node agents", scheduler: "Slurm's records", upload: "self-reported" };
const COMPONENTS: Record<Component, string> = {
  cpu: "CPU",
  dram: "DRAM",
  gpu: "GPU",
  other: "Other",
};

const TERMS = {
  ...TOTAL_TERMS,
  Basis:
    "How the energy is known: read from an energy counter, integrated from power samples, or modelled where nothing measures it. The total has the least trustworthy of its parts'.",
  Unverified: "The account is what the job itself said; Slurm has not confirmed it.",
  Coverage: "The part of the nodes' time with no gap in the figures. A gap is bridged or missing.",
  "Peak memory": "The highest on any one node, page cache included; for GPUs, on any one GPU.",
};

export function BasisName({ basis }: { basis: Basis }): JSX.Element {
  return basis ? (
    <span class={basis === "modelled" ? "mark" : undefined}>{BASES[basis]}</span>
  ) : (
    <Unknown />
  );
}

function Bytes({ value }: { value: Maybe }): JSX.Element {
  return <Amount value={value} unit={BYTES} />;
}

function Components({ job }: { job: JobDetail }): JSX.Element {
  const parts = (Object.keys(COMPONENTS) as Component[]).filter(
    (name) => name !== "gpu" || job.gpus !== 0 || job.basis.gpu,
  );
  const fact = (name: Component): [string, JSX.Element] => [
    COMPONENTS[name] + (job.basis[name] ? ` (${BASES[job.basis[name]]})` : ""),
    <Amount key={name} value={job.energy_j[name]} unit={JOULES} doubt={doubtOf(job, name)} />,
  ];
  const unsplit = job.unsplit_energy_j != null && (
    <Amount value={job.unsplit_energy_j} unit={JOULES} doubt={doubtOf(job)} />
  );
  return <Facts facts={{ ...Object.fromEntries(parts.map(fact)), "Not split": unsplit }} />;
}

function Details({ job }: { job: JobDetail }): JSX.Element {
  return (
    <div class="details">
      <div role="group" aria-label="Energy by component">
        <h3>Energy by component</h3>
        <Components job={job} />
      </div>
      <div role="group" aria-label="Owner">
        <h3>Owner</h3>
        <Facts
          facts={{
            User: job.user,
            Account: job.account && (job.verified ? job.account : `${job.account} (unverified)`),
            Partition: job.partition,
            QoS: job.qos ?? false,
            Cluster: job.cluster,
          }}
        />
      </div>
      <div role="group" aria-label="Allocation">
        <h3>Allocation</h3>
        <Facts
          facts={{
            Nodes: <Amount value={job.nodes} unit={PLAIN} />,
            CPUs: <Amount value={job.cpus} unit={PLAIN} />,
            Memory: <Bytes value={job.mem_bytes} />,
            GPUs: <Amount value={job.gpus} unit={PLAIN} />,
            "Node list": !!job.node_list && <span title={job.node_list}>{job.node_list}</span>,
          }}
        />
      </div>
      <div role="group" aria-label="Run">
        <h3>Run</h3>
        <Facts
          facts={{
            Submitted: !!job.submit && <Time iso={job.submit} exact />,
            Start: <Time iso={job.start} exact />,
            End: job.state !== "RUNNING" && <Time iso={job.end} exact />,
            "Exit code": job.exit_code ?? false,
          }}
        />
      </div>
    </div>
  );
}

export function Headline({ job }: View): JSX.Element {
  const doubt = doubtOf(job);
  const capacities = new Set(
    job.hosts.flatMap((host) => host.gpus.map((gpu) => gpu.mem_total_bytes)),
  );
  return (
    <Section
      title="Overview"
      terms={TERMS}
      lead={`The whole job${job.end ? "" : " so far"}, on all its nodes and GPUs.`}
    >
      {job.warnings.length > 0 && (
        <ul class="notice" aria-label="Warnings">
          {job.warnings.map((warning) => (
            <li key={warning}>{warning}</li>
          ))}
        </ul>
      )}
      <div class="tiles">
        <ImpactTiles of={job} />
        <Tile
          label="Coverage"
          details={{ Basis: <BasisName basis={job.total_basis} />, Source: SOURCES[job.source] }}
        >
          <Percent part={job.coverage} />
        </Tile>
        <Tile label="Mean power" details={{ Elapsed: <Duration seconds={job.runtime_s} /> }}>
          <Amount value={job.power_w} unit={WATTS} doubt={doubt} />
        </Tile>
        <Tile
          label="Peak memory"
          details={{
            [job.nodes === 1 ? "Allocated" : "Allocated per node"]: (
              <Bytes value={ratio(job.mem_bytes, job.nodes)} />
            ),
            "Disk read": job.read_bytes != null && <Bytes value={job.read_bytes} />,
            "Disk written": job.write_bytes != null && <Bytes value={job.write_bytes} />,
          }}
        >
          <Bytes value={job.mem_peak_bytes} />
        </Tile>
        {(job.gpus !== 0 || job.gpu_mem_peak_bytes != null) && (
          <Tile
            label="Peak GPU memory"
            details={{ Capacity: capacities.size === 1 && <Bytes value={[...capacities][0]} /> }}
          >
            <Bytes value={job.gpu_mem_peak_bytes} />
          </Tile>
        )}
      </div>
      <Gauges of={job} />
      <DoubtNotes doubt={doubt} />
      <Details job={job} />
    </Section>
  );
}

// The sections that are charts. A new chart is one more Quantity.
import type { JSX } from "preact";
import { useApi } from "../api/client";
import type { Bands, Network } from "../api/types";
import { Chart } from "../charts/chart";
import { BYTES, BYTES_PER_S, CELSIUS, PERCENT, PLAIN, WATTS, ratio, type Maybe } from "../format";
import { DoubtKey, DoubtNotes } from "../parts/doubt";
import { Amount, Facts } from "../parts/figure";
import { Empty, Loaded, Section } from "../parts/section";
import { powerPlot, quantityPlot, type Quantity } from "./curves";
import { jobUrl, zoomTo, type Charted, type View } from "./view";
import { ZoomButtons } from "./zoom";

const BAND_TERMS = {
  Band: "With many nodes or GPUs: the range of all, that of the middle 80%, and the median. Those that stand furthest apart are named.",
};

/** The value, if all have the same. */
function common(values: readonly Maybe[]): Maybe {
  return new Set(values).size === 1 ? values[0] : null;
}

function cores({ hosts }: View): [string, Maybe] {
  return [
    "Allocated",
    common(hosts.map((host) => Math.round(ratio(host.allocated_cpu_s, host.node_s) ?? 0))),
  ];
}

function memory({ job }: View): [string, Maybe] {
  return [job.nodes === 1 ? "Allocated" : "Mean allocated", ratio(job.mem_bytes, job.nodes)];
}

function gpuMemory({ hosts }: View): [string, Maybe] {
  return ["Capacity", common(hosts.flatMap((host) => host.gpus.map((gpu) => gpu.mem_total_bytes)))];
}

const CPU: Quantity[] = [
  { title: "Busy CPUs", kind: "host", of: "util", unit: PLAIN, scale: 0.01, limit: cores },
  { title: "Memory", kind: "host", of: "memory", unit: BYTES, peaks: true, limit: memory },
  { title: "Host power", kind: "host", of: "power", unit: WATTS },
];

const GPU: Quantity[] = [
  { title: "GPU utilisation", kind: "gpu", of: "util", unit: PERCENT, top: 100 },
  { title: "GPU memory", kind: "gpu", of: "memory", unit: BYTES, peaks: true, limit: gpuMemory },
  { title: "GPU power", kind: "gpu", of: "power", unit: WATTS },
  { title: "GPU temperature", kind: "gpu", of: "temperature", unit: CELSIUS, peaks: true, top: 80 },
];

const NETWORK: Quantity[] = [
  { title: "Sent", kind: "network", of: "tx", unit: BYTES_PER_S },
  { title: "Received", kind: "network", of: "rx", unit: BYTES_PER_S },
];

function whyNone({ job, zoom }: View): string {
  if (zoom) return "Nothing was recorded in this stretch of time.";
  return job.end
    ? "This was not recorded, or is no longer kept."
    : "Nothing has been recorded yet.";
}

interface ChartsProps {
  view: Charted;
  quantities: readonly Quantity[];
  /** Small charts, and no word of those that are missing. */
  brief?: boolean;
}

export function Charts({ view, quantities, brief }: ChartsProps): JSX.Element {
  return (
    <Loaded asked={view.lines} what="the curves">
      {([bands, curves]) => {
        const plots = quantities.map((quantity) => quantityPlot(view, quantity, bands, curves));
        if (!plots.some(Boolean)) return <Empty>{whyNone(view)}</Empty>;
        return (
          <div class={brief ? "charts small" : quantities.length % 3 ? "charts" : "charts thirds"}>
            {quantities.map((quantity, i) =>
              plots[i] ? (
                <Chart key={quantity.title} title={quantity.title} plot={plots[i]} zoom={zoomTo} />
              ) : (
                !brief && (
                  <Empty key={quantity.title}>
                    {quantity.title} is unknown: no sensor gave it.
                  </Empty>
                )
              ),
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

export function PowerSection(view: Charted): JSX.Element {
  const chart = (bands: Bands) => {
    const plot = powerPlot(view, bands, WATTS);
    if (!plot) return <Empty>{whyNone(view)}</Empty>;
    const all = plot.lines.at(-1);
    const doubts =
      all?.values.map((value, i) => (value == null ? {} : (all.doubtAt?.(i) ?? {}))) ?? [];
    return (
      <>
        <Chart
          title={view.node ? `Power on ${view.node}` : "Total power"}
          plot={plot}
          zoom={zoomTo}
        />
        <DoubtKey doubts={doubts} />
      </>
    );
  };
  return (
    <Section
      title="Power"
      lead="The job's share of its nodes, without PUE. Drag across any chart to zoom them all."
      terms={{
        Host: "CPUs, memory and what else the node's meter sees, but for the GPUs.",
        Zoom: "A double click shows the whole job again. On a chart, the arrow keys move the cursor.",
      }}
      tools={<ZoomButtons {...view} />}
    >
      <Loaded asked={view.lines} what="the curves">
        {([bands]) => chart(bands)}
      </Loaded>
    </Section>
  );
}

export function CpuSection(view: Charted): JSX.Element {
  const terms = {
    "Busy CPUs": "The job's CPU time per second: 8 means eight CPUs fully at work.",
    Memory:
      "What the job's processes held, page cache included. The I/O profiler tells the two apart.",
    ...BAND_TERMS,
  };
  return (
    <Section title="CPU and memory" lead="What the job used on each node." terms={terms}>
      <Charts view={view} quantities={CPU} />
    </Section>
  );
}

export function GpuSection(view: Charted): JSX.Element | null {
  const terms = {
    Utilisation:
      "The part of the time in which any kernel ran. It does not tell how much of the GPU that kernel used.",
    ...BAND_TERMS,
  };
  const hasGpus = view.hosts.some((host) => host.gpus.length);
  if (!(hasGpus || view.job.gpus || view.gpu)) return null;
  return (
    <Section
      title="GPUs"
      lead="Each GPU that the job held, whether or not it used it."
      terms={terms}
    >
      {hasGpus ? (
        <Charts view={view} quantities={GPU} />
      ) : (
        <Empty>No GPU was reported with this selection.</Empty>
      )}
    </Section>
  );
}

export function NetworkSection(view: Charted): JSX.Element {
  const asked = useApi<Network>(jobUrl(view, "network"));
  const totals = (network: Network) => {
    const of = view.node ? network.hosts.find((host) => host.name === view.node) : network;
    if (of?.tx_bytes == null && of?.rx_bytes == null) return null;
    const bytes = (value: Maybe) => <Amount value={value} unit={BYTES} doubt={of} />;
    return (
      <div class="inline">
        <Facts
          facts={{ "Sent in all": bytes(of.tx_bytes), "Received in all": bytes(of.rx_bytes) }}
        />
        {of.node_wide && <span class="tag">includes other jobs on the same nodes</span>}
        <DoubtNotes doubt={of} />
      </div>
    );
  };
  return (
    <Section
      title="Network"
      lead="The traffic of the nodes' network cards while the job ran."
      terms={{
        "Whole node":
          "A card does not count by job, so on a shared node this includes the others' traffic.",
        Packets: "The I/O profiler adds their curves.",
        ...BAND_TERMS,
      }}
    >
      <Loaded asked={asked} what="the traffic">
        {totals}
      </Loaded>
      <Charts view={view} quantities={NETWORK} />
    </Section>
  );
}

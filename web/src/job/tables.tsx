// A job's steps, nodes and GPUs.
import type { JSX } from "preact";
import { useAddress } from "../address";
import type { Gpu, Host, Step } from "../api/types";
import { BYTES, CELSIUS, JOULES, PERCENT, WATTS, ratio } from "../format";
import * as common from "../parts/columns";
import { DoubtKey, doubtOf, type Doubt } from "../parts/doubt";
import { State, Time, Unknown } from "../parts/figure";
import { Link } from "../parts/link";
import { Empty, Section } from "../parts/section";
import { LocalTable, type Column } from "../parts/table";
import { BasisName } from "./headline";
import type { View } from "./view";

const { minor, numbers } = common;

const MEAN_POWER = numbers<Host | Step>(
  "Mean power",
  WATTS,
  (row) => ratio(row.energy_j.total, row.runtime_s),
  doubtOf,
);

export function Steps({ job }: View): JSX.Element {
  const columns: (Column<Step> | false)[] = [
    { title: "Step", by: (step) => step.id, cell: (step) => step.id },
    {
      title: "Name",
      kind: "wide minor",
      by: (step) => step.name,
      cell: (step) => <bdi>{step.name}</bdi>,
    },
    job.steps.some((step) => step.state) && {
      title: "State",
      kind: "minor",
      by: (step) => step.state,
      cell: (step) => <State state={step.state} />,
    },
    {
      title: "Start",
      kind: "number minor",
      by: (step) => step.start,
      cell: (step) => <Time iso={step.start} exact />,
    },
    common.ELAPSED,
    common.PEAK_MEMORY,
    job.gpus !== 0 && common.PEAK_GPU_MEMORY,
    MEAN_POWER,
    common.ENERGY,
  ];
  const lead =
    job.source === "agents"
      ? "The batch script and each srun, on all nodes. They add up to no more than the job."
      : "The batch script and each srun. Steps that ran together may count the same energy.";
  return (
    <Section title="Steps" lead={lead}>
      {job.steps.length ? (
        <LocalTable
          label="Steps"
          rows={job.steps}
          columns={columns}
          order={{ sort: "Start", ascending: true }}
        />
      ) : (
        <Empty>No step of this job was recorded.</Empty>
      )}
      <DoubtKey doubts={job.steps.map((step) => doubtOf(step))} />
    </Section>
  );
}

type PlacedGpu = Gpu & { host: Host };

function gpuDoubt(gpu: PlacedGpu): Doubt {
  return { modelled: gpu.basis === "modelled", coverage: gpu.host.coverage };
}

function Pick({ node, gpu }: { node: string; gpu?: string }): JSX.Element {
  return <Link to={{ ...useAddress(), node, gpu }}>{gpu ? `${node} ${gpu}` : node}</Link>;
}

const HOST_COLUMNS: Column<Host>[] = [
  { title: "Node", by: (host) => host.name, cell: (host) => <Pick node={host.name} /> },
  {
    title: "Basis",
    kind: "wide minor",
    by: (host) => host.total_basis,
    cell: (host) => <BasisName basis={host.total_basis} />,
  },
  minor(
    numbers("Coverage", PERCENT, (host) => (host.coverage == null ? null : 100 * host.coverage)),
  ),
  common.CPU_USE,
  common.PEAK_MEMORY,
  MEAN_POWER,
  common.ENERGY,
];

function model(gpu: Gpu): JSX.Element {
  return (
    <>
      {gpu.model ?? <Unknown />} {gpu.shared && <span class="tag">shared with other jobs</span>}
    </>
  );
}

const GPU_COLUMNS: Column<PlacedGpu>[] = [
  {
    title: "GPU",
    by: (gpu) => `${gpu.host.name} ${gpu.name}`,
    cell: (gpu) => <Pick node={gpu.host.name} gpu={gpu.name} />,
  },
  { title: "Model", kind: "wide minor", by: (gpu) => gpu.model, cell: model },
  minor(numbers("Hottest", CELSIUS, (gpu) => gpu.temp_max_c)),
  minor(numbers("Utilisation", PERCENT, (gpu) => gpu.util_pct)),
  minor(numbers("Peak memory", BYTES, (gpu) => gpu.mem_peak_bytes)),
  numbers("Mean power", WATTS, (gpu) => gpu.power_w, gpuDoubt),
  numbers("Energy", JOULES, (gpu) => gpu.energy_j, gpuDoubt),
];

export function Nodes({ hosts }: View): JSX.Element | null {
  const gpus = hosts.flatMap((host) => host.gpus.map((gpu) => ({ ...gpu, host })));
  return hosts.length ? (
    <Section
      title="Nodes"
      lead="The job's share of each node, its GPUs included. Choose one to see just its curves."
    >
      <LocalTable
        label="Nodes"
        rows={hosts}
        columns={HOST_COLUMNS}
        order={{ sort: "Node", ascending: true }}
      />
      {gpus.length > 0 && (
        <LocalTable
          label="GPUs"
          rows={gpus}
          columns={GPU_COLUMNS}
          order={{ sort: "GPU", ascending: true }}
        />
      )}
      <DoubtKey doubts={hosts.map((host) => doubtOf(host))} />
    </Section>
  ) : null;
}

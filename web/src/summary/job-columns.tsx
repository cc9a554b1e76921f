import type { Job, Provider } from "../api/types";
import { GRAMS, JOULES, PLAIN } from "../format";
import * as common from "../parts/columns";
import { doubtOf } from "../parts/doubt";
import { Cost, State, Time, Unknown } from "../parts/figure";
import { JobLink } from "../parts/job-link";
import type { Column } from "../parts/table";

const { minor, numbers, ofGpus } = common;

function text(title: string, key: "user" | "account" | "partition" | "qos"): Column<Job> {
  return {
    title,
    kind: "minor",
    sort: key === "qos" ? undefined : key,
    cell: (job) => job[key] ?? <Unknown />,
  };
}

/** Hidden on a tablet too, where it would push the energy out of sight. */
function roomy(column: Column<Job>, sort: string): Column<Job> {
  return { ...column, kind: `${column.kind ?? ""} roomy`, sort };
}

function further(providers: readonly Provider[]): Column<Job>[] {
  const host = (job: Job) => doubtOf(job, "host");
  const gpu = (job: Job) => doubtOf(job, "gpu");
  return [
    text("Partition", "partition"),
    text("QoS", "qos"),
    { title: "Id", kind: "number", sort: "id", cell: (job: Job) => job.id },
    {
      title: "End",
      kind: "number",
      sort: "end",
      cell: (job: Job) => (job.end ? <Time iso={job.end} /> : ""),
    },
    common.PEAK_MEMORY,
    ofGpus<Job>(common.PEAK_GPU_MEMORY),
    numbers<Job>("Host energy", JOULES, (job) => job.host_energy_j, host),
    ofGpus<Job>(numbers("GPU energy", JOULES, (job) => job.energy_j.gpu, gpu)),
    numbers<Job>("Host CO₂e", GRAMS, (job) => job.host_co2e_g, host),
    ofGpus<Job>(numbers("GPU CO₂e", GRAMS, (job) => job.gpu_co2e_g, gpu)),
    ...providers.map(({ name }) =>
      numbers<Job>(`CO₂e, ${name}`, GRAMS, (job) => job.co2e_g_by_provider[name], doubtOf),
    ),
    { title: "Cost", kind: "number", cell: (job: Job) => <Cost of={job} doubt={doubtOf(job)} /> },
  ];
}

interface Wanted {
  user: boolean;
  account: boolean;
  /** With these, every column there is. */
  providers?: readonly Provider[];
}

export function jobColumns({ user, account, providers }: Wanted): (Column<Job> | false)[] {
  const name = (job: Job) => (
    <span class="named">
      <JobLink job={job} />
      {job.self_reported && <span class="tag">self-reported</span>}
    </span>
  );
  return [
    { title: "Job", kind: "wide", sort: "name", cell: name },
    user && text("User", "user"),
    account && text("Account", "account"),
    { title: "State", sort: "state", cell: (job) => <State state={job.state} /> },
    {
      title: "Start",
      kind: "number minor",
      sort: "start",
      cell: (job) => <Time iso={job.start} />,
    },
    minor({ ...common.ELAPSED, sort: "runtime" }),
    roomy(minor(numbers("Nodes", PLAIN, (job) => job.nodes)), "nodes"),
    roomy(common.CPU_USE, "cpu_util"),
    roomy(common.MEMORY_USE, "mem_used"),
    roomy(common.GPU_USE, "gpu_util"),
    roomy(common.GPU_MEMORY_USE, "gpu_mem_used"),
    { ...common.ENERGY, sort: "energy" },
    minor({ ...common.EMISSIONS, sort: "co2e" }),
    ...(providers ? further(providers) : []),
  ];
}

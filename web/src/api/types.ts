// The keys of the API's answers that the pages read. See docs/api.md.

type Known = number | null;
type Text = string | null;

export type Basis = "counter" | "integrated" | "modelled" | null;
export type Component = "cpu" | "dram" | "gpu" | "other";

export interface Figures {
  energy_j: Record<Component | "total", Known>;
  basis: Record<Component, Basis>;
  total_basis: Basis;
  host_energy_j: Known;
  unsplit_energy_j: Known;
  modelled_energy_j: Known;
  coverage: Known;
  node_s: Known;
  allocated_cpu_s: Known;
  allocated_gpu_s: Known;
  cpu_util_pct: Known;
  mem_used_pct: Known;
  gpu_util_pct: Known;
  gpu_mem_used_pct: Known;
  read_bytes: Known;
  write_bytes: Known;
}

export interface Impact {
  facility_energy_j: Known;
  co2e_g: Known;
  host_co2e_g: Known;
  gpu_co2e_g: Known;
  cost: Known;
  currency: Text;
  provider: string;
  provider_title: string;
  provider_coverage: Known;
  co2e_g_by_provider: Record<string, Known>;
}

export interface Peaks {
  runtime_s: Known;
  mem_peak_bytes: Known;
  gpu_mem_peak_bytes: Known;
}

export interface Sum extends Figures, Impact {
  jobs: number;
}

export interface Spanned {
  from: string;
  to: string;
}

/** Of a row that is one span of time. */
export interface Rates {
  power_w: Known;
  host_power_w: Known;
  gpu_power_w: Known;
  co2e_g_per_h: Known;
}

export interface UsageRow extends Sum, Spanned, Rates {
  cluster?: Text;
  account?: Text;
  user?: Text;
  partition?: Text;
}

export interface Usage extends Spanned {
  rows: UsageRow[];
  total: Sum;
}

export interface BooksSum extends Figures, Impact {
  jobs_j: Known;
  idle_j: Known;
  system_j: Known;
}

export interface Books extends Spanned {
  rows: (BooksSum & Spanned & Rates)[];
  total: BooksSum;
}

export interface Job extends Figures, Impact, Peaks {
  id: string;
  attempt: number;
  cluster: Text;
  user: Text;
  account: Text;
  partition: Text;
  qos: Text;
  name: Text;
  state: Text;
  exit_code: Text;
  node_list: Text;
  submit: Text;
  start: Text;
  end: Text;
  nodes: Known;
  cpus: Known;
  mem_bytes: Known;
  gpus: Known;
  source: "agents" | "scheduler" | "upload";
  self_reported: boolean;
  verified: boolean;
  power_w: Known;
  warnings: string[];
}

export interface Jobs {
  jobs: Job[];
  next: Text;
}

export interface Gpu {
  name: string;
  model: Text;
  shared: boolean;
  energy_j: Known;
  basis: Basis;
  power_w: Known;
  util_pct: Known;
  mem_peak_bytes: Known;
  mem_total_bytes: Known;
  temp_max_c: Known;
}

export interface Host extends Figures, Peaks {
  name: string;
  gpus: Gpu[];
}

export interface Step extends Figures, Peaks {
  id: string;
  name: Text;
  state: Text;
  start: Text;
  end: Text;
}

export interface JobDetail extends Job {
  hosts: Host[];
  steps: Step[];
  advice?: Advice[];
  attempts: { attempt: number; cluster: Text; state: Text; start: Text; self_reported: boolean }[];
}

export interface Grid {
  start_s: number;
  step_s: number;
  points: number;
}

export interface Curve {
  host: string;
  device: Text;
  of: string;
  node_wide?: boolean;
  values: Known[];
  peaks: Known[];
}

export interface Curves extends Grid {
  curves: Curve[];
}

export type Kind = "host" | "gpu" | "network" | "mount";

export interface Band extends Record<"min" | "low" | "median" | "high" | "max" | "sum", Known[]> {
  of: string;
  kind: Kind;
  members: number;
  node_wide: boolean;
  reporting: number[];
  outlier_count: number;
  outliers: Pick<Curve, "host" | "device" | "values">[];
}

export interface Bands extends Grid {
  bands: Band[];
}

export interface Network {
  tx_bytes: Known;
  rx_bytes: Known;
  node_wide: boolean;
  coverage: Known;
  hosts: ({ name: string } & Omit<Network, "hosts">)[];
}

export interface Stake extends Pick<Impact, "co2e_g" | "cost"> {
  energy_j: Known;
  modelled: boolean;
}

export interface Advice extends Stake {
  kind: string;
  title: string;
  text: string;
  share: Known;
}

export interface Me {
  user: string;
  role: string;
  signed_in_by: string;
  sign_out_url: Text;
  accounts: { cluster: string; account: string; coordinator: boolean }[];
}

export interface Provider {
  name: string;
  title: string;
  explanation: Text;
  g_per_kwh: Known;
  latest: Text;
}

export interface Providers {
  default: string;
  fallback: string;
  providers: Provider[];
  left_out: string[];
}

export interface Node {
  name: string;
  cluster: string;
  heard: Text;
  silent: boolean;
  sensors: { name: string; state: string; reason: Text }[];
}

export interface Nodes {
  nodes: Node[];
  counts: Record<"nodes" | "silent" | "failing", number>;
}

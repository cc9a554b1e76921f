// What each profiler gives: its figures for the whole job, and its charts.
import type { Kind } from "../api/types";
import { BYTES, BYTES_PER_S, GIGAHERTZ, PERCENT, PER_S, PLAIN, type Unit } from "../format";
import type { Quantity } from "./curves";

export interface Profiler {
  name: "gpu" | "cpu" | "io";
  title: string;
  lead: string;
  terms: Record<string, string>;
  /** `of` is also the key of the job's mean. */
  quantities: Quantity[];
}

function quantities(kind: Kind, ...rows: [of: string, title: string, unit: Unit][]): Quantity[] {
  return rows.map(([of, title, unit]) => ({
    kind,
    of,
    title,
    unit,
    top: kind === "gpu" && unit === PERCENT ? 100 : undefined,
  }));
}

export const MOUNT_QUANTITIES = quantities(
  "mount",
  ["read_bytes_per_s", "Bytes read, by mount", BYTES_PER_S],
  ["write_bytes_per_s", "Bytes written, by mount", BYTES_PER_S],
  ["reads_per_s", "Reads, by mount", PER_S],
  ["writes_per_s", "Writes, by mount", PER_S],
  ["metadata_ops_per_s", "Metadata operations", PER_S],
  ["errors_per_min", "Errors a minute, by mount", PLAIN],
);

/** These come with the I/O profiler, and have no mean. */
export const IO_EXTRAS = [
  ...quantities(
    "host",
    ["memory_resident", "Resident memory", BYTES],
    ["memory_cache", "Page cache", BYTES],
  ),
  ...quantities(
    "network",
    ["tx_packets_per_s", "Packets sent", PER_S],
    ["rx_packets_per_s", "Packets received", PER_S],
  ),
];

export const PROFILERS: Profiler[] = [
  {
    name: "gpu",
    title: "GPU profile",
    lead: "How much of each GPU the kernels used, and which of its parts.",
    terms: {
      "SM activity":
        "The part of the time in which a multiprocessor had work, as a mean over all of them.",
      Occupancy: "The warps at work, of as many as a multiprocessor can hold.",
      "Tensor, FP64, FP32, FP16": "The part of the cycles in which that pipe was active.",
      Link: "NVLink or XGMI, between GPUs.",
    },
    quantities: quantities(
      "gpu",
      ["sm_pct", "SM activity", PERCENT],
      ["occupancy_pct", "Occupancy", PERCENT],
      ["engine_pct", "Graphics engine", PERCENT],
      ["tensor_pct", "Tensor", PERCENT],
      ["fp64_pct", "FP64", PERCENT],
      ["fp32_pct", "FP32", PERCENT],
      ["fp16_pct", "FP16", PERCENT],
      ["memory_bandwidth_pct", "Memory bandwidth", PERCENT],
      ["pcie_tx_bytes_per_s", "PCIe sent", BYTES_PER_S],
      ["pcie_rx_bytes_per_s", "PCIe received", BYTES_PER_S],
      ["link_tx_bytes_per_s", "Link sent", BYTES_PER_S],
      ["link_rx_bytes_per_s", "Link received", BYTES_PER_S],
    ),
  },
  {
    name: "cpu",
    title: "CPU profile",
    lead: "How well the job's code ran on its CPUs, from their counters.",
    terms: {
      "Instructions per cycle": "Below 1, the CPU mostly waits, usually for memory.",
      Misses: "Of the accesses to that cache, or of all branches. LLC is the last-level cache.",
    },
    quantities: quantities(
      "host",
      ["ipc", "Instructions per cycle", PLAIN],
      ["frequency_ghz", "Frequency", GIGAHERTZ],
      ["ref_frequency_ghz", "Reference frequency", GIGAHERTZ],
      ["cache_miss_pct", "Cache misses", PERCENT],
      ["branch_miss_pct", "Branch misses", PERCENT],
      ["l1d_miss_pct", "L1D read misses", PERCENT],
      ["llc_read_miss_pct", "LLC read misses", PERCENT],
      ["llc_write_miss_pct", "LLC write misses", PERCENT],
      ["page_faults_per_s", "Page faults", PER_S],
      ["context_switches_per_s", "Context switches", PER_S],
      ["cpu_migrations_per_s", "CPU migrations", PER_S],
    ),
  },
  {
    name: "io",
    title: "I/O",
    lead: "The job's own reads and writes, on any file system, with cache hits and pipes.",
    terms: {
      "By mount": "Lustre's and NFS's own counts. They are of the whole node, other jobs included.",
      "Resident memory, page cache":
        "The two parts of the job's memory. The kernel can take the cache back; shared memory is resident.",
      Packets: "Of the node's network cards, other jobs included.",
    },
    quantities: quantities(
      "host",
      ["read_bytes_per_s", "Read", BYTES_PER_S],
      ["write_bytes_per_s", "Written", BYTES_PER_S],
      ["reads_per_s", "Read calls", PER_S],
      ["writes_per_s", "Write calls", PER_S],
    ),
  },
];

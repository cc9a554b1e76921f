// The columns that the tables of jobs, steps, nodes and groups have in common.
import type { Figures, Impact, Peaks } from "../api/types";
import { BYTES, GRAMS, JOULES, PERCENT, type Maybe, type Unit } from "../format";
import { doubtOf, type Doubt } from "./doubt";
import { Amount, Duration } from "./figure";
import type { Column } from "./table";
import { hadGpus } from "./totals";

export function numbers<Row>(
  title: string,
  unit: Unit,
  by: (row: Row) => Maybe,
  doubt?: (row: Row) => Doubt,
): Column<Row> {
  const cell = (row: Row) => <Amount value={by(row)} unit={unit} doubt={doubt?.(row)} />;
  return { title, kind: "number", by, cell };
}

export function minor<Row>(column: Column<Row>): Column<Row> {
  return { ...column, kind: `${column.kind ?? ""} minor` };
}

/** Blank where there were no GPUs, as a dash would say "unknown". */
export function ofGpus<Row extends Figures>(column: Column<Row>): Column<Row> {
  return { ...column, cell: (row) => (hadGpus(row) ? column.cell(row) : "") };
}

export const ENERGY = numbers<Figures>("Energy", JOULES, (row) => row.energy_j.total, doubtOf);
export const EMISSIONS = numbers<Figures & Impact>("CO₂e", GRAMS, (row) => row.co2e_g, doubtOf);
export const CPU_USE = minor(numbers<Figures>("CPU", PERCENT, (row) => row.cpu_util_pct));
export const MEMORY_USE = minor(numbers<Figures>("Memory", PERCENT, (row) => row.mem_used_pct));
export const GPU_USE = minor(ofGpus(numbers<Figures>("GPU", PERCENT, (row) => row.gpu_util_pct)));
export const GPU_MEMORY_USE = minor(
  ofGpus(numbers<Figures>("GPU mem.", PERCENT, (row) => row.gpu_mem_used_pct)),
);
export const PEAK_MEMORY = minor(numbers<Peaks>("Peak memory", BYTES, (row) => row.mem_peak_bytes));
export const PEAK_GPU_MEMORY = minor(
  numbers<Peaks>("Peak GPU memory", BYTES, (row) => row.gpu_mem_peak_bytes),
);

export const ELAPSED: Column<Peaks> = {
  title: "Elapsed",
  kind: "number",
  by: (row) => row.runtime_s,
  cell: (row) => <Duration seconds={row.runtime_s} />,
};

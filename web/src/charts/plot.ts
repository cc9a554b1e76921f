// What a chart shows, whatever draws it.
import type { Maybe, Unit } from "../format";
import type { Doubt } from "../parts/doubt";

export type Values = readonly Maybe[];
export type Range = readonly [from: number, to: number];

export interface Line {
  label: string;
  /** A variable of base.css. */
  colour: string;
  values: Values;
  /** Makes it a band from these up to `values`. */
  lows?: Values;
  dashed?: boolean;
  /** Not drawn, but in the legend, as a stack's total is. */
  hidden?: boolean;
  doubtAt?: (index: number) => Doubt;
}

export interface Plot {
  /** Value i holds from edges[i] to the next. */
  edges: readonly number[];
  lines: readonly Line[];
  unit: Unit;
  /** Draws the lines on top of each other, as bars or as areas. */
  stacked?: "bars" | "areas";
  /** The axis reaches at least this far. */
  top?: number;
  /** By default from the first edge to the last. */
  range?: Range;
  timeAt: (index: number) => string;
  /** Follows the title. */
  remark?: string;
}

/** As many as readers with any common colour blindness can tell apart. */
export const MOST_LINES = 6;

export function nthColour(index: number): string {
  return index < MOST_LINES ? `series-${index + 1}` : "rest";
}

export function rangeOf({ range, edges }: Plot): Range {
  return range ?? [edges[0] ?? 0, edges.at(-1) ?? 1];
}

export function middle(edges: readonly number[], index: number): number {
  return ((edges[index] ?? 0) + (edges[index + 1] ?? 0)) / 2;
}

/** -1 outside the edges. */
export function indexAt(edges: readonly number[], time: number): number {
  const next = edges.findIndex((edge) => edge > time);
  return next > 0 ? next - 1 : -1;
}

/** The lines that are drawn. Each of a stack becomes a band on the one before. */
export function laidOut({ lines, stacked }: Plot): Line[] {
  const drawn = lines.filter((line) => !line.hidden);
  let tops: number[] = [];
  if (!stacked) return drawn;
  return drawn.map((line) => {
    const lows = line.values.map((_, i) => tops[i] ?? 0);
    tops = lows.map((low, i) => low + (line.values[i] ?? 0));
    return { ...line, lows, values: tops };
  });
}

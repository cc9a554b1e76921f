// Turns rows of sums, one for each span of a period, into plots.
import type { Asked } from "../api/client";
import { both } from "../api/client";
import type { Figures, Spanned, Usage, UsageRow } from "../api/types";
import { inSpans, useUsage, type Scope, type Subject } from "../api/usage";
import { sum, unix, type Maybe } from "../format";
import { doubtOf, type Doubt } from "../parts/doubt";
import { edgesOf, spanTitle, type Period } from "../period";
import { MOST_LINES, indexAt, nthColour, type Line, type Plot } from "./plot";

export type Frame = Pick<Plot, "edges" | "timeAt">;

export function frameOf(answer: Spanned, period: Period): Frame {
  const edges = edgesOf(answer, period.span);
  return { edges, timeAt: (i) => spanTitle(edges[i] ?? 0, edges[i + 1] ?? 0, period.span) };
}

export interface Measure<Row> {
  of: (row: Row) => Maybe;
  /** In a span with no row: 0 for what jobs used, since none ran; null for what meters read. */
  absent: 0 | null;
  doubt?: (row: Row) => Doubt;
}

export function spanLine<Row extends Figures & Spanned>(
  { edges }: Frame,
  rows: readonly Row[],
  { of, absent, doubt = doubtOf }: Measure<Row>,
  look: Pick<Line, "label" | "colour" | "hidden">,
): Line {
  const placed = new Map(rows.map((row) => [indexAt(edges, unix(row.from)), row]));
  const slots = edges.slice(1).map((_, i) => placed.get(i));
  return {
    ...look,
    values: slots.map((row) => (row ? of(row) : absent)),
    doubtAt: (i) => (slots[i] ? doubt(slots[i]) : {}),
  };
}

export interface Split {
  subject: Subject;
  /** Those that used most, each of which has a line. */
  names: string[];
  hasOthers: boolean;
  each: Usage;
  all: Usage;
}

/** Asks for the spans of the leaders only, as a cluster has thousands of users. */
export function useSplit(scope: Scope, subject: Subject, ranking: Asked<Usage>): Asked<Split> {
  const rows = ranking.data?.rows ?? [];
  const names = rows.flatMap((row) => row[subject] ?? []).slice(0, MOST_LINES);
  const all = useUsage(scope, inSpans(scope));
  const each = useUsage(
    scope,
    ranking.loading ? undefined : { ...inSpans(scope, subject), [subject]: names },
  );
  const asked = both(each, all);
  const hasOthers = rows.length > names.length;
  return {
    ...asked,
    data: asked.data && { subject, names, hasOthers, each: asked.data[0], all: asked.data[1] },
  };
}

export function splitColour({ rows }: Usage, subject: Subject, row: UsageRow): string {
  return row[subject] ? nthColour(rows.filter((each) => each[subject]).indexOf(row)) : "rest";
}

export function splitLines(split: Split, frame: Frame, measure: Measure<UsageRow>): Line[] {
  return split.names.map((label, place) => {
    const rows = split.each.rows.filter((row) => row[split.subject] === label);
    return spanLine(frame, rows, measure, { label, colour: nthColour(place) });
  });
}

/** The leaders, the others as one, and the total. */
export function splitStack(split: Split, frame: Frame, measure: Measure<UsageRow>): Line[] {
  const lines = splitLines(split, frame, measure);
  const total = spanLine(frame, split.all.rows, measure, {
    label: "Total",
    colour: "text",
    hidden: true,
  });
  const values = total.values.map((all, i) =>
    all == null ? null : Math.max(0, all - (sum(lines.map((line) => line.values[i])) ?? 0)),
  );
  const others = { label: "Others", colour: "rest", values, doubtAt: total.doubtAt };
  return [...lines, ...(split.hasOthers ? [others] : []), total];
}

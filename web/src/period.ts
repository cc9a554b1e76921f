// The chosen period, and the spans into which the server cuts it.
import type { Address } from "./address";
import { date, moment, unix } from "./format";

const QUARTER_S = 900;
const HOUR_S = 3600;
const DAY_S = 86400;
const FIRST_MONDAY_S = 4 * DAY_S;

export const PERIODS = [
  { value: "1h", label: "Last hour", seconds: HOUR_S },
  { value: "24h", label: "Last 24 hours", seconds: DAY_S },
  { value: "7d", label: "Last 7 days", seconds: 7 * DAY_S },
  { value: "30d", label: "Last 30 days", seconds: 30 * DAY_S },
  { value: "90d", label: "Last 90 days", seconds: 90 * DAY_S },
  { value: "365d", label: "Last 365 days", seconds: 365 * DAY_S },
] as const;

const SPANS = [
  { name: "15min", word: "quarter hour", seconds: QUARTER_S },
  { name: "hour", word: "hour", seconds: HOUR_S },
  { name: "day", word: "day", seconds: DAY_S },
  { name: "week", word: "week", seconds: 7 * DAY_S },
] as const;
const MOST_SPANS = 200;
/** By then agents have told of a moment. */
export const LATE_S = 120;

export type Span = (typeof SPANS)[number];

export interface Period {
  /** One of PERIODS, or "dates". */
  value: string;
  from: number;
  /** Absent: until now. */
  to?: number;
  span: Span;
}

function midnight(day: string | undefined, later = 0): number {
  const when = new Date(`${day ?? ""}T00:00`);
  return when.setDate(when.getDate() + later) / 1000;
}

/** A text says what is wrong with the address. */
export function readPeriod(address: Address, usual: string): Period | string {
  const value = address.period ?? usual;
  const now = Date.now() / 1000;
  const preset = PERIODS.find((each) => each.value === value);
  if (!preset && value !== "dates") return `There is no period “${value}”. Choose one above.`;
  const from = preset
    ? Math.floor((now - preset.seconds) / QUARTER_S) * QUARTER_S
    : midnight(address.from);
  const to = preset ? undefined : midnight(address.to, 1);
  const seconds = (to ?? now) - from;
  if (!(seconds > 0 && from >= 0))
    return "Choose a first day, and a last day that is not before it.";
  const span = SPANS.find((each) => seconds / each.seconds <= MOST_SPANS) ?? SPANS[3];
  return { value, from, to, span };
}

/** Without the quarter hour that agents still tell of, whose mean power would look like a drop. */
export function finished(period: Period): Period {
  const told = Math.floor((Date.now() / 1000 - LATE_S) / QUARTER_S) * QUARTER_S;
  return told > period.from ? { ...period, to: Math.min(told, period.to ?? told) } : period;
}

export function utcOffsetMinutes(): number {
  return -new Date().getTimezoneOffset();
}

/** The edges of an answer's spans, also of those that have no row. */
export function edgesOf(answer: { from: string; to: string }, span: Span): number[] {
  const origin = FIRST_MONDAY_S - 60 * utcOffsetMinutes();
  const end = Math.min(unix(answer.to), Math.ceil(Date.now() / 1000 / QUARTER_S) * QUARTER_S);
  const edges = [unix(answer.from)];
  for (let at = unix(answer.from); at < end; edges.push(at))
    at = Math.min(end, origin + (Math.floor((at - origin) / span.seconds) + 1) * span.seconds);
  return edges;
}

export function spanTitle(from: number, to: number, span: Span): string {
  if (span.seconds < DAY_S) return moment(from);
  // Days keep today's offset from UTC, so in another season they begin an hour off midnight.
  const [first, last] = [date(Math.min(from + HOUR_S, to)), date(Math.max(to - HOUR_S - 1, from))];
  return span.seconds === DAY_S ? date((from + to) / 2) : `${first} to ${last}`;
}

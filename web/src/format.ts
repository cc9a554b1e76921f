// Numbers and times as people read them.

export type Maybe = number | null | undefined;

/** Sizes of a unit's multiples, rising, with their symbols. */
export type Unit = readonly [Step, ...Step[]];
type Step = readonly [size: number, symbol: string];

function multiples(first: number, factor: number, symbols: string): Unit {
  const [head = "", ...rest] = symbols.split(" ");
  return [[first, head], ...rest.map((symbol, i): Step => [first * factor ** (i + 1), symbol])];
}

export const JOULES = multiples(3.6, 1000, "mWh Wh kWh MWh GWh");
export const WATTS = multiples(1, 1000, "W kW MW");
export const GRAMS = multiples(0.001, 1000, "mg g kg t kt");
export const GRAMS_PER_HOUR = multiples(1, 1000, "g/h kg/h t/h");
export const BYTES = multiples(1, 1024, "B KiB MiB GiB TiB PiB");
export const BYTES_PER_S = multiples(1, 1000, "B/s kB/s MB/s GB/s TB/s");
export const PERCENT: Unit = [[1, "%"]];
export const CELSIUS: Unit = [[1, "°C"]];
export const GIGAHERTZ: Unit = [[1, "GHz"]];
export const PER_S = multiples(1, 1000, "/s k/s M/s");
export const HOURS: Unit = [[3600, "h"]];
export const PLAIN: Unit = [[1, ""]];

const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const KEPT_ZEROS = new Intl.NumberFormat("en", {
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export function stepFor(unit: Unit, value: number): Step {
  return unit.filter(([size]) => Math.abs(value) >= size * 0.9995).at(-1) ?? unit[0];
}

export function digits(value: number): string {
  return (Math.abs(value) >= 100 ? WHOLE : THREE_DIGITS).format(value);
}

/** Never rounds a little to none, or nearly all to all. */
function percentDigits(value: number): string {
  if (value > 0 && value < 0.1) return "<0.1";
  if (value > 99 && value < 100) return digits(Math.floor(value * 10) / 10);
  return digits(value < 10 ? Math.round(value * 10) / 10 : Math.round(value));
}

/** The number and its symbol. */
export function split(value: number, unit: Unit): [string, string] {
  if (unit === PERCENT) return [percentDigits(value), "%"];
  const [size, symbol] = value
    ? stepFor(unit, value)
    : (unit.find(([, name]) => !name.startsWith("m")) ?? unit[0]);
  const scaled = value / size;
  const isAligned = unit.length > 1 && unit !== BYTES && scaled !== 0 && Math.abs(scaled) < 100;
  return [isAligned ? KEPT_ZEROS.format(scaled) : digits(scaled), symbol];
}

export function joined(number: string, symbol: string): string {
  return symbol === "%" || !symbol ? number + symbol : `${number}\u00a0${symbol}`;
}

export function amount(value: Maybe, unit: Unit): string {
  return value == null ? "unknown" : joined(...split(value, unit));
}

export function share(part: number): string {
  return amount(100 * part, PERCENT);
}

export function counted(count: number, noun: string): string {
  return `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
}

export function money(value: number): string {
  if (value > 0 && value < 0.005) return "<0.01";
  const decimals = value >= 1000 ? 0 : 2;
  return value.toLocaleString("en", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
  });
}

export function duration(seconds: number): string {
  if (seconds < 59.5) return `${digits(seconds < 10 ? seconds : Math.round(seconds))} s`;
  const whole = Math.round(seconds);
  const [large, small, size, factor] =
    whole < 3600
      ? ["min", "s", 1, 60]
      : whole < 86400
        ? ["h", "min", 60, 60]
        : ["d", "h", 3600, 24];
  const count = Math.round(whole / size);
  return `${Math.floor(count / factor)} ${large} ${pad(count % factor)} ${small}`;
}

function pad(number: number): string {
  return String(number).padStart(2, "0");
}

export function unix(iso: string): number {
  return Date.parse(iso) / 1000;
}

/** In the browser's time zone, as all times here. */
export function date(seconds: number): string {
  const when = new Date(seconds * 1000);
  return `${when.getFullYear()}-${pad(when.getMonth() + 1)}-${pad(when.getDate())}`;
}

export function clock(seconds: number, exact = false): string {
  const when = new Date(seconds * 1000);
  const fields = [when.getHours(), when.getMinutes(), ...(exact ? [when.getSeconds()] : [])];
  return fields.map(pad).join(":");
}

export function moment(seconds: number, exact = false): string {
  return `${date(seconds)} ${clock(seconds, exact)}`;
}

export function ratio(part: Maybe, whole: Maybe): number | null {
  return part == null || !whole ? null : part / whole;
}

/** Of what is known; null if nothing is. */
export function sum(values: readonly Maybe[]): number | null {
  return values.reduce<number | null>((all, one) => (one == null ? all : (all ?? 0) + one), null);
}

export const byName = new Intl.Collator("en", { numeric: true }).compare;

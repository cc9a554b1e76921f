// Single figures: in a line, as a tile, and as a bar.
import type { ComponentChildren, JSX } from "preact";
import type { Impact } from "../api/types";
import { PERCENT, duration, moment, money, split, unix, type Maybe, type Unit } from "../format";
import { gapsText, hasGaps, modelledText, type Doubt } from "./doubt";

/** A dash in a table, and the word elsewhere. */
export function Unknown({ word = "unknown" }: { word?: string }): JSX.Element {
  return (
    <span class="unknown" title={word}>
      <span>{word}</span>
    </span>
  );
}

function Mark({ sign, text }: { sign: string; text: string }): JSX.Element {
  return (
    <span class="mark" role="img" title={text} aria-label={text}>
      {sign}
    </span>
  );
}

function Marked(props: { number: string; symbol: string; doubt?: Doubt }): JSX.Element {
  const { number, symbol, doubt = {} } = props;
  return (
    <span class="amount">
      {doubt.modelled && <Mark sign="≈" text={modelledText(doubt)} />}
      {number}
      {symbol && <span class="unit">{symbol === "%" ? symbol : `\u00a0${symbol}`}</span>}
      {hasGaps(doubt) && (
        <sup>
          <Mark sign="†" text={gapsText(doubt.coverage)} />
        </sup>
      )}
    </span>
  );
}

export function Amount(props: { value: Maybe; unit: Unit; doubt?: Doubt }): JSX.Element {
  if (props.value == null) return <Unknown />;
  const [number, symbol] = split(props.value, props.unit);
  return <Marked number={number} symbol={symbol} doubt={props.doubt} />;
}

export function Percent({ part }: { part: Maybe }): JSX.Element {
  return <Amount value={part == null ? null : 100 * part} unit={PERCENT} />;
}

export function Cost({
  of,
  doubt,
}: {
  of: Pick<Impact, "cost" | "currency">;
  doubt?: Doubt;
}): JSX.Element {
  if (of.cost == null) return <Unknown />;
  return <Marked number={money(of.cost)} symbol={of.currency ?? ""} doubt={doubt} />;
}

export function Duration({ seconds }: { seconds: Maybe }): JSX.Element {
  return seconds == null ? <Unknown /> : <span class="amount">{duration(seconds)}</span>;
}

export function Time({ iso, exact }: { iso: string | null; exact?: boolean }): JSX.Element {
  return iso ? <time dateTime={iso}>{moment(unix(iso), exact)}</time> : <Unknown />;
}

export function Bar({ part, colour }: { part: Maybe; colour?: string }): JSX.Element {
  const width = `${100 * Math.min(1, part ?? 0)}%`;
  return (
    <span class={part == null ? "bar void" : "bar"} aria-hidden="true">
      <span style={{ width, background: colour && `var(--${colour})` }} />
    </span>
  );
}

export function Swatch({ colour, kind = "" }: { colour: string; kind?: string }): JSX.Element {
  return <span class={`swatch ${kind}`} style={{ color: `var(--${colour})` }} />;
}

interface TileProps {
  label: string;
  children: ComponentChildren;
  /** Smaller figures below the main one, by their labels. */
  details?: Record<string, ComponentChildren>;
}

export function Tile({ label, children, details = {} }: TileProps): JSX.Element {
  return (
    <div class="tile" role="group" aria-label={label}>
      <div class="label">{label}</div>
      <div class="value">{children}</div>
      <Facts facts={details} />
    </div>
  );
}

/** Leaves out those that are false. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([term, value]) =>
          value !== false && (
            <div key={term}>
              <dt>{term}</dt>
              <dd>{value ?? <Unknown />}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Gauge(props: { label: string; percent: Maybe; absent?: string }): JSX.Element {
  const { label, percent, absent } = props;
  return (
    <div class="gauge" role="group" aria-label={label}>
      <span class="label">{label}</span>
      <span class="value">
        {percent == null ? <Unknown word={absent} /> : <Amount value={percent} unit={PERCENT} />}
      </span>
      <Bar part={percent == null ? null : percent / 100} />
    </div>
  );
}

const STATE_KINDS: Partial<Record<string, string>> = {
  RUNNING: "live",
  COMPLETED: "good",
  FAILED: "bad",
  NODE_FAIL: "bad",
  OUT_OF_MEMORY: "bad",
  BOOT_FAIL: "bad",
  TIMEOUT: "warn",
  DEADLINE: "warn",
};

export function State({ state }: { state: string | null }): JSX.Element {
  if (!state) return <Unknown />;
  const words = state.charAt(0) + state.slice(1).toLowerCase().replaceAll("_", " ");
  return <span class={`state ${STATE_KINDS[state] ?? ""}`}>{words}</span>;
}

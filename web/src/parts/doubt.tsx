// How far a figure can be trusted: ≈ marks a modelled one, and † one with coverage below 1.
import type { JSX } from "preact";
import type { Component, Figures, Impact } from "../api/types";
import { ratio, share } from "../format";

export interface Doubt {
  modelled?: boolean;
  /** Of the energy, where that is known. */
  modelledPart?: number | null;
  coverage?: number | null;
}

export function doubtOf(figures: Figures, of: Component | "host" | "total" = "total"): Doubt {
  const { basis, coverage } = figures;
  const inTotal = figures.total_basis === "modelled";
  if (of === "total") {
    const modelledPart = ratio(figures.modelled_energy_j, figures.energy_j.total);
    return { modelled: inTotal, modelledPart, coverage };
  }
  if (of !== "host") return { modelled: basis[of] === "modelled", coverage };
  const inHost = [basis.cpu, basis.dram, basis.other].includes("modelled");
  return { modelled: inHost || (inTotal && basis.gpu !== "modelled"), coverage };
}

/** Of a sum of these. Its coverage is no lower than the one given here. */
export function worstOf(doubts: readonly Doubt[]): Doubt {
  return {
    modelled: doubts.some((doubt) => doubt.modelled),
    coverage: doubts.reduce((least, doubt) => Math.min(least, doubt.coverage ?? 1), 1),
  };
}

export function hasGaps(doubt: Doubt): doubt is Doubt & { coverage: number } {
  return (doubt.coverage ?? 1) < 1;
}

export function modelledText({ modelledPart }: Doubt): string {
  if (modelledPart == null) return "Modelled in whole or in part, not measured";
  if (modelledPart >= 1 - 1e-9) return "The energy is modelled, not measured";
  return `Modelled, not measured: ${share(modelledPart)} of the energy`;
}

export function gapsText(coverage: number): string {
  return `Coverage is ${share(coverage)}: the rest of the time is bridged or missing`;
}

function Notes({ notes }: { notes: [string, string | false][] }): JSX.Element | null {
  const shown = notes.filter(([, text]) => text);
  return shown.length ? (
    <ul class="notes">
      {shown.map(([mark, text]) => (
        <li key={mark}>
          {mark && <span class="mark">{mark}</span>} {text}.
        </li>
      ))}
    </ul>
  ) : null;
}

/** Spells out the marks of one sum. */
export function DoubtNotes({ doubt, impact }: { doubt: Doubt; impact?: Impact }): JSX.Element {
  const lacking = 1 - (impact?.provider_coverage ?? 1);
  const standIn = `The provider has no factor for ${share(lacking)} of the energy; the fixed one stands in`;
  return (
    <Notes
      notes={[
        ["≈", !!doubt.modelled && modelledText(doubt)],
        ["†", hasGaps(doubt) && gapsText(doubt.coverage)],
        ["", lacking > 1e-9 && standIn],
      ]}
    />
  );
}

/** The key to the marks in a table or a chart. */
export function DoubtKey({ doubts }: { doubts: readonly Doubt[] }): JSX.Element {
  const worst = worstOf(doubts);
  return (
    <Notes
      notes={[
        ["≈", !!worst.modelled && modelledText({})],
        ["†", hasGaps(worst) && "Coverage is below 100%: some time is bridged or missing"],
      ]}
    />
  );
}

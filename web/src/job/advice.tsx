import type { JSX } from "preact";
import type { Advice } from "../api/types";
import { GRAMS, JOULES } from "../format";
import { Amount, Cost, Facts, Percent } from "../parts/figure";
import { Section } from "../parts/section";
import type { View } from "./view";

const OPTION = /(--[a-z]\S*\w)/;
/** That sentence is in the terminal's style, and has energy with PUE, unlike the rest of the page. */
const STAKE = /At stake( besides)?: .*? CO2e and \S+ \S+\. /;

function Item({ advice, currency }: { advice: Advice; currency: string | null }): JSX.Element {
  const { title, text, energy_j, share, co2e_g, cost } = advice;
  const pieces = text.replace(STAKE, "").split(OPTION);
  return (
    <li>
      <h3>{title}</h3>
      <p>{pieces.map((piece, i) => (i % 2 ? <code key={i}>{piece}</code> : piece))}</p>
      {STAKE.test(text) && (
        <div class="inline">
          <Facts
            facts={{
              "At stake": <Amount value={energy_j} unit={JOULES} doubt={advice} />,
              "Of the job": <Percent part={share} />,
              "CO₂e": <Amount value={co2e_g} unit={GRAMS} doubt={advice} />,
              Cost: cost != null && <Cost of={{ cost, currency }} doubt={advice} />,
            }}
          />
        </div>
      )}
    </li>
  );
}

/** A healthy job has none. */
export function AdviceSection({ job: { advice, currency } }: View): JSX.Element | null {
  return advice?.length ? (
    <Section
      title="Advice"
      lead="What this job could have saved, and how. The savings are estimates, and do not overlap."
    >
      <ul class="advice">
        {advice.map((each) => (
          <Item key={each.kind} advice={each} currency={currency} />
        ))}
      </ul>
    </Section>
  ) : null;
}

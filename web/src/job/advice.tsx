import type { JSX } from "preact";
import { Section } from "../parts/section";
import type { View } from "./view";

const OPTION = /(--[a-z]\S*\w)/;

/** A healthy job has none. */
export function AdviceSection({ job: { advice } }: View): JSX.Element | null {
  return advice?.length ? (
    <Section
      title="Advice"
      lead="What this job could have saved, and how. The savings are estimates, and do not overlap."
    >
      <ul class="advice">
        {advice.map(({ kind, title, text }) => (
          <li key={kind}>
            <h3>{title}</h3>
            <p>
              {text.split(OPTION).map((piece, i) => (i % 2 ? <code key={i}>{piece}</code> : piece))}
            </p>
          </li>
        ))}
      </ul>
    </Section>
  ) : null;
}

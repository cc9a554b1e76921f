import type { JSX } from "preact";
import { Section } from "../parts/section";
import type { View } from "./view";

/** A healthy job has none. */
export function AdviceSection({ job: { advice } }: View): JSX.Element | null {
  return advice?.length ? (
    <Section
      title="Advice"
      lead="What this job could have saved, and how. The savings are estimates, and do not overlap."
    >
      <ul class="advice">
        {advice.map(({ kind, title, text, option }) => (
          <li key={kind}>
            <h3>
              {title} {option && <code>{option}</code>}
            </h3>
            <p>{text}</p>
          </li>
        ))}
      </ul>
    </Section>
  ) : null;
}

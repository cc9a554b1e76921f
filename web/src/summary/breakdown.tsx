import type { JSX } from "preact";
import { choose, useAddress } from "../address";
import type { Asked } from "../api/client";
import type { Usage, UsageRow } from "../api/types";
import type { Scope } from "../api/usage";
import { Chart } from "../charts/chart";
import { frameOf, splitStack, useSplit, type Split } from "../charts/spans";
import { GRAMS, JOULES } from "../format";
import { Ranking } from "../parts/ranking";
import { Empty, Loaded, Section } from "../parts/section";
import { Switch } from "../parts/selectors";

const MEASURES = [
  { value: "", label: "Energy", unit: JOULES, of: (row: UsageRow) => row.energy_j.total },
  { value: "emissions", label: "Emissions", unit: GRAMS, of: (row: UsageRow) => row.co2e_g },
] as const;

export function Breakdown({
  scope,
  members,
}: {
  scope: Scope;
  members: Asked<Usage>;
}): JSX.Element {
  const { by } = useAddress();
  const { value, label, unit, of } = MEASURES.find((each) => each.value === by) ?? MEASURES[0];
  const overTime = useSplit(scope, "user", members);
  const chart = (split: Split) => {
    const frame = frameOf(split.all, scope.period);
    const lines = splitStack(split, frame, { of, absent: 0 });
    return (
      <Chart
        title={`${label} per ${scope.period.span.word}`}
        plot={{ ...frame, lines, unit, stacked: "bars" }}
      />
    );
  };
  return (
    <Section
      title="Breakdown"
      lead="The project's energy and emissions, by member and over time."
      terms={{
        "Over time":
          "Energy counts when it was used, so a long job is spread over its days. The first and last bars may be of part of a span.",
        Jobs: "Those that started in the period.",
      }}
      tools={
        <Switch
          label="Break down"
          value={value}
          options={MEASURES}
          pick={(next) => choose({ by: next }, true)}
        />
      }
    >
      <Loaded asked={members} what="the members">
        {(usage) =>
          usage.rows.length ? (
            <div class="pair uneven">
              <Ranking usage={usage} subject="user" title="Member" coloured ofEmissions={!!value} />
              <Loaded asked={overTime} what="the chart">
                {chart}
              </Loaded>
            </div>
          ) : (
            <Empty>There is nothing to break down in this period.</Empty>
          )
        }
      </Loaded>
    </Section>
  );
}

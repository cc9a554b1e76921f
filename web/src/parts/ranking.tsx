// Users, projects or partitions, with their shares of a total.
import type { ComponentChildren, JSX } from "preact";
import type { Usage, UsageRow } from "../api/types";
import type { Subject } from "../api/usage";
import { splitColour } from "../charts/spans";
import { PLAIN, ratio, type Maybe } from "../format";
import { EMISSIONS, ENERGY, minor, numbers } from "./columns";
import { DoubtKey, doubtOf } from "./doubt";
import { Bar, Percent, Swatch, Unknown } from "./figure";
import { LocalTable, type Column } from "./table";

export function shares<Row>(
  title: string,
  by: (row: Row) => Maybe,
  colour?: (row: Row) => string,
): Column<Row> {
  const cell = (row: Row) => {
    const part = by(row);
    return (
      <span class="share">
        <Bar part={part} colour={colour?.(row)} />
        <Percent part={part} />
      </span>
    );
  };
  return { title, kind: "number", by, cell };
}

interface Props {
  usage: Usage;
  subject: Subject;
  title: string;
  /** Gives the rows the colours of a chart's lines. */
  coloured?: boolean;
  ofEmissions?: boolean;
  name?: (name: string) => ComponentChildren;
  more?: Column<UsageRow>[];
}

export function Ranking(props: Props): JSX.Element {
  const { usage, subject, title, coloured, ofEmissions, name = (text) => text, more = [] } = props;
  const colour = (row: UsageRow) => (coloured ? splitColour(usage, subject, row) : "accent");
  const part = (row: UsageRow) =>
    ofEmissions
      ? ratio(row.co2e_g, usage.total.co2e_g)
      : ratio(row.energy_j.total, usage.total.energy_j.total);
  const who = (row: UsageRow) => (
    <>
      {coloured && <Swatch colour={colour(row)} />}
      {row[subject] ? name(row[subject]) : <Unknown word="none given" />}
    </>
  );
  return (
    <div>
      <LocalTable<UsageRow>
        label={`By ${title.toLowerCase()}`}
        rows={usage.rows}
        columns={[
          { title, by: (row) => row[subject], cell: who },
          minor(numbers("Jobs started", PLAIN, (row) => row.jobs)),
          ...more,
          ENERGY,
          EMISSIONS,
          shares(ofEmissions ? "Of CO₂e" : "Of energy", part, colour),
        ]}
      />
      <DoubtKey doubts={usage.rows.map((row) => doubtOf(row))} />
    </div>
  );
}

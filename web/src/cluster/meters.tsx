// What the nodes' meters read, and how much of it went to jobs.
import type { JSX } from "preact";
import { apiUrl, useApi, type Asked } from "../api/client";
import type { Books } from "../api/types";
import { MOST_ROWS, inSpans, scopeQuery, type Scope } from "../api/usage";
import { Chart } from "../charts/chart";
import type { Line } from "../charts/plot";
import { frameOf, spanLine, type Frame } from "../charts/spans";
import { JOULES, WATTS, ratio } from "../format";
import { DoubtNotes, doubtOf } from "../parts/doubt";
import { Amount, Percent, Tile } from "../parts/figure";
import { Empty, Loaded, Section } from "../parts/section";
import { ImpactTiles } from "../parts/totals";
import { finished } from "../period";
import { Minutes } from "./minutes";

const USES = [
  { key: "jobs_j", label: "Jobs", colour: "series-1" },
  { key: "idle_j", label: "Idle", colour: "rest" },
  { key: "system_j", label: "System", colour: "series-2" },
] as const;

const TERMS = {
  Jobs: "What the agents charged to jobs. Jobs that only Slurm tells of are not in this section.",
  Idle: "The share of CPUs, memory and GPUs that no job held.",
  System: "Work outside any job, such as daemons'.",
  Power: "Means, up to the last full quarter hour; for the last hour, by the minute.",
  "Silent nodes": "A node adds nothing here for the time that its agent did not report.",
};

type Row = Books["rows"][number];

interface Part extends Pick<Line, "label" | "colour" | "hidden"> {
  of: (row: Row) => number | null;
  part?: "host" | "gpu";
}

const TOTAL = { label: "Total", colour: "text", hidden: true };
const ENERGY: Part[] = [
  ...USES.map(({ key, ...look }) => ({ ...look, of: (row: Row) => row[key] })),
  { ...TOTAL, of: (row) => row.energy_j.total },
];
const POWER: Part[] = [
  { label: "Host", colour: "series-1", part: "host", of: (row) => row.host_power_w },
  { label: "GPU", colour: "series-2", part: "gpu", of: (row) => row.gpu_power_w },
  { ...TOTAL, of: (row) => row.power_w },
];

function useBooks(scope: Scope): Asked<Books> {
  const query = { ...scopeQuery(scope), ...inSpans(scope), limit: MOST_ROWS };
  return useApi<Books>(apiUrl("books", query), "rows");
}

function plotOf(books: Books, scope: Scope, parts: readonly Part[]): Frame & { lines: Line[] } {
  const frame = frameOf(books, scope.period);
  const lines = parts.map(({ of, part, ...look }) =>
    spanLine(frame, books.rows, { of, absent: null, doubt: (row) => doubtOf(row, part) }, look),
  );
  return { ...frame, lines };
}

function Power({ scope }: { scope: Scope }): JSX.Element {
  const asked = useBooks({ ...scope, period: finished(scope.period) });
  return (
    <Loaded asked={asked} what="the power">
      {(books) => (
        <Chart
          title="Power of all nodes"
          plot={{ ...plotOf(books, scope, POWER), unit: WATTS, stacked: "areas" }}
        />
      )}
    </Loaded>
  );
}

function Charts({ books, scope }: { books: Books; scope: Scope }): JSX.Element {
  return (
    <div class="charts">
      <Chart
        title={`Jobs, idle and system energy per ${scope.period.span.word}`}
        plot={{ ...plotOf(books, scope, ENERGY), unit: JOULES, stacked: "bars" }}
      />
      {scope.period.value === "1h" ? (
        <Minutes scope={scope} modelled={!!doubtOf(books.total).modelled} />
      ) : (
        <Power scope={scope} />
      )}
    </div>
  );
}

export function Meters({ scope }: { scope: Scope }): JSX.Element {
  const asked = useBooks(scope);
  const figures = (books: Books) => {
    const { total } = books;
    const doubt = doubtOf(total);
    const tile = ({ key, label }: (typeof USES)[number]) => {
      const part = ratio(total[key], total.energy_j.total);
      return (
        <Tile
          key={key}
          label={label}
          details={{
            "Of the energy": <Percent part={part} />,
          }}
        >
          <Amount value={total[key]} unit={JOULES} doubt={doubt} />
        </Tile>
      );
    };
    return (
      <>
        <div class="tiles">
          <ImpactTiles of={total} />
          {USES.map(tile)}
        </div>
        <Charts books={books} scope={scope} />
        <DoubtNotes doubt={doubt} impact={total} />
      </>
    );
  };
  return (
    <Section
      title="Metered energy"
      lead="All that the nodes' meters read, in every partition, with or without a job."
      terms={TERMS}
    >
      <Loaded asked={asked} what="the meters">
        {(books) =>
          books.rows.length ? figures(books) : <Empty>No agent reported in this period.</Empty>
        }
      </Loaded>
    </Section>
  );
}

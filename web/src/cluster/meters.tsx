// What the nodes' meters read, and how much of it went to jobs.
import type { JSX } from "preact";
import { apiUrl, useApi } from "../api/client";
import type { Books } from "../api/types";
import { MOST_ROWS, inSpans, scopeQuery, type Scope } from "../api/usage";
import { Chart } from "../charts/chart";
import { frameOf, spanLine } from "../charts/spans";
import { JOULES, WATTS, ratio } from "../format";
import { DoubtNotes, doubtOf } from "../parts/doubt";
import { Amount, Percent, Tile } from "../parts/figure";
import { Empty, Loaded, Section } from "../parts/section";
import { ImpactTiles } from "../parts/totals";

const USES = [
  { key: "jobs_j", label: "Jobs", colour: "series-1" },
  { key: "idle_j", label: "Idle", colour: "rest" },
  { key: "system_j", label: "System", colour: "series-2" },
] as const;

const TERMS = {
  Jobs: "What the agents charged to jobs. Jobs that only Slurm tells of are not in this section.",
  Idle: "The share of CPUs, memory and GPUs that no job held.",
  System: "Work outside any job, such as daemons'.",
  "Silent nodes": "A node adds nothing here for the time that its agent did not report.",
};

type Row = Books["rows"][number];

function Charts({ books, scope }: { books: Books; scope: Scope }): JSX.Element {
  const frame = frameOf(books, scope.period);
  const total = { label: "Total", colour: "text", hidden: true };
  const line = (
    of: (row: Row) => number | null,
    look: Parameters<typeof spanLine>[3],
    part?: "host" | "gpu",
  ) => spanLine(frame, books.rows, { of, absent: null, doubt: (row) => doubtOf(row, part) }, look);
  const uses = [
    ...USES.map((use) => line((row) => row[use.key], use)),
    line((row) => row.energy_j.total, total),
  ];
  const power = [
    line((row) => row.host_power_w, { label: "Host", colour: "series-1" }, "host"),
    line((row) => row.gpu_power_w, { label: "GPU", colour: "series-2" }, "gpu"),
    line((row) => row.power_w, total),
  ];
  return (
    <div class="charts">
      <Chart
        title={`Jobs, idle and system energy per ${scope.period.span.word}`}
        plot={{ ...frame, lines: uses, unit: JOULES, stacked: "bars" }}
      />
      <Chart
        title="Power of all nodes"
        plot={{ ...frame, lines: power, unit: WATTS, stacked: "areas" }}
      />
    </div>
  );
}

export function Meters({ scope }: { scope: Scope }): JSX.Element {
  const asked = useApi<Books>(
    apiUrl("books", { ...scopeQuery(scope), ...inSpans(scope), limit: MOST_ROWS }),
    "rows",
  );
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

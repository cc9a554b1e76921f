// Where the advice of ended jobs sees energy to be saved.
import type { JSX } from "preact";
import { choose, useAddress } from "../address";
import { apiUrl, useApi } from "../api/client";
import type { Job, Stake } from "../api/types";
import { MOST_ROWS, scopeQuery, type Scope } from "../api/usage";
import { GRAMS, JOULES, PLAIN, ratio } from "../format";
import { minor, numbers } from "./columns";
import { DoubtKey } from "./doubt";
import { Amount, Cost, Facts, Unknown } from "./figure";
import { JobLink } from "./job-link";
import { shares } from "./ranking";
import { Empty, Loaded, Section } from "./section";
import { Switch } from "./selectors";
import { LocalTable, type Column } from "./table";

type Row = Stake & { jobs: number } & Partial<Record<"title" | "user" | "account", string | null>>;
type Worst = Stake & Pick<Job, "id" | "attempt" | "name" | "user"> & { share: number | null };

interface Answer {
  total: Row;
  rows: Row[];
  worst: Worst[];
  pending: boolean;
  currency: string | null;
}

const GROUPS = [
  { value: "", label: "Cause" },
  { value: "user", label: "User" },
  { value: "account", label: "Project" },
] as const;

const AT_STAKE = numbers<Stake>(
  "At stake",
  JOULES,
  (row) => row.energy_j,
  (row) => row,
);
const CARBON = minor(
  numbers<Stake>(
    "CO₂e",
    GRAMS,
    (row) => row.co2e_g,
    (row) => row,
  ),
);

const WORST: Column<Worst>[] = [
  { title: "Worst jobs", kind: "wide", cell: (job) => <JobLink job={job} /> },
  { title: "User", kind: "minor", cell: (job) => job.user },
  AT_STAKE,
  shares("Of the job", (job) => job.share),
];

export function Waste({ scope }: { scope: Scope }): JSX.Element {
  const chosen = useAddress().waste;
  const group = GROUPS.find((each) => each.value === chosen) ?? GROUPS[0];
  const query = { ...scopeQuery(scope), group: group.value || "kind", worst: 6, limit: MOST_ROWS };
  const asked = useApi<Answer>(apiUrl("waste", query), "rows");
  const name = (row: Row) => row.title ?? row.user ?? row.account;
  return (
    <Section
      title="Waste"
      lead="Energy that ended jobs could have saved. Each job's page says how."
      terms={{
        "At stake":
          "An estimate of the energy that the advice would have saved. No joule counts under two causes.",
        Jobs: "Those that got advice. The list of the worst has only jobs that you may open.",
      }}
      tools={
        <Switch
          label="Waste by"
          value={group.value}
          options={GROUPS}
          pick={(waste) => choose({ waste }, true)}
        />
      }
    >
      <Loaded asked={asked} what="the ranking">
        {({ rows, total, worst, pending, currency }) => (
          <>
            {rows.length > 0 && (
              <div class="inline">
                <Facts
                  facts={{
                    "At stake in all": (
                      <Amount value={total.energy_j} unit={JOULES} doubt={total} />
                    ),
                    "CO₂e": <Amount value={total.co2e_g} unit={GRAMS} doubt={total} />,
                    Cost: total.cost != null && <Cost of={{ ...total, currency }} doubt={total} />,
                  }}
                />
              </div>
            )}
            {rows.length ? (
              <div class="pair">
                <LocalTable<Row>
                  label="Waste"
                  rows={rows}
                  size={6}
                  columns={[
                    {
                      title: group.label,
                      by: name,
                      cell: (row) => name(row) ?? <Unknown word="none given" />,
                    },
                    minor(numbers("Jobs", PLAIN, (row) => row.jobs)),
                    AT_STAKE,
                    CARBON,
                    shares("Of waste", (row) => ratio(row.energy_j, total.energy_j)),
                  ]}
                />
                {worst.length > 0 && (
                  <LocalTable label="Most wasteful jobs" rows={worst} columns={WORST} />
                )}
              </div>
            ) : (
              !pending && <Empty>No job that ended in this period got advice.</Empty>
            )}
            {pending && (
              <p class="notes">Some jobs are still being looked at, and are not counted yet.</p>
            )}
            <DoubtKey doubts={[...rows, ...worst]} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

// The job list. The server sorts, searches and pages it.
import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { choose, useAddress } from "../address";
import { apiUrl, useApi } from "../api/client";
import type { Jobs, Me, Provider } from "../api/types";
import { scopeQuery, type Scope } from "../api/usage";
import { counted } from "../format";
import { DoubtKey, doubtOf } from "../parts/doubt";
import { Empty, Loaded, Section } from "../parts/section";
import { Switch } from "../parts/selectors";
import { Pager, Table } from "../parts/table";
import { USE_TERMS } from "../parts/totals";
import { jobColumns } from "./job-columns";

const PAGE = 15;
const TYPING_MS = 250;

const TERMS = {
  "Energy, CO₂e":
    "Of the whole job, also where it began before the period. Energy is without PUE, and CO₂e with it.",
  ...USE_TERMS,
  "–": "Unknown: nothing measured it. A job with no GPUs has blank GPU columns.",
  CSV: "Has every job of the list, not just this page, with all columns and providers.",
};

/** The server's cursors lead only forward. */
const cursorBefore = new Map<string, string>();

function Search({ text = "" }: { text?: string }): JSX.Element {
  const [typed, setTyped] = useState<string>();
  // At once: the last key's timer, left running for a frame, would undo this key.
  useLayoutEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      choose({ search: typed }, true);
      setTyped(undefined);
    }, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      type="search"
      aria-label="Search jobs"
      placeholder="Search by name or id"
      maxLength={255}
      value={typed ?? text}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

function Pages({ page, busy }: { page: Jobs; busy: boolean }): JSX.Element {
  const { cursor } = useAddress();
  const { next } = page;
  const before = cursorBefore.get(cursor ?? "");
  const on = () => {
    if (busy || !next) return;
    cursorBefore.set(next, cursor ?? "");
    choose({ cursor: next });
  };
  return (
    <Pager
      text={counted(page.jobs.length, "job") + (cursor || next ? " on this page" : "")}
      back={cursor ? () => choose({ cursor: before }) : undefined}
      backLabel={cursor && before === undefined ? "First" : undefined}
      on={next ? on : undefined}
    />
  );
}

function Toggle({
  name,
  value,
  label,
}: {
  name: string;
  value: string;
  label: string;
}): JSX.Element {
  const isOn = useAddress()[name] === value;
  return (
    <button aria-pressed={isOn} onClick={() => choose({ [name]: isOn ? undefined : value })}>
      {label}
    </button>
  );
}

interface Props {
  me: Me;
  scope: Scope;
  providers: readonly Provider[];
}

export function JobList({ me, scope, providers }: Props): JSX.Element {
  const address = useAddress();
  const { account, search, cursor, sort = "start" } = address;
  const isAdmin = me.role === "admin";
  const seesOthers =
    isAdmin ||
    me.accounts.some((each) => each.coordinator && (!account || each.account === account));
  const whose = address.whose ?? (isAdmin && !address.user ? "all" : "own");
  const user = seesOthers && whose === "all" ? undefined : (address.user ?? me.user);
  const order = { sort, ascending: address.order === "asc" };
  const running = address.only === "running";
  const isFull = address.columns === "all";
  const query = {
    ...scopeQuery(scope),
    user,
    search: search?.trim(),
    running,
    sort,
    order: order.ascending ? "asc" : "desc",
  };
  const asked = useApi<Jobs>(
    apiUrl("jobs", { ...query, all_providers: isFull, limit: PAGE, cursor }),
  );
  const columns = jobColumns({
    user: !user,
    account: !account,
    providers: isFull ? providers : undefined,
  });
  const owners = [
    { value: "own", label: address.user ?? "Mine" },
    { value: "all", label: "Everybody's" },
  ];
  const tools = (
    <>
      <Search text={search} />
      {seesOthers && (
        <Switch
          label="Whose jobs"
          value={whose}
          options={owners}
          pick={(next) => choose({ whose: next })}
        />
      )}
      <Toggle name="only" value="running" label="Running" />
      <Toggle name="columns" value="all" label="All columns" />
      <a class="button" href={apiUrl("jobs.csv", { ...query, all_providers: true })} download>
        Export CSV
      </a>
    </>
  );
  return (
    <Section
      title="Jobs"
      lead={
        isAdmin || user === me.user
          ? "All that ran in the period, however short."
          : "Others' jobs are listed only for the accounts that you coordinate."
      }
      terms={TERMS}
      tools={tools}
    >
      <Loaded asked={asked} what="the jobs">
        {(page) => (
          <div class={isFull ? "full" : undefined}>
            {page.jobs.length ? (
              <Table
                label="Jobs"
                columns={columns}
                rows={page.jobs}
                order={order}
                reorder={(next) =>
                  choose({ sort: next.sort, order: next.ascending ? "asc" : undefined })
                }
              />
            ) : (
              <Empty>
                {search
                  ? `No job matches “${search}”`
                  : running
                    ? "No job is running"
                    : "No job ran"}{" "}
                with this selection.
              </Empty>
            )}
            <div class="foot">
              <DoubtKey doubts={page.jobs.map((job) => doubtOf(job))} />
              {(page.jobs.length > 0 || cursor) && <Pages page={page} busy={asked.loading} />}
            </div>
          </div>
        )}
      </Loaded>
    </Section>
  );
}

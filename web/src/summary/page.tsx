// The home page: what the reader and their projects used, and the jobs that used it.
import type { JSX } from "preact";
import { choose, useAddress } from "../address";
import type { Me } from "../api/types";
import { useNames, useUsage, type Scope } from "../api/usage";
import { byName } from "../format";
import { Empty, Notice, Section } from "../parts/section";
import { PeriodSelect, Select, Selectors, options, type Site } from "../parts/selectors";
import { Title } from "../parts/title";
import { SUM_TERMS, Totals } from "../parts/totals";
import { Waste } from "../parts/waste";
import { readPeriod } from "../period";
import { Breakdown } from "./breakdown";
import { JobList } from "./jobs";

const USUAL_PERIOD = "90d";

function isOnlyAdmin(me: Me): boolean {
  return me.role === "admin" && !me.accounts.length;
}

function Sections({ me, site, scope }: { me: Me; site: Site; scope: Scope }): JSX.Element {
  const address = useAddress();
  const { account, user = me.user } = address;
  const hasOwn = !!address.user || !isOnlyAdmin(me);
  const own = useUsage(scope, hasOwn ? { user } : undefined);
  const when = account ? `in ${account} in this period` : "in this period";
  const members = useUsage(scope, { group: "user", sort: "energy" });
  const hasProjects = me.role === "admin" || me.accounts.length > 0;
  const isMe = user === me.user;
  const where = account
    ? `in ${account}`
    : me.role === "admin"
      ? "in all projects"
      : "in all your projects";
  return (
    <>
      <div class={hasOwn ? "pair" : "stack"}>
        {hasOwn && (
          <Section
            title={isMe ? "Your usage" : `Usage of ${user}`}
            terms={SUM_TERMS}
            lead={`The jobs of ${user} ${where}.`}
          >
            <Totals asked={own} empty={`No job of ${user} ran ${when}.`} />
          </Section>
        )}
        <Section title="Project usage" lead={`Everybody's jobs ${where}.`} terms={SUM_TERMS}>
          {hasProjects ? (
            <Totals asked={members} empty={`No job ran ${when}.`} />
          ) : (
            <Empty>The server knows of no project that you belong to.</Empty>
          )}
        </Section>
      </div>
      {hasProjects && <Breakdown scope={scope} members={members} />}
      <JobList me={me} scope={scope} providers={site.providers.providers} />
      <Waste scope={scope} />
    </>
  );
}

export function SummaryPage({ me, site }: { me: Me; site: Site }): JSX.Element {
  const address = useAddress();
  const isAdmin = me.role === "admin";
  const period = readPeriod(address, USUAL_PERIOD);
  const accounts = [
    ...me.accounts.map((each) => each.account),
    ...useNames("account", period, isAdmin),
  ];
  const users = useNames("user", period, isAdmin);
  const filter = { account: address.account, provider: address.provider };
  return (
    <>
      <div class="top">
        <Title text="Job summary" />
        <Selectors site={site}>
          <Select
            label="Account"
            value={address.account}
            pick={(account) => choose({ account })}
            options={options(isAdmin ? "All accounts" : "All my accounts", accounts.sort(byName))}
          />
          {(isAdmin || address.user) && (
            <Select
              label="User"
              value={address.user}
              options={options(isOnlyAdmin(me) ? "All users" : "Me", users)}
              pick={(user) => choose({ user, whose: undefined })}
            />
          )}
          <PeriodSelect usual={USUAL_PERIOD} />
        </Selectors>
      </div>
      {typeof period === "string" ? (
        <Notice>{period}</Notice>
      ) : !isAdmin && address.account && !accounts.includes(address.account) ? (
        <Notice>
          You are not a member of {address.account}, so you cannot see its usage. Choose another
          account above.
        </Notice>
      ) : (
        <Sections me={me} site={site} scope={{ period, filter }} />
      )}
    </>
  );
}

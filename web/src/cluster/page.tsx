// The whole machine, for admins.
import type { JSX } from "preact";
import { choose, elsewhere, useAddress } from "../address";
import { apiUrl, useApi } from "../api/client";
import type { Usage } from "../api/types";
import { scopeQuery, useNames, type Scope } from "../api/usage";
import { Link } from "../parts/link";
import { Ranking } from "../parts/ranking";
import { Empty, Loaded, Notice, Section } from "../parts/section";
import { PeriodSelect, Select, Selectors, options, type Site } from "../parts/selectors";
import { Title } from "../parts/title";
import { Waste } from "../parts/waste";
import { readPeriod } from "../period";
import { Meters } from "./meters";
import { Partitions } from "./partitions";
import { Trouble } from "./trouble";

const USUAL_PERIOD = "7d";
const TOP = 50;

function Top({
  scope,
  subject,
  noun,
}: {
  scope: Scope;
  subject: "user" | "account";
  noun: string;
}): JSX.Element {
  const asked = useApi<Usage>(
    apiUrl("usage", { ...scopeQuery(scope), group: subject, sort: "energy", limit: TOP }),
  );
  const name = (text: string) => (
    <Link to={elsewhere({ account: undefined, period: scope.period.value, [subject]: text })}>
      {text}
    </Link>
  );
  return (
    <Section
      title={`Top ${noun.toLowerCase()}s`}
      lead={`Up to ${TOP}, by the energy that their jobs used in the period.`}
    >
      <Loaded asked={asked} what="the ranking">
        {(usage) =>
          usage.rows.length ? (
            <Ranking usage={usage} subject={subject} title={noun} name={name} />
          ) : (
            <Empty>No job ran in this period.</Empty>
          )
        }
      </Loaded>
    </Section>
  );
}

export function ClusterPage({ site }: { site: Site }): JSX.Element {
  const address = useAddress();
  const { cluster, partition, provider } = address;
  const period = readPeriod(address, USUAL_PERIOD);
  const clusters = useNames("cluster", period);
  const partitions = useNames("partition", period);
  const sections = (all: Scope, scope: Scope) => (
    <>
      <Meters scope={all} />
      <Trouble cluster={cluster} />
      <Partitions scope={scope} />
      <div class="pair">
        <Top scope={scope} subject="user" noun="User" />
        <Top scope={scope} subject="account" noun="Project" />
      </div>
      <Waste scope={scope} />
    </>
  );
  return (
    <>
      <div class="top">
        <Title text="Cluster" />
        <Selectors site={site}>
          {(clusters.length > 1 || cluster) && (
            <Select
              label="Cluster"
              value={cluster}
              options={options("All clusters", clusters)}
              pick={(next) => choose({ cluster: next })}
            />
          )}
          <Select
            label="Partition"
            value={partition}
            options={options("All partitions", partitions)}
            pick={(next) => choose({ partition: next })}
          />
          <PeriodSelect usual={USUAL_PERIOD} />
        </Selectors>
      </div>
      {typeof period === "string" ? (
        <Notice>{period}</Notice>
      ) : (
        sections(
          { period, filter: { cluster, provider } },
          { period, filter: { cluster, partition, provider } },
        )
      )}
    </>
  );
}

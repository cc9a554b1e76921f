import type { JSX } from "preact";
import { apiUrl, useApi } from "../api/client";
import type { Node, Nodes } from "../api/types";
import { counted, digits } from "../format";
import { Time } from "../parts/figure";
import { Empty, Loaded, Section } from "../parts/section";
import { LocalTable, type Column } from "../parts/table";

const MOST_NODES = 10000;

const TERMS = {
  Silent: "The agent has missed three pushes. What it kept meanwhile is counted when it is back.",
  "Sensor fault":
    "A sensor failed, or the agent may not read it. Its energy is modelled or missing.",
};

function faults(node: Node): string {
  return node.sensors
    .filter((sensor) => sensor.state !== "ok")
    .map(({ name, state, reason }) => `${name} ${state}${reason ? `: ${reason}` : ""}`)
    .join("; ");
}

const COLUMNS: Column<Node>[] = [
  { title: "Node", by: (node) => node.name, cell: (node) => node.name },
  { title: "Cluster", kind: "minor", by: (node) => node.cluster, cell: (node) => node.cluster },
  {
    title: "Trouble",
    by: (node) => Number(node.silent),
    cell: (node) => (
      <span class={node.silent ? "state bad" : "state warn"}>
        {node.silent ? "Silent" : "Sensor fault"}
      </span>
    ),
  },
  { title: "Sensors", kind: "prose", by: faults, cell: faults },
  {
    title: "Last heard",
    kind: "number minor",
    by: (node) => node.heard,
    cell: (node) => <Time iso={node.heard} exact />,
  },
];

export function Trouble({ cluster }: { cluster?: string }): JSX.Element {
  const asked = useApi<Nodes>(
    apiUrl("nodes", { cluster, trouble: true, limit: MOST_NODES }),
    "nodes",
  );
  const counts = asked.data?.counts;
  const lead = counts
    ? `Now, of ${counted(counts.nodes, "node")}: ${digits(counts.silent)} silent, and ${digits(counts.failing)} with a sensor at fault.`
    : "Those whose agent is silent, or whose sensors fail.";
  return (
    <Section title="Nodes in trouble" lead={lead} terms={TERMS}>
      <Loaded asked={asked} what="the nodes">
        {({ nodes }) =>
          nodes.length ? (
            <LocalTable label="Nodes in trouble" rows={nodes} columns={COLUMNS} size={5} />
          ) : (
            <Empty>
              {counts?.nodes
                ? "Every agent reports, and no sensor fails."
                : "No agent has reported yet."}
            </Empty>
          )
        }
      </Loaded>
    </Section>
  );
}

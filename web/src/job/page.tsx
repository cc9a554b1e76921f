// One job. A new section is a component that takes the view, and a line in Sections.
import type { JSX } from "preact";
import { choose, elsewhere, useAddress } from "../address";
import { apiUrl, useApi } from "../api/client";
import type { JobDetail } from "../api/types";
import { byName, counted, moment, unix } from "../format";
import { State } from "../parts/figure";
import { Link } from "../parts/link";
import { Empty, Loaded, Notice } from "../parts/section";
import { Select, Selectors, options, type Site } from "../parts/selectors";
import { Title } from "../parts/title";
import { AdviceSection } from "./advice";
import { CpuSection, GpuSection, NetworkSection, PowerSection } from "./charts";
import { useLines } from "./curves";
import { Headline } from "./headline";
import { Profiling } from "./profiling";
import { Nodes, Steps } from "./tables";
import { readView, type View } from "./view";

function Sections(view: View): JSX.Element {
  const isSeen = view.job.source === "agents";
  const charted = { ...view, lines: useLines(view, "network", isSeen) };
  return (
    <>
      {" "}
      <Headline {...view} /> <AdviceSection {...view} />
      {isSeen ? (
        <>
          <PowerSection {...charted} />
          <CpuSection {...charted} />
          <GpuSection {...charted} />
          <NetworkSection {...charted} />
        </>
      ) : (
        <Empty>No agent reported this job, so it has totals but no curves.</Empty>
      )}
      <Steps {...view} />
      <Nodes {...view} />
      {isSeen && <Profiling {...view} />}
    </>
  );
}

function JobSelectors({ job }: { job: JobDetail }): JSX.Element {
  const { node, gpu } = useAddress();
  const nodes = job.hosts.map((host) => host.name).sort(byName);
  const gpus = readView(job, { node }).hosts.flatMap((host) => host.gpus.map((each) => each.name));
  const attempts = job.attempts.map((each) => ({
    value: String(each.attempt),
    label: [
      each.start && moment(unix(each.start)),
      each.cluster,
      each.self_reported ? "self-reported" : each.state,
    ]
      .filter(Boolean)
      .join(", "),
  }));
  const allNodes = nodes.length > 1 ? `All ${counted(nodes.length, "node")}` : "All";
  return (
    <>
      {attempts.length > 1 && (
        <Select
          label="Attempt"
          value={String(job.attempt)}
          options={attempts}
          pick={(attempt) => choose({ attempt, node: undefined, gpu: undefined, zoom: undefined })}
        />
      )}
      {(nodes.length > 0 || node) && (
        <Select
          label="Node"
          value={node}
          options={options(allNodes, nodes)}
          pick={(next) => choose({ node: next, gpu: undefined })}
        />
      )}
      {(gpus.length > 0 || gpu) && (
        <Select
          label="GPU"
          value={gpu}
          options={options("All", gpus.sort(byName))}
          pick={(next) => choose({ gpu: next })}
        />
      )}
    </>
  );
}

export function JobPage({ id, site }: { id: string; site: Site }): JSX.Element {
  const address = useAddress();
  const { attempt, cluster, provider, node } = address;
  const asked = useApi<JobDetail>(
    apiUrl(`jobs/${encodeURIComponent(id)}`, { attempt, cluster, provider }),
  );
  const job = asked.data;
  const isLive = !!job?.start && !job.end && job.state !== "UNKNOWN";
  return (
    <>
      <div class="top">
        <Title text={`Job ${id}`}>
          <span class="id">Job {id}</span> <bdi>{job?.name}</bdi>{" "}
          {job && <State state={job.state} />}
        </Title>
        {asked.error?.status !== 404 && (
          <Selectors site={site} usualRefresh={isLive ? "10s" : "off"}>
            {job && <JobSelectors job={job} />}
          </Selectors>
        )}
      </div>
      <Loaded asked={asked} what="the job">
        {(found) =>
          node && !found.hosts.some((host) => host.name === node) ? (
            <Notice>No node named {node} has reported this job. Choose another above.</Notice>
          ) : (
            <div class="stack">
              <Sections key={found.attempt} {...readView(found, address)} />
            </div>
          )
        }
      </Loaded>
      {!job && asked.error && <Link to={elsewhere({})}>Back to the job summary</Link>}
    </>
  );
}

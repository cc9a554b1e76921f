// The sections that only a profiled job has, and how to get those that it lacks.
import type { JSX } from "preact";
import { useApi } from "../api/client";
import { BYTES, PLAIN, counted, sentence } from "../format";
import { minor, numbers } from "../parts/columns";
import { Amount, Facts } from "../parts/figure";
import { Loaded, Section } from "../parts/section";
import { LocalTable, type Column } from "../parts/table";
import { Charts } from "./charts";
import { useLines } from "./curves";
import { IO_EXTRAS, MOUNT_QUANTITIES, PROFILERS, type Profiler } from "./profile-kinds";
import { Stacks } from "./stacks";
import { jobUrl, type Charted, type View } from "./view";

type Means = Partial<Record<string, number | null>>;
type Mount = { name: string; type: string | null } & Record<
  "read_bytes" | "write_bytes" | "reads" | "writes" | "metadata_ops" | "errors",
  number | null
>;

interface Switched {
  state: "on" | "not_asked" | "forbidden" | "not_permitted" | "not_supported";
  reason: string | null;
  variable: string;
  hosts_on: number;
}

interface Answer extends Record<Profiler["name"], Means | null> {
  profilers: Record<Profiler["name"] | "stacks", Switched>;
  host_count: number;
  mounts: Mount[];
}

const MOUNT_COLUMNS: Column<Mount>[] = [
  {
    title: "File system, whole node",
    kind: "wide",
    cell: (mount) => `${mount.name} (${mount.type ?? "unknown"})`,
  },
  numbers("Read", BYTES, (mount) => mount.read_bytes),
  numbers("Written", BYTES, (mount) => mount.write_bytes),
  minor(numbers("Reads", PLAIN, (mount) => mount.reads)),
  minor(numbers("Writes", PLAIN, (mount) => mount.writes)),
  minor(numbers("Metadata operations", PLAIN, (mount) => mount.metadata_ops)),
  minor(numbers("Errors", PLAIN, (mount) => mount.errors)),
];

function Profile({
  view,
  profiler,
  answer,
}: {
  view: Charted;
  profiler: Profiler;
  answer: Answer;
}): JSX.Element {
  const { name, title, lead, terms, quantities } = profiler;
  const { reason, hosts_on: hosts } = answer.profilers[name];
  const means = answer[name] ?? {};
  const mounts = name === "io" ? answer.mounts : [];
  const facts = Object.fromEntries(
    quantities.map(({ title, of, unit }) => [
      title,
      <Amount key={of} value={means[of]} unit={unit} />,
    ]),
  );
  return (
    <Section title={title} lead={lead} terms={terms}>
      {reason && <p class="notice">{sentence(reason)}</p>}
      <div class="means" role="group" aria-label="Means">
        <h3>
          Means over the whole job
          {hosts < answer.host_count && `, from ${hosts} of ${counted(answer.host_count, "node")}`}
        </h3>
        <Facts facts={facts} />
      </div>
      {mounts.length > 0 && (
        <LocalTable label="File systems" rows={mounts} columns={MOUNT_COLUMNS} />
      )}
      <Charts
        view={view}
        quantities={name === "io" ? [...quantities, ...MOUNT_QUANTITIES, ...IO_EXTRAS] : quantities}
        brief
      />
    </Section>
  );
}

function WhyOff({ state, reason, variable }: Switched): JSX.Element {
  if (state === "not_asked")
    return (
      <p>
        Submit with <code>{variable}</code>
      </p>
    );
  const words = state === "forbidden" ? "forbidden by the site" : state.replace("_", " ");
  return <p>{sentence(reason ? `${words}: ${reason}` : words)}</p>;
}

export function Profiling(view: View): JSX.Element {
  const asked = useApi<Answer>(jobUrl(view, "profile", { limit: 1 }));
  const hasCurves = PROFILERS.some(({ name }) => asked.data?.profilers[name].state === "on");
  const charted = { ...view, lines: useLines(view, "profile", hasCurves) };
  const sections = (answer: Answer) => {
    const offered = PROFILERS.filter(({ name }) => name !== "gpu" || view.job.gpus !== 0);
    const isOn = ({ name }: { name: keyof Answer["profilers"] }) =>
      answer.profilers[name].state === "on";
    const stacks = { name: "stacks", title: "Flame graph" } as const;
    const off = [...offered, stacks].filter((each) => !isOn(each));
    return (
      <>
        {offered.filter(isOn).map((profiler) => (
          <Profile key={profiler.name} view={charted} profiler={profiler} answer={answer} />
        ))}
        {isOn(stacks) && <Stacks {...view} />}
        {off.length > 0 && (
          <Section
            title="Not profiled"
            lead="A variable in the job's environment fills each of these sections. Join the names with commas, or use “all”."
          >
            <div class="offers">
              {off.map(({ name, title }) => (
                <div key={name}>
                  <h3>{title}</h3>
                  <WhyOff {...answer.profilers[name]} />
                </div>
              ))}
            </div>
          </Section>
        )}
      </>
    );
  };
  return (
    <Loaded asked={asked} what="the profiles">
      {sections}
    </Loaded>
  );
}

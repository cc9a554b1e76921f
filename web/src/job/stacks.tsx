// Where in its code a job spent time and energy.
import type { JSX } from "preact";
import { choose, useAddress } from "../address";
import { useApi } from "../api/client";
import type { Basis } from "../api/types";
import { JOULES, amount, counted, duration, ratio } from "../format";
import { minor, numbers } from "../parts/columns";
import { DoubtKey } from "../parts/doubt";
import { Duration } from "../parts/figure";
import { shares } from "../parts/ranking";
import { Empty, Loaded, Section } from "../parts/section";
import { Switch } from "../parts/selectors";
import { LocalTable } from "../parts/table";
import { Flame, folded } from "./flame";
import { jobUrl, type View } from "./view";

type Weights = Record<"cpu_s" | "energy_j" | "total_cpu_s" | "total_energy_j", number | null> & {
  name: string;
};

interface Answer extends Pick<Weights, "cpu_s" | "energy_j"> {
  hosts: number;
  samples: number;
  lost: number;
  complete: boolean;
  basis: Basis;
  problems: string[];
  functions: Weights[];
  frames: (Weights & { parent: number | null; depth: number })[];
}

const WEIGHTS = [
  { value: "", label: "CPU time" },
  { value: "energy", label: "Energy" },
];

function save(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function Profile({ id, answer }: { id: string; answer: Answer }): JSX.Element {
  const isEnergy = useAddress().weight === "energy" && answer.energy_j != null;
  const key = isEnergy ? "energy_j" : "cpu_s";
  const doubt = { modelled: answer.basis === "modelled" };
  const frames = answer.frames.map((frame) => ({ ...frame, weight: frame[`total_${key}`] ?? 0 }));
  const text = (weight: number) =>
    isEnergy ? (doubt.modelled ? "≈" : "") + amount(weight, JOULES) : duration(weight);
  const download = () =>
    save(
      `job-${id}-${isEnergy ? "energy" : "time"}.folded`,
      folded(
        frames,
        frames.map((frame) => frame[key] ?? 0),
      ),
    );
  return (
    <>
      <div class="tools">
        {answer.energy_j != null && (
          <Switch
            label="Weigh by"
            value={isEnergy ? "energy" : ""}
            options={WEIGHTS}
            pick={(weight) => choose({ weight }, true)}
          />
        )}
        <button onClick={download}>Export folded stacks</button>
        <span class="lead">
          {counted(answer.samples, "sample")} from {counted(answer.hosts, "node")}
          {answer.lost > 0 && `; ${answer.lost} were lost`}
          {!answer.complete && "; some of the run was not sampled"}
        </span>
      </div>
      <Flame frames={frames} total={answer[key] ?? 0} text={text} />
      <LocalTable<Weights>
        key={key}
        label="Functions"
        rows={answer.functions}
        order={{ sort: "Share", ascending: false }}
        columns={[
          {
            title: "Function",
            kind: "wide",
            by: (row) => row.name,
            cell: (row) => <code title={row.name}>{row.name}</code>,
          },
          {
            title: "Own CPU time",
            kind: "number minor",
            by: (row) => row.cpu_s,
            cell: (row) => <Duration seconds={row.cpu_s} />,
          },
          minor(
            numbers(
              "Own energy",
              JOULES,
              (row) => row.energy_j,
              () => doubt,
            ),
          ),
          shares("Share", (row) => ratio(row[key], answer[key])),
        ]}
      />
      <DoubtKey doubts={[doubt]} />
    </>
  );
}

export function Stacks(view: View): JSX.Element {
  const asked = useApi<Answer>(jobUrl(view, "stacks", { node: view.node }));
  const terms = {
    Width:
      "A function's part of the whole, with what it calls below it. The order from left to right is not that of time.",
    Energy:
      "The job's energy, shared among the stacks that were sampled while it was used. All of the GPUs' is under [GPU].",
  };
  return (
    <Section
      title="Flame graph"
      lead="Where in its code the job spent its time, from sampled call stacks."
      terms={terms}
    >
      <Loaded asked={asked} what="the stacks">
        {(answer) => (
          <>
            {answer.problems.length > 0 && (
              <ul class="notice">
                {answer.problems.map((problem) => (
                  <li key={problem}>{problem}</li>
                ))}
              </ul>
            )}
            {answer.frames.length ? (
              <Profile id={view.job.id} answer={answer} />
            ) : (
              !answer.problems.length && (
                <Empty>No stack has been sampled with this selection.</Empty>
              )
            )}
          </>
        )}
      </Loaded>
    </Section>
  );
}

import type { JSX } from "preact";
import type { UsageRow } from "../api/types";
import { useUsage, type Scope } from "../api/usage";
import { Chart } from "../charts/chart";
import { frameOf, splitLines, splitStack, useSplit, type Split } from "../charts/spans";
import { GRAMS_PER_HOUR, PERCENT, WATTS } from "../format";
import { CPU_USE, GPU_MEMORY_USE, GPU_USE, MEMORY_USE } from "../parts/columns";
import { Ranking } from "../parts/ranking";
import { Loaded, Section } from "../parts/section";
import { SUM_TERMS, Totals } from "../parts/totals";
import { finished } from "../period";

const RATES = [
  { title: "Power by partition", key: "power_w", unit: WATTS },
  { title: "Emissions by partition", key: "co2e_g_per_h", unit: GRAMS_PER_HOUR },
] as const;

const USES = [
  { title: "CPU use", key: "cpu_util_pct" },
  { title: "Memory use", key: "mem_used_pct" },
  { title: "GPU use", key: "gpu_util_pct" },
  { title: "GPU memory use", key: "gpu_mem_used_pct" },
] as const;

function Charts({ split, scope }: { split: Split; scope: Scope }): JSX.Element {
  const frame = frameOf(split.all, scope.period);
  return (
    <>
      <div class="charts">
        {RATES.map(({ title, key, unit }) => {
          const lines = splitStack(split, frame, { of: (row: UsageRow) => row[key], absent: 0 });
          return (
            <Chart key={key} title={title} plot={{ ...frame, lines, unit, stacked: "areas" }} />
          );
        })}
      </div>
      <div class="charts small">
        {USES.map(({ title, key }) => {
          const all = splitLines(split, frame, {
            of: (row) => row[key],
            absent: null,
            doubt: () => ({}),
          });
          const lines = all.filter((line) => line.values.some((value) => value != null));
          return (
            lines.length > 0 && (
              <Chart key={key} title={title} plot={{ ...frame, lines, unit: PERCENT, top: 100 }} />
            )
          );
        })}
      </div>
    </>
  );
}

export function Partitions({ scope }: { scope: Scope }): JSX.Element {
  const asked = useUsage(scope, { group: "partition", sort: "energy" });
  const overTime = useSplit({ ...scope, period: finished(scope.period) }, "partition", asked);
  const terms = {
    ...SUM_TERMS,
    "Power, emissions": `Means over each ${scope.period.span.word}, up to the last full quarter hour. Idle nodes belong to no partition here.`,
  };
  return (
    <Section
      title="Jobs by partition"
      lead="What jobs used, also those that only Slurm tells of."
      terms={terms}
    >
      <Totals asked={asked} empty="No job ran in this period." />
      {!!asked.data?.rows.length && (
        <Loaded asked={overTime} what="the charts">
          {(split) =>
            asked.data && (
              <>
                <Ranking
                  usage={asked.data}
                  subject="partition"
                  title="Partition"
                  coloured
                  more={[CPU_USE, MEMORY_USE, GPU_USE, GPU_MEMORY_USE]}
                />
                <Charts split={split} scope={scope} />
              </>
            )
          }
        </Loaded>
      )}
    </Section>
  );
}

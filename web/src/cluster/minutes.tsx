// The last hour's power by the minute, from the nodes' curves.
import type { JSX } from "preact";
import { apiUrl, useApi } from "../api/client";
import type { Grid } from "../api/types";
import type { Scope } from "../api/usage";
import { Chart } from "../charts/chart";
import type { Plot, Values } from "../charts/plot";
import { WATTS, moment } from "../format";
import { Loaded } from "../parts/section";
import { LATE_S } from "../period";

type Power = Grid & Record<"power_w" | "gpu_power_w", Values> & { reporting: number[] };

/** A minute that fewer nodes told of than another is marked. The very last are still being told. */
function plotOf(answer: Power, modelled: boolean): Plot {
  const { start_s, step_s, points, power_w: total, gpu_power_w: gpus, reporting } = answer;
  const count = Math.max(1, points - LATE_S / step_s);
  const edges = Array.from({ length: count + 1 }, (_, i) => start_s + i * step_s);
  const most = Math.max(1, ...reporting);
  const line = (label: string, colour: string, values: Values) => ({
    label,
    colour,
    values: values.slice(0, count),
    doubtAt: (i: number) => ({ modelled, coverage: (reporting[i] ?? 0) / most }),
  });
  const hosts = total.map((all, i) => (all == null ? null : Math.max(0, all - (gpus[i] ?? 0))));
  return {
    edges,
    timeAt: (i) => moment(start_s + i * step_s),
    lines: [
      line("Host", "series-1", hosts),
      line("GPU", "series-2", gpus),
      { ...line("Total", "text", total), hidden: true },
    ],
    unit: WATTS,
    stacked: "areas",
  };
}

export function Minutes({ scope, modelled }: { scope: Scope; modelled: boolean }): JSX.Element {
  const query = { cluster: scope.filter.cluster, from: scope.period.from };
  const asked = useApi<Power>(apiUrl("power", query));
  return (
    <Loaded asked={asked} what="the power">
      {(answer) => <Chart title="Power of all nodes" plot={plotOf(answer, modelled)} />}
    </Loaded>
  );
}

// A job's curves as plots: a line for each of a few nodes or GPUs, and a band for many.
import { both, useApi } from "../api/client";
import type { Band, Bands, Curve, Curves, Grid, Kind } from "../api/types";
import { MOST_LINES, nthColour, type Line, type Plot, type Values } from "../charts/plot";
import { byName, counted, moment, sum, type Maybe, type Unit } from "../format";
import { doubtOf, type Doubt } from "../parts/doubt";
import { jobUrl, type Charted, type View } from "./view";

const POINTS = 300;
const MEMBERS = { host: "node", network: "node", gpu: "GPU", mount: "mount" };
const MODELLED = "≈ modelled";
const OUTLIER_COLOURS = ["series-2", "series-4", "series-3"];

export interface Quantity {
  title: string;
  kind: Kind;
  /** The API's name. */
  of: string;
  unit: Unit;
  scale?: number;
  top?: number;
  /** Shows each span's highest value, not its mean. */
  peaks?: boolean;
  /** A dashed line, such as what was allocated. */
  limit?: (view: View) => [label: string, value: Maybe];
}

/** The profilers' curves come apart from the others. */
export function useLines(
  view: View,
  which: "network" | "profile",
  wanted: boolean,
): Charted["lines"] {
  const { node, gpu, zoom, hosts } = view;
  const query = { node, gpu, [which]: true, points: POINTS, from: zoom?.[0], to: zoom?.[1] };

  const areFew = hosts.length <= MOST_LINES;
  const bands = useApi<Bands>(wanted ? jobUrl(view, "bands", query) : undefined);
  const curves = useApi<Curves>(
    wanted && areFew ? jobUrl(view, "curves", query) : undefined,
    "curves",
  );
  return areFew ? both(bands, curves) : { ...bands, data: bands.data && [bands.data, undefined] };
}

function frameOf(
  { start_s, step_s, points }: Grid,
  { zoom }: View,
): Pick<Plot, "edges" | "timeAt" | "range"> {
  const edges = Array.from({ length: points + 1 }, (_, i) => start_s + i * step_s);
  return {
    edges,
    range: zoom,
    timeAt: (i) => moment(start_s + i * step_s, step_s % 60 !== 0 || start_s % 60 !== 0),
  };
}

function kindOf({ of, device }: Curve): Kind {
  if (/^[tr]x(_packets_per_s)?$/.test(of)) return "network";
  return !device ? "host" : device.startsWith("/") ? "mount" : "gpu";
}

/** A curve's gaps show as such, so only its basis needs a mark. */
function curveDoubt(
  { hosts }: Pick<View, "hosts">,
  { of, kind }: Pick<Quantity, "of" | "kind">,
): Doubt {
  return {
    modelled:
      of === "power" &&
      hosts.some((host) => doubtOf(host, kind === "gpu" ? "gpu" : "host").modelled),
  };
}

function memberLine(
  view: View,
  quantity: Quantity,
  curve: Band["outliers"][number],
  colour: string,
): Line {
  const label = [(view.hosts.length > 1 || !curve.device) && curve.host, curve.device]
    .filter(Boolean)
    .join(" ");
  const doubt = curveDoubt(
    { hosts: view.hosts.filter((host) => host.name === curve.host) },
    quantity,
  );
  return { label, colour, values: curve.values, doubtAt: () => doubt };
}

function bandLines(view: View, quantity: Quantity, band: Band): Line[] {
  const doubt = curveDoubt(view, quantity);
  const doubtAt = () => doubt;
  const all = `All ${counted(band.members, MEMBERS[band.kind])}`;
  return [
    { label: all, colour: "band-outer", values: band.max, lows: band.min, doubtAt },
    { label: "Middle 80%", colour: "band-inner", values: band.high, lows: band.low, doubtAt },
    { label: "Median", colour: "series-1", values: band.median, doubtAt },
    ...band.outliers.map((curve, i) =>
      memberLine(view, quantity, curve, OUTLIER_COLOURS[i] ?? "rest"),
    ),
  ];
}

function findBand(bands: Bands, kind: Kind, of: string): Band | undefined {
  return bands.bands.find((band) => band.kind === kind && band.of === of);
}

/** Undefined where nothing recorded it. */
export function quantityPlot(
  view: View,
  quantity: Quantity,
  bands: Bands,
  curves?: Curves,
): Plot | undefined {
  const { kind, of, unit, top, scale = 1 } = quantity;
  const band = findBand(bands, kind, of);
  const members = (curves?.curves ?? [])
    .filter((curve) => curve.of === of && kindOf(curve) === kind)
    .sort((a, b) => byName(a.host, b.host));
  const areFew = curves && members.length > 0 && members.length <= MOST_LINES;
  const lines = areFew
    ? members.map((curve, i) =>
        memberLine(
          view,
          quantity,
          { ...curve, values: quantity.peaks ? curve.peaks : curve.values },
          nthColour(i),
        ),
      )
    : band && bandLines(view, quantity, band);
  if (!lines) return undefined;
  const grid = areFew ? curves : bands;
  const scaled = (values: Values) => values.map((value) => (value == null ? null : value * scale));
  const shown: Line[] = lines.map((line) => ({
    ...line,
    values: scaled(line.values),
    lows: line.lows && scaled(line.lows),
  }));
  const [label = "", limit] = quantity.limit?.(view) ?? [];
  if (limit)
    shown.push({
      label,
      colour: "muted",
      dashed: true,
      values: Array<number>(grid.points).fill(limit),
    });
  const unnamed = !areFew && band && band.outlier_count > band.outliers.length;
  const remarks = [
    band?.node_wide && "whole node",
    curveDoubt(view, quantity).modelled && MODELLED,
    unnamed && `${band.outliers.length} of ${counted(band.outlier_count, "outlier")}`,
  ];
  return {
    ...frameOf(grid, view),
    lines: shown,
    unit,
    top,
    remark: remarks.filter(Boolean).join("; "),
  };
}

/** Hosts and GPUs on top of each other. Where some did not report, their sum is marked. */
export function powerPlot(view: View, bands: Bands, unit: Unit): Plot | undefined {
  const parts = (["host", "gpu"] as const).flatMap((kind) => {
    const band = findBand(bands, kind, "power");
    const due =
      kind === "gpu"
        ? view.hosts.flatMap((host) => host.gpus).length
        : view.node
          ? 1
          : (view.job.nodes ?? 0);
    const members = Math.max(band?.members ?? 0, due);
    return members ? [{ kind, band, members, ...curveDoubt(view, { of: "power", kind }) }] : [];
  });
  if (!parts.some((part) => part.band)) return undefined;
  const points = Array.from({ length: bands.points }, (_, i) => i);
  const line = (label: string, colour: string, of: typeof parts): Line => ({
    label,
    colour,
    values: points.map((i) => sum(of.map((part) => part.band?.sum[i]))),
    doubtAt: (i) => ({
      modelled: of.some((part) => part.modelled),
      coverage:
        (sum(of.map((part) => part.band?.reporting[i])) ?? 0) /
        (sum(of.map((part) => part.members)) ?? 1),
    }),
  });
  const lines = parts.map((part) =>
    part.kind === "gpu"
      ? line(view.gpu ?? "GPU", "series-2", [part])
      : line("Host", "series-1", [part]),
  );
  if (lines.length > 1) lines.push({ ...line("Total", "text", parts), hidden: true });
  const remark = parts.some((part) => part.modelled) ? MODELLED : undefined;
  return { ...frameOf(bands, view), lines, unit, stacked: "areas", remark };
}

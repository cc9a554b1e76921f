// Draws a plot with uPlot.
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { clock, joined, stepFor, type Unit } from "../format";
import { colour } from "../theme";
import { laidOut, middle, rangeOf, type Line, type Plot, type Range } from "./plot";

const FONT = "11px system-ui, sans-serif";
const LEAST_DRAG_PX = 6;
const LEAST_BAR_PX = 4; // narrower ones touch
const BAR_FILL = 0.78;
const AREA_ALPHA = "80";

export interface Canvas {
  show: (plot: Plot) => void;
  point: (time: number | null) => void;
  destroy: () => void;
}

export interface Events {
  point: (time: number | null) => void;
  zoom?: (range: Range) => void;
}

/** Plots with the same look can follow each other on one canvas. */
export function lookOf(plot: Plot): string {
  return JSON.stringify([
    plot.stacked,
    laidOut(plot).map((line) => [line.colour, line.dashed, !line.lows]),
  ]);
}

function timeLabels(
  _: uPlot,
  times: number[],
  _axis: number,
  _space: number,
  step: number,
): string[] {
  return times.map((time) => {
    if (!Number.isInteger(time)) return "";
    const when = new Date(time * 1000);
    const month = when.toLocaleString("en", { month: "short" });
    if (step >= 28 * 86400) return `${month} ${when.getFullYear()}`;
    const isDay = step >= 86400 || clock(time, true) === "00:00:00";
    return isDay ? `${when.getDate()} ${month}` : clock(time, step < 60);
  });
}

/** From 0 to `most` or beyond, round in the unit that is shown: for bytes that is no power of ten. */
function roundTicks(most: number, unit: Unit): number[] {
  const [size] = stepFor(unit, most);
  const rough = most / size / 5;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = size * decade * ([1, 2, 2.5, 5].find((each) => each * decade >= rough) ?? 10);
  return Array.from({ length: Math.ceil(most / step - 1e-9) + 1 }, (_, i) => i * step);
}

/** A box for each span, so that a stack covers just the time that it tells of. */
function boxes(chart: uPlot, plot: Plot, line: Line): uPlot.Series.Paths {
  const [fill, stroke] = [new Path2D(), new Path2D()];
  let joinsAt = -1;
  const x = (index: number) => Math.round(chart.valToPos(plot.edges[index] ?? 0, "x", true));
  const y = (value: number) => Math.round(chart.valToPos(value, "y", true));
  line.values.forEach((high, i) => {
    const low = line.lows?.[i];
    if (high == null || low == null) return;
    const width = x(i + 1) - x(i);
    const gap =
      plot.stacked === "bars" && width > LEAST_BAR_PX * uPlot.pxRatio
        ? Math.ceil(width * (1 - BAR_FILL))
        : 0;
    fill.rect(x(i) + Math.floor(gap / 2), y(high), width - gap, y(low) - y(high));
    if (plot.stacked !== "areas" || high === low) return;
    stroke[joinsAt === i ? "lineTo" : "moveTo"](x(i), y(high));
    stroke.lineTo(x(i + 1), y(high));
    joinsAt = i + 1;
  });
  return { fill, stroke };
}

/** Runs through the middles of the spans, as the lines on it do. */
function ribbon(chart: uPlot, plot: Plot, { values, lows = [] }: Line): uPlot.Series.Paths {
  const fill = new Path2D();
  for (let i = 1; i < values.length; i++) {
    const corners = [
      [i - 1, lows[i - 1]],
      [i - 1, values[i - 1]],
      [i, values[i]],
      [i, lows[i]],
    ] as const;
    if (corners.some(([, value]) => value == null)) continue;
    corners.forEach(([index, value], corner) =>
      fill[corner ? "lineTo" : "moveTo"](
        chart.valToPos(middle(plot.edges, index), "x", true),
        chart.valToPos(value ?? 0, "y", true),
      ),
    );
  }
  return { fill };
}

/** A value between two gaps has no line to lie on. */
function lonePoints(chart: uPlot, series: number): number[] {
  const values = Array.from(chart.data[series] ?? []);
  return values.flatMap((value, i) =>
    value != null && values[i - 1] == null && values[i + 1] == null ? [i] : [],
  );
}

export function createCanvas(element: HTMLElement, first: Plot, events: Events): Canvas {
  let plot = first;
  let lines = laidOut(plot);
  let ticks = [0, 1];
  const top = () => ticks.at(-1) ?? 1;
  const axis = { font: FONT, stroke: colour("muted"), ticks: { show: false } };
  const size = () => ({ width: element.clientWidth, height: element.clientHeight });

  const valueLabels = (): string[] => {
    const [unit, symbol] = stepFor(plot.unit, top());
    return ticks.map((tick) =>
      tick ? joined(String(Number((tick / unit).toPrecision(4))), symbol) : "0",
    );
  };
  const series = (line: Line, index: number): uPlot.Series => {
    const paint = colour(line.colour);
    if (line.lows) {
      const paths = (chart: uPlot) =>
        (plot.stacked ? boxes : ribbon)(chart, plot, lines[index] ?? line);
      const isArea = plot.stacked === "areas";
      return {
        fill: isArea ? paint + AREA_ALPHA : paint,
        stroke: paint,
        width: Number(isArea),
        paths,
        points: { show: false },
      };
    }
    const points = { show: false, filter: lonePoints, size: 5, fill: paint };
    return {
      stroke: paint,
      width: line.dashed ? 1 : 1.6,
      dash: line.dashed ? [5, 4] : undefined,
      points,
    };
  };
  const select = (chart: uPlot) => {
    const { left, width } = chart.select;
    chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    if (width >= LEAST_DRAG_PX)
      events.zoom?.([chart.posToVal(left, "x"), chart.posToVal(left + width, "x")]);
  };

  const chart = new uPlot(
    {
      ...size(),
      padding: [8, 23, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: !!events.zoom, y: false, setScale: false },
        bind: { dblclick: () => null },
      },
      scales: { x: { range: () => [...rangeOf(plot)] }, y: { range: () => [0, top()] } },
      axes: [
        { ...axis, size: 24, space: 70, grid: { show: false }, values: timeLabels },
        {
          ...axis,
          size: 62,
          grid: { stroke: colour("line"), width: 1 },
          splits: () => ticks,
          values: valueLabels,
        },
      ],
      series: [{}, ...lines.map(series)],
      hooks: { setSelect: [select] },
    },
    [[], ...lines.map(() => [])],
    element,
  );
  const follow = (event: PointerEvent) =>
    events.point(chart.posToVal(event.clientX - chart.over.getBoundingClientRect().left, "x"));
  chart.over.addEventListener("pointermove", follow);
  chart.over.addEventListener("pointerdown", follow);
  // A finger that lifts has not looked away.
  chart.over.addEventListener(
    "pointerleave",
    (event) => event.pointerType === "touch" || events.point(null),
  );
  const observer = new ResizeObserver(() => chart.setSize(size()));
  observer.observe(element);

  return {
    show(next) {
      plot = next;
      lines = laidOut(plot);
      const highs = lines.map((line) =>
        line.values.reduce<number>((a, b) => Math.max(a, b ?? 0), 0),
      );
      ticks = roundTicks(Math.max(plot.top ?? 0, ...highs) || 1, plot.unit);
      const times = plot.edges.slice(1).map((_, i) => middle(plot.edges, i));
      chart.setData([times, ...lines.map((line) => line.values.map((value) => value ?? null))]);
    },
    point(time) {
      if (chart.over.matches(":hover")) return;
      const [from, to] = rangeOf(plot);
      const isIn = time != null && time >= from && time <= to;
      chart.setCursor(
        isIn ? { left: chart.valToPos(time, "x"), top: 1 } : { left: -10, top: -10 },
        false,
      );
    },
    destroy() {
      observer.disconnect();
      chart.destroy();
    },
  };
}

// Draws a plot with uPlot.
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { clock, joined, stepFor } from "../format";
import { colour } from "../theme";
import { laidOut, middle, rangeOf, type Line, type Plot, type Range } from "./plot";

const FONT = "11px system-ui, sans-serif";
const LEAST_DRAG_PX = 6;
const BAR_FILL = 0.78;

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
    const when = new Date(time * 1000);
    const month = when.toLocaleString("en", { month: "short" });
    if (step >= 28 * 86400) return `${month} ${when.getFullYear()}`;
    const isDay = step >= 86400 || clock(time, true) === "00:00:00";
    return isDay ? `${when.getDate()} ${month}` : clock(time, step < 60);
  });
}

/** A box for each span, so that bands and stacks cover just the time that they tell of. */
function boxes(chart: uPlot, plot: Plot, line: Line): Path2D {
  const path = new Path2D();
  const x = (index: number) => Math.round(chart.valToPos(plot.edges[index] ?? 0, "x", true));
  const y = (value: number) => Math.round(chart.valToPos(value, "y", true));
  line.values.forEach((high, i) => {
    const low = line.lows?.[i];
    if (high == null || low == null) return;
    const width = x(i + 1) - x(i);
    const gap = plot.stacked === "bars" && width > 2 ? Math.ceil(width * (1 - BAR_FILL)) : 0;
    path.rect(x(i) + Math.floor(gap / 2), y(high), width - gap, y(low) - y(high));
  });
  return path;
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
  let top = 1;
  const axis = { font: FONT, stroke: colour("muted"), ticks: { show: false } };
  const size = () => ({ width: element.clientWidth, height: element.clientHeight });

  // Ticks are round in the unit that is shown, which for bytes and kWh is no power of ten.
  const valueTicks = (): number[] => {
    const [unit] = stepFor(plot.unit, top);
    const rough = top / unit / 4;
    const decade = 10 ** Math.floor(Math.log10(rough));
    const step = unit * decade * ([1, 2, 2.5, 5].find((each) => each * decade >= rough) ?? 10);
    return Array.from({ length: Math.floor(top / step + 1e-9) + 1 }, (_, i) => i * step);
  };
  const valueLabels = (_: uPlot, ticks: number[]): string[] => {
    const [unit, symbol] = stepFor(plot.unit, top);
    return ticks.map((tick) =>
      tick ? joined(String(Number((tick / unit).toPrecision(4))), symbol) : "0",
    );
  };
  const series = (line: Line, index: number): uPlot.Series => {
    const paint = colour(line.colour);
    if (line.lows) {
      const paths = (chart: uPlot) => ({ fill: boxes(chart, plot, lines[index] ?? line) });
      return { fill: paint, width: 0, paths, points: { show: false } };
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
      padding: [8, 14, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: !!events.zoom, y: false, setScale: false },
        bind: { dblclick: () => null },
      },
      scales: { x: { range: () => [...rangeOf(plot)] }, y: { range: () => [0, top * 1.04] } },
      axes: [
        { ...axis, size: 24, space: 70, grid: { show: false }, values: timeLabels },
        {
          ...axis,
          size: 62,
          grid: { stroke: colour("line"), width: 1 },
          splits: valueTicks,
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
      top = Math.max(plot.top ?? 0, ...highs) || 1;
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

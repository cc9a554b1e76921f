// A chart with its title and legend. All of a page share one cursor, and give their values at it.
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Amount, Swatch } from "../parts/figure";
import { shared } from "../shared";
import { theme } from "../theme";
import { createCanvas, lookOf, type Canvas } from "./canvas";
import { indexAt, middle, rangeOf, type Line, type Plot, type Range } from "./plot";

const cursor = shared<number | null>(null);

/** Where a key takes the cursor; undefined for other keys. */
function moved(plot: Plot, time: number | null, event: KeyboardEvent): number | null | undefined {
  const [from, to] = rangeOf(plot);
  const times = plot.edges
    .slice(1)
    .map((_, i) => middle(plot.edges, i))
    .filter((at) => at >= from && at <= to);
  const stride = event.shiftKey ? 10 : 1;
  const later = times.filter((at) => time == null || at > time);
  const earlier = times.filter((at) => time == null || at < time);
  const places: Partial<Record<string, number | null>> = {
    ArrowRight: later[stride - 1] ?? times.at(-1),
    ArrowLeft: earlier.at(-stride) ?? times[0],
    Home: times[0],
    End: times.at(-1),
    Escape: null,
  };
  return places[event.key];
}

function Reading({ plot, line, index }: { plot: Plot; line: Line; index: number }): JSX.Element {
  const doubt = line.doubtAt?.(index);
  return (
    <span class="reading">
      {line.lows?.[index] != null && (
        <>
          <Amount value={line.lows[index]} unit={plot.unit} doubt={doubt} />
          {" – "}
        </>
      )}
      <Amount value={line.values[index]} unit={plot.unit} doubt={doubt} />
    </span>
  );
}

interface Props {
  title: string;

  plot: Plot;
  /** Without a range: all of it. */
  zoom?: (range?: Range) => void;
}

export function Chart({ title, plot, zoom }: Props): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const latest = useRef(plot);
  const [focused, setFocused] = useState(false);
  const time = cursor.use();
  const look = theme.use() + lookOf(plot);
  const index = time == null ? -1 : indexAt(plot.edges, time);
  const drawn = useRef<Canvas>();
  latest.current = plot;

  useLayoutEffect(() => {
    if (!element.current) return;
    const made = createCanvas(element.current, latest.current, { point: cursor.set, zoom });
    drawn.current = made;
    return made.destroy;
  }, [look, zoom]);
  useLayoutEffect(() => drawn.current?.show(plot), [look, zoom, plot]);
  useEffect(() => drawn.current?.point(time), [look, plot, time]);

  const press = (event: KeyboardEvent) => {
    const next = event.altKey || event.ctrlKey ? undefined : moved(plot, time, event);
    if (next === undefined) return;
    event.preventDefault();
    cursor.set(next);
  };
  const leave = () => {
    setFocused(false);
    cursor.set(null);
  };
  return (
    <figure class="chart" aria-label={title}>
      <figcaption>
        <h3>{title}</h3>
        {plot.remark && <span class="remark">{plot.remark}</span>}
        <span class="when">{index >= 0 && plot.timeAt(index)}</span>
      </figcaption>
      <div
        class="canvas"
        ref={element}
        tabIndex={0}
        role="application"
        aria-label={`${title}: the left and right arrows move the cursor`}
        onKeyDown={press}
        onFocus={() => setFocused(true)}
        onBlur={leave}
        onDblClick={() => zoom?.()}
      />
      <ul class="legend" aria-live={focused ? "polite" : "off"}>
        {plot.lines.map((line, place) => (
          <li
            key={place}
            class={line.lows ? "range" : line.hidden && index < 0 ? "idle" : undefined}
          >
            {!line.hidden && (
              <Swatch
                colour={line.colour}
                kind={line.dashed ? "dashed" : line.lows || plot.stacked ? "" : "stroke"}
              />
            )}
            <span class="name" title={line.label}>
              {line.label}
            </span>
            {index >= 0 && <Reading plot={plot} line={line} index={index} />}
          </li>
        ))}
      </ul>
    </figure>
  );
}

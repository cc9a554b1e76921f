// A flame graph: callers above their callees, each as wide as its weight.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { share } from "../format";

const ROW_PX = 21;
const LEAST_WIDTH = 0.002;
const LEAST_NAMED_WIDTH = 0.02;
const TINTS = 4;

/** In depth-first order. */
export interface Frame {
  parent: number | null;
  depth: number;
  name: string;
  /** With its callees. */
  weight: number;
}

interface Box extends Frame {
  left: number;
  /** Its callers' names and its own, which stay the same when the job is read again. */
  path: string;
}

function place(frames: readonly Frame[]): Box[] {
  const boxes: Box[] = [];
  const filled = new Map<number | null, number>();
  for (const frame of frames) {
    const parent = boxes[frame.parent ?? -1];
    const left = filled.get(frame.parent) ?? parent?.left ?? 0;
    filled.set(frame.parent, left + frame.weight);
    boxes.push({ ...frame, left, path: parent ? `${parent.path};${frame.name}` : frame.name });
  }
  return boxes;
}

export function folded(frames: readonly Frame[], own: readonly number[]): string {
  return place(frames)
    .map((box, i) => [box.path, Math.round((own[i] ?? 0) * 1e6)] as const)
    .flatMap(([path, weight]) => (weight ? `${path} ${weight}\n` : []))
    .join("");
}

/** Names in brackets are not functions. */
function tint(name: string): string {
  const hash = [...name].reduce((all, letter) => (all * 31 + letter.charCodeAt(0)) % 9973, 0);
  return name.startsWith("[") ? "ours" : `tint-${hash % TINTS}`;
}

interface Props {
  frames: readonly Frame[];
  total: number;
  text: (weight: number) => string;
}

export function Flame({ frames, total, text }: Props): JSX.Element {
  const [chosen, setChosen] = useState<string>();
  const [pointed, setPointed] = useState<string>();
  const boxes = place(frames);
  const root = boxes.find((box) => box.path === chosen && box.weight > 0);
  const { left = 0, weight: width = total } = root ?? {};
  const describe = (box: Box) => `${box.name}: ${text(box.weight)}, ${share(box.weight / total)}`;
  const shown = boxes.flatMap((box) => {
    const from = Math.max(0, (box.left - left) / width);
    const part = Math.min(1, (box.left + box.weight - left) / width) - from;
    return part >= LEAST_WIDTH ? [{ box, from, part }] : [];
  });
  const rows = shown.reduce((most, { box }) => Math.max(most, box.depth + 1), 0);
  const told = boxes.find((box) => box.path === pointed);
  return (
    <>
      <div class="flame" role="group" aria-label="Flame graph">
        <div style={{ height: `${rows * ROW_PX}px` }}>
          {shown.map(({ box, from, part }) => (
            <button
              key={box.path}
              class={tint(box.name)}
              aria-label={describe(box)}
              aria-pressed={box === root}
              tabIndex={part >= LEAST_NAMED_WIDTH ? 0 : -1}
              style={{
                left: `${100 * from}%`,
                width: `${100 * part}%`,
                top: `${box.depth * ROW_PX}px`,
              }}
              onClick={() => setChosen(box === root ? undefined : box.path)}
              onPointerEnter={() => setPointed(box.path)}
              onFocus={() => setPointed(box.path)}
            >
              {part >= LEAST_NAMED_WIDTH && box.name}
            </button>
          ))}
        </div>
      </div>
      <p class="told">
        {told ? describe(told) : "Choose a box to fill the width with it, and again to go back."}
      </p>
    </>
  );
}

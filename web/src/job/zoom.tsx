// Zooming for those who have no mouse to drag with.
import type { JSX } from "preact";
import { unix } from "../format";
import { zoomTo, type View } from "./view";

export function ZoomButtons({ job, zoom }: View): JSX.Element {
  const start = unix(job.start ?? "");
  const end = start + (job.runtime_s ?? 0);
  const [from, to] = zoom ?? [start, end];
  const button = (label: string, text: string, factor: number, shift: number) => {
    const width = (to - from) * factor;
    const first = Math.max(start, Math.min(end - width, (from + to - width) / 2 + shift * width));
    const isIdle = !zoom && factor >= 1;
    const press = () => isIdle || zoomTo(width < end - start ? [first, first + width] : undefined);
    return (
      <button aria-label={label} title={label} aria-disabled={isIdle} onClick={press}>
        {text}
      </button>
    );
  };
  return (
    <div class="switch" role="group" aria-label="Zoom">
      {button("Earlier", "←", 1, -0.5)}
      {button("Zoom in", "+", 0.5, 0)}
      {button("Zoom out", "−", 2, 0)}
      {button("Later", "→", 1, 0.5)}
      {button("Whole job", "Whole job", Infinity, 0)}
    </div>
  );
}

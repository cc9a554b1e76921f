// Light or dark: the system's choice, until the reader makes their own.
import { shared } from "./shared";

type Theme = "light" | "dark";

const KEY = "jobwatt-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

export const theme = shared<Theme>("light");

function systems(): Theme {
  return system.matches ? "dark" : "light";
}

/** A browser may refuse storage; the choice then lasts as long as the page. */
function stored(act: (storage: Storage) => unknown): unknown {
  try {
    return act(localStorage);
  } catch {
    return null;
  }
}

function show(name: Theme): void {
  document.documentElement.dataset.theme = name;
  theme.set(name);
}

export function chooseTheme(name: Theme): void {
  stored((storage) => (name === systems() ? storage.removeItem(KEY) : storage.setItem(KEY, name)));
  show(name);
}

export function startTheme(): void {
  const follow = () => {
    const own = stored((storage) => storage.getItem(KEY));
    show(own === "light" || own === "dark" ? own : systems());
  };
  system.addEventListener("change", follow);
  follow();
}

/** What a variable of base.css is now, for the canvas. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

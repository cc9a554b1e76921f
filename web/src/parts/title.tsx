import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";

/** Names the page, and the browser's tab. */
export function Title({
  text,
  children,
}: {
  text: string;
  children?: ComponentChildren;
}): JSX.Element {
  useEffect(() => {
    document.title = `${text} · jobwatt`;
  }, [text]);
  return <h1>{children ?? text}</h1>;
}

import type { ComponentChildren, JSX } from "preact";
import { go, href, type Address } from "../address";

interface Props {
  to: Address;
  current?: boolean;
  class?: string;
  children: ComponentChildren;
}

/** A real link, which a plain click follows without loading the page anew. */
export function Link({ to, current, ...rest }: Props): JSX.Element {
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  };
  return <a href={href(to)} onClick={follow} aria-current={current && "page"} {...rest} />;
}

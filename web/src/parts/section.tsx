// A page's sections, and what they say while loading, when empty and on errors.
import type { ComponentChildren, JSX } from "preact";
import { useId, useState } from "preact/hooks";
import type { Asked, Refusal } from "../api/client";
import { clock, sentence } from "../format";

interface SectionProps {
  title: string;
  /** One line, always shown. */
  lead: ComponentChildren;
  /** What each metric means, shown on request. */
  terms?: Record<string, string>;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Terms({ terms }: { terms: Record<string, string> }): JSX.Element {
  return (
    <dl class="terms">
      {Object.entries(terms).map(([term, meaning]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{meaning}</dd>
        </div>
      ))}
    </dl>
  );
}

interface ExplainProps {
  what: string;
  open: boolean;
  toggle: (open: boolean) => void;
}

export function Explain({ what, open, toggle }: ExplainProps): JSX.Element {
  return (
    <button
      class="explain"
      aria-label={`Explain: ${what}`}
      title="Explain"
      aria-expanded={open}
      onClick={() => toggle(!open)}
    >
      ?
    </button>
  );
}

export function Section({ title, lead, terms, tools, children }: SectionProps): JSX.Element {
  const id = useId();
  const [open, toggle] = useState(false);
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <div class="heading">
          <h2 id={id}>{title}</h2>
          {terms && <Explain what={title} open={open} toggle={toggle} />}
          <p class="lead">{lead}</p>
        </div>
        {tools && <div class="tools">{tools}</div>}
      </header>
      {open && terms && <Terms terms={terms} />}
      {children}
    </section>
  );
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

export function Notice({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <div class="notice" role="alert">
      {children}
    </div>
  );
}

function Failure({ error, asked }: { error: Refusal; asked: Asked<unknown> }): JSX.Element {
  if (error.status === 401)
    return (
      <Notice>
        <span>You are no longer signed in.</span>
        <button onClick={() => location.reload()}>Sign in again</button>
      </Notice>
    );
  return (
    <Notice>
      <span>
        {sentence(error.message)}
        {!!asked.data && asked.at && ` These figures are from ${clock(asked.at, true)}.`}
      </span>
      {(error.status < 400 || error.status >= 500) && (
        <button onClick={asked.retry}>Try again</button>
      )}
    </Notice>
  );
}

interface LoadedProps<T> {
  asked: Asked<T>;
  what: string;
  children: (data: T) => ComponentChildren;
}

/** An earlier selection's figures are dimmed until the new ones come. */
export function Loaded<T>({ asked, what, children }: LoadedProps<T>): JSX.Element {
  const { data, error, loading } = asked;
  return (
    <div class="loaded" aria-busy={loading && !error}>
      {error && <Failure error={error} asked={asked} />}
      {data && !(error && loading)
        ? children(data)
        : !error && (
            <p class="loading" role="status">
              Loading {what}…
            </p>
          )}
    </div>
  );
}

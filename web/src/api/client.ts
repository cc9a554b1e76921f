// Asks the server, and asks again at each refresh.
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

export type Query = Record<string, string | number | boolean | readonly string[] | undefined>;

export class Refusal extends Error {
  /** The status is 0 where no answer came. */
  constructor(
    readonly status: number,
    cause: string,
  ) {
    super(cause);
  }
}

export interface Asked<T> {
  /** While `loading`, the answer to the question before. */
  data?: T;
  /** With data: a refresh failed, and the data is that of `at`. */
  error?: Refusal;
  at?: number;
  loading: boolean;
  retry: () => void;
}

/** Rises at each refresh. */
export const Tick = createContext(0);

const PATIENCE_MS = 60_000;
const MOST_REMEMBERED = 40;
const remembered = new Map<string, { data: unknown; at: number }>();

export function apiUrl(path: string, query: Query = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query))
    for (const each of [value ?? []].flat()) if (each !== false) search.append(name, String(each));
  return `api/v1/${path}${String(search) && `?${String(search)}`}`;
}

export async function ask<T>(url: string, options: RequestInit = {}): Promise<T> {
  // A proxy whose session has ended redirects to the identity provider, where fetch cannot follow.
  const response = await fetch(url, { redirect: "manual", ...options }).catch(() => {
    throw new Refusal(0, "The server does not answer.");
  });
  if (response.type === "opaqueredirect") throw new Refusal(401, "The session has ended.");
  const body = (await response.json().catch(() => null)) as { error?: string } | null;
  if (response.ok && body) return body as T;
  throw new Refusal(response.status, body?.error ?? `Unexpected answer (HTTP ${response.status}).`);
}

type Page = Record<string, unknown> & { next?: string | null };

/** Joins the pages of one list, since a sum over some of them would be silently wrong. */
async function askWhole(url: string, list: string | undefined, signal: AbortSignal): Promise<Page> {
  const whole = await ask<Page>(url, { signal });
  while (list && whole.next) {
    const cursor = `${url.includes("?") ? "&" : "?"}cursor=${encodeURIComponent(whole.next)}`;
    const page = await ask<Page>(url + cursor, { signal });
    whole[list] = [whole[list], page[list]].flat();
    whole.next = page.next;
  }
  return whole;
}

function remember(url: string, data: unknown): void {
  remembered.delete(url);
  remembered.set(url, { data, at: Date.now() / 1000 });
  for (const old of [...remembered.keys()].slice(0, -MOST_REMEMBERED)) remembered.delete(old);
}

interface Outcome {
  url?: string;
  tick?: number;
  data?: unknown;
  at?: number;
  error?: Refusal;
}

/** With no URL it waits. An earlier answer to the same URL shows at once, until the new one comes. */
export function useApi<T>(url: string | undefined, list?: string): Asked<T> {
  const tick = useContext(Tick);
  const [outcome, setOutcome] = useState<Outcome>({});
  const [round, setRound] = useState({ tick, tries: 0, busy: true });
  // A refresh waits for the answer in flight, or a slow server would never be heard.
  if (!round.busy && round.tick !== tick) setRound({ ...round, tick, busy: true });

  useEffect(() => {
    if (!url) return;
    const request = new AbortController();
    const timer = setTimeout(() => request.abort(), PATIENCE_MS);
    let isWanted = true;
    const settle = (next: (last: Outcome) => Outcome) => {
      clearTimeout(timer);
      if (!isWanted) return;
      setOutcome(next);
      setRound((last) => ({ ...last, busy: false }));
    };
    askWhole(url, list, request.signal).then(
      (data) => {
        remember(url, data);
        settle(() => ({ url, ...remembered.get(url) }));
      },
      (error: Refusal) => {
        const isPassing = error.status === 0 || error.status >= 500;
        if (!isPassing) remembered.delete(url);
        settle((last) => ({ ...(isPassing && last.url === url ? last : {}), url, error }));
      },
    );
    return () => {
      isWanted = false;
      request.abort();
    };
  }, [url, list, round.tick, round.tries]);

  const known: Outcome | undefined = outcome.url === url ? outcome : remembered.get(url ?? "");
  return {
    data: (known ?? outcome).data as T | undefined,
    error: known?.error,
    at: known?.at,
    loading: !url || !known,
    retry: () => setRound((last) => ({ ...last, tries: last.tries + 1, busy: true })),
  };
}

/** For what is drawn from two answers. */
export function both<A, B>(first: Asked<A>, second: Asked<B>): Asked<[A, B]> {
  return {
    data: first.data && second.data ? [first.data, second.data] : undefined,
    error: first.error ?? second.error,
    at: first.at,
    loading: first.loading || second.loading,
    retry: () => {
      first.retry();
      second.retry();
    },
  };
}

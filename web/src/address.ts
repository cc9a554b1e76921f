// The query string is the pages' only state, so that every view can be shared as a link.
import { shared } from "./shared";

export type Address = Readonly<Partial<Record<string, string>>>;

const search = shared(location.search);

addEventListener("popstate", () => search.set(location.search));

function read(): Address {
  return Object.fromEntries([...new URLSearchParams(location.search)].filter(([, value]) => value));
}

export function useAddress(): Address {
  search.use();
  return read();
}

export function href(address: Address): string {
  const pairs = Object.entries(address).filter((pair): pair is [string, string] => !!pair[1]);
  const query = new URLSearchParams(pairs).toString().replaceAll("%40", "@");
  return query ? `?${query}` : "./";
}

/** Another page, with the choices that hold on all pages. */
export function elsewhere(place: Address): Address {
  const { account, provider, period, from, to, refresh } = read();
  return { page: place.page, id: place.id, account, provider, period, from, to, refresh, ...place };
}

export function go(address: Address, replace = false): void {
  const before = read();
  history[replace ? "replaceState" : "pushState"](null, "", href(address));
  search.set(location.search);
  if (before.page !== address.page || before.id !== address.id) scrollTo(0, 0);
}

/** Any other choice makes another list, so it leads back to the list's first page. */
export function choose(changes: Address, replace = false): void {
  go({ ...read(), cursor: undefined, ...changes }, replace);
}

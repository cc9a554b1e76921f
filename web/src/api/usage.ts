// Questions to /usage, and its rows as the charts want them.
import { utcOffsetMinutes, type Period } from "../period";
import { apiUrl, useApi, type Asked, type Query } from "./client";
import type { Usage } from "./types";

export const MOST_ROWS = 5000;

export type Subject = "cluster" | "user" | "account" | "partition";

/** What the selectors have chosen. */
export interface Scope {
  period: Period;
  filter: Query;
}

export function scopeQuery({ period, filter }: Scope): Query {
  return { ...filter, from: period.from, to: period.to };
}

export function inSpans(scope: Scope, subject?: Subject): Query {
  const group = [...(subject ? [subject] : []), scope.period.span.name];
  return { group, utc_offset: utcOffsetMinutes() };
}

/** With no query it waits. */
export function useUsage(scope: Scope, query: Query | undefined): Asked<Usage> {
  const all = { ...scopeQuery(scope), ...query, limit: MOST_ROWS };
  return useApi<Usage>(query && apiUrl("usage", all), "rows");
}

/** For an admin's selectors: those that had jobs in the period. */
export function useNames(subject: Subject, period: Period | string, wanted = true): string[] {
  const isAsked = wanted && typeof period !== "string";
  const query = isAsked && {
    ...scopeQuery({ period, filter: {} }),
    group: subject,
    limit: MOST_ROWS,
  };
  const asked = useApi<Usage>(query ? apiUrl("usage", query) : undefined, "rows");
  return asked.data?.rows.flatMap((row) => row[subject] ?? []) ?? [];
}

// What each section of a job's page is given.
import { choose, type Address } from "../address";
import { apiUrl, type Asked, type Query } from "../api/client";
import type { Bands, Curves, Host, JobDetail } from "../api/types";
import type { Range } from "../charts/plot";

const LEAST_ZOOM_S = 10;

export interface View {
  job: JobDetail;
  /** Those that the selectors leave, each with just the chosen GPUs. */
  hosts: Host[];
  node?: string;
  gpu?: string;
  zoom?: Range;
}

export interface Charted extends View {
  /** A job on many nodes has bands only. */
  lines: Asked<[Bands, Curves | undefined]>;
}

export function readView(job: JobDetail, { node, gpu, zoom }: Address): View {
  const [from = NaN, to = NaN] = zoom?.split("-").map(Number) ?? [];
  const hosts = job.hosts
    .filter((host) => !node || host.name === node)
    .map((host) => ({ ...host, gpus: host.gpus.filter((each) => !gpu || each.name === gpu) }));
  return { job, hosts, node, gpu, zoom: from < to ? [from, to] : undefined };
}

export function jobUrl({ job }: View, route: string, query: Query = {}): string {
  return apiUrl(`jobs/${encodeURIComponent(job.id)}/${route}`, { attempt: job.attempt, ...query });
}

/** Without a range: the whole job. */
export function zoomTo(range?: Range): void {
  const from = Math.floor(range?.[0] ?? 0);
  choose({ zoom: range && `${from}-${Math.max(from + LEAST_ZOOM_S, Math.ceil(range[1]))}` });
}

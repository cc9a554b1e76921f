import type { JSX } from "preact";
import { elsewhere } from "../address";
import type { Job } from "../api/types";
import { Link } from "./link";

/** The attempt tells apart jobs that have the same id. */
export function JobLink({ job }: { job: Pick<Job, "id" | "attempt" | "name"> }): JSX.Element {
  return (
    <Link class="job" to={elsewhere({ page: "job", id: job.id, attempt: String(job.attempt) })}>
      <span class="id">{job.id}</span> <bdi title={job.name ?? ""}>{job.name}</bdi>
    </Link>
  );
}

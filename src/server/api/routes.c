#include "server/api/routes.h"

#include "ledger/message.h"

#define PEOPLE (ROLE_USER | ROLE_ADMIN)
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define FILTERS "cluster account partition user mine from to provider all_providers limit cursor"
#define CURVES "cluster from to step points"
#define CEEMS(path, handler, summary, parameters)                                               \
    {"GET", API_PREFIX path, ROUTE_CEEMS, PEOPLE, handler, summary, parameters, "Ceems"},       \
    {                                                                                           \
        "GET", API_PREFIX path "/admin", ROUTE_CEEMS, ROLE_ADMIN, handler, summary ", for all", \
            parameters " user", "Ceems"                                                         \
    }

const struct route routes[] = {
    {"GET", "/health", ROUTE_OPEN, 0, handle_health, "Whether the server is up", "", "Health"},
    {"GET", API_PREFIX "/openapi.json", ROUTE_OPEN, 0, handle_openapi, "This description", ""},
    {"GET", "/metrics", ROUTE_OURS, ROLE_ADMIN | ROLE_MONITOR, handle_metrics,
     "The server's own metrics, for Prometheus", ""},
    {"POST", LEDGER_INGEST_PATH, ROUTE_INGEST, ROLE_AGENT, NULL, "Take an agent's message", "",
     "Done", MIB},
    {"GET", API_PREFIX "/me", ROUTE_OURS, PEOPLE, handle_me, "The caller and their accounts", "",
     "Me"},
    {"POST", API_PREFIX "/sign-in-links", ROUTE_OURS, PEOPLE, handle_sign_in_link,
     "Make the secret of a link that signs the caller in once", "valid", "Link", KIB},
    {"POST", API_PREFIX "/sign-in", ROUTE_OURS, 0, handle_sign_in,
     "Spend a link's secret for a session's cookie", "", "SignedIn", KIB},
    {"POST", API_PREFIX "/sign-out", ROUTE_OURS, 0, handle_sign_out, "End the cookie's session", "",
     "SignedOut", KIB},
    {"GET", API_PREFIX "/providers", ROUTE_OURS, PEOPLE, handle_providers,
     "The providers of emission factors", "", "Providers"},
    {"GET", API_PREFIX "/rates", ROUTE_OURS, PEOPLE | ROLE_AGENT, handle_rates,
     "The PUE, carbon intensity and price of this quarter hour", "", "Rates"},
    {"GET", API_PREFIX "/jobs", ROUTE_OURS, PEOPLE, handle_jobs, "Attempts that ran in a period",
     FILTERS " job state name search running sort order hosts recent", "Jobs"},
    {"GET", API_PREFIX "/jobs.csv", ROUTE_OURS, PEOPLE, handle_jobs_csv, "All of that list, as CSV",
     "cluster account partition user mine from to provider all_providers job state name search "
     "running sort order"},
    {"GET", API_PREFIX "/jobs/{id}/bands", ROUTE_OURS, PEOPLE, handle_job_bands,
     "A job's curves as quantiles over its hosts and GPUs, with the outliers",
     CURVES " attempt node gpu network profile outliers", "Bands"},
    {"GET", API_PREFIX "/jobs/{id}/network", ROUTE_OURS, PEOPLE, handle_job_network,
     "What a job's nodes sent and received while it ran", "cluster attempt node", "Network"},
    {"GET", API_PREFIX "/jobs/{id}/stacks", ROUTE_OURS, PEOPLE, handle_job_stacks,
     "A job's sampled call stacks, with their CPU time and energy", "cluster attempt node frames",
     "Stacks"},
    {"GET", API_PREFIX "/jobs/{id}/profile", ROUTE_OURS, PEOPLE, handle_job_profile,
     "What the profilers found of a job, and why any is off", "cluster attempt node limit cursor",
     "Profile"},
    {"GET", API_PREFIX "/jobs/{id}/curves", ROUTE_OURS, PEOPLE, handle_job_curves,
     "A job's curves, paged by host", CURVES " attempt node gpu network profile limit cursor",
     "Curves"},
    {"GET", API_PREFIX "/jobs/{id}", ROUTE_OURS, PEOPLE, handle_job,
     "A job's latest attempt, by node, GPU and step", "cluster attempt provider all_providers",
     "Job"},
    {"GET", API_PREFIX "/usage", ROUTE_OURS, PEOPLE, handle_usage, "Sums over a period, in groups",
     FILTERS " group utc_offset sort", "Usage"},
    {"GET", API_PREFIX "/books", ROUTE_OURS, ROLE_ADMIN, handle_books,
     "The nodes' meters over time, as jobs, idle and system",
     "cluster from to provider all_providers limit cursor group utc_offset", "Usage"},
    {"GET", API_PREFIX "/power", ROUTE_OURS, ROLE_ADMIN, handle_power,
     "The nodes' power together, by the minute", "cluster from to", "Power"},
    {"GET", API_PREFIX "/waste", ROUTE_OURS, PEOPLE, handle_waste,
     "What advice has at stake in a period, ranked, and the worst jobs",
     "cluster account partition user mine from to provider limit cursor group kind worst", "Waste"},
    {"GET", API_PREFIX "/forecast", ROUTE_OURS, PEOPLE, handle_forecast,
     "Carbon intensities for the days to come", "provider", "Forecast"},
    {"POST", API_PREFIX "/runs", ROUTE_OURS, PEOPLE, handle_upload,
     "Keep a run's JSON report as the caller's, marked self-reported", "", "Done", 4 * MIB},
    {"PUT", API_PREFIX "/members", ROUTE_OURS, ROLE_ADMIN, handle_members,
     "Replace a cluster's membership, where Slurm does not tell it", "cluster", "Done", 4 * MIB},
    {"GET", API_PREFIX "/nodes", ROUTE_OURS, ROLE_ADMIN, handle_nodes,
     "The nodes, their agents and their sensors", "cluster node trouble limit cursor", "Nodes"},
    {"GET", API_PREFIX "/nodes/{id}/curves", ROUTE_OURS, ROLE_ADMIN, handle_node_curves,
     "A node's curves", CURVES, "Curves"},
    {"GET", API_PREFIX "/audit", ROUTE_OURS, ROLE_ADMIN, handle_audit,
     "Each node's meter against jobs, idle and system", "cluster node from to limit cursor",
     "Audit"},
    {"GET", API_PREFIX "/status", ROUTE_OURS, ROLE_ADMIN | ROLE_MONITOR, handle_status,
     "How the background tasks fare", "", "Status"},
    CEEMS("/units", ceems_units, "CEEMS: jobs", "cluster_id uuid project running from to field"),
    CEEMS("/usage/current", ceems_usage, "CEEMS: usage in a period",
          "cluster_id project from to field"),
    CEEMS("/usage/global", ceems_usage, "CEEMS: all usage", "cluster_id project field"),
    CEEMS("/users", ceems_users, "CEEMS: users and their projects", "cluster_id role"),
    CEEMS("/projects", ceems_projects, "CEEMS: projects and their users", "cluster_id project"),
    {"GET", API_PREFIX "/units/verify", ROUTE_CEEMS, PEOPLE, ceems_verify,
     "CEEMS: whether the caller may see these jobs", "cluster_id uuid", "Ceems"},
    {"GET", API_PREFIX "/clusters/admin", ROUTE_CEEMS, ROLE_ADMIN, ceems_clusters,
     "CEEMS: clusters", "", "Ceems"},
    {0},
};

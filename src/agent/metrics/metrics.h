/* The books as they were at the last tick, for Prometheus. See docs/reference/agent.md. */
#pragma once

#include "agent/books/books.h"
#include "agent/metrics/page.h"

void metrics_of_node(struct page *page, const struct books *books, uint64_t unsent);
void metrics_of_jobs(struct page *page, const struct books *books);
void metrics_for_ceems(struct page *page, const struct books *books);

/* In microjoules; unknown where it has no basis. */
static inline uint64_t metrics_energy(struct energy energy)
{
    return energy.basis ? energy.uj : LEDGER_UNKNOWN;
}

/* In milliwatts. */
static inline uint64_t metrics_power(struct energy energy, uint64_t span_ns)
{
    return energy.basis && span_ns ? (uint64_t)((double)energy.uj * 1e6 / (double)span_ns + 0.5)
                                   : LEDGER_UNKNOWN;
}

/* What it showed at the last tick. */
static inline uint64_t metrics_tap(const struct tap *tap)
{
    return tap && tap->before.valid ? tap->before.raw : LEDGER_UNKNOWN;
}

/* The JSON form of the records, and its limits. */
#pragma once

#include <stdio.h>

#include "ledger/records.h"
#include "ledger/schema.h"

#define LEDGER_INGEST_PATH "/api/v1/ingest"
#define LEDGER_JSON_TYPE "application/json"
/* The body is then a MUNGE credential whose payload is the message, so that it signs all of it. */
#define LEDGER_MUNGE_TYPE "application/x-munge"

/* A MUNGE credential of this much, in base 64, stays below munged's limit of 1 MiB. */
#define LEDGER_MAX_BYTES (512U << 10)

#define LEDGER_MAX_JOBS 4096
#define LEDGER_MAX_QUARTERS 1024 /* of the node, or of one job */
#define LEDGER_MAX_STEPS 4096    /* of one job in one quarter */
#define LEDGER_MAX_DEVICES 256   /* GPUs or NICs in one quarter; sensors */
#define LEDGER_MAX_CURVES 4096   /* of the node, or of one job */
#define LEDGER_MAX_VALUES 4096   /* of one curve */

extern const struct schema ledger_usage_schema, ledger_gpu_schema, ledger_step_schema,
    ledger_job_quarter_schema, ledger_job_schema, ledger_books_schema, ledger_message_schema,
    ledger_profiling_schema;

/*
 * Writes one line; or, where that would break a limit, several, each a whole message with some of
 * the records. Fails only for want of memory.
 */
int ledger_write(const struct ledger_message *message, FILE *out);

/*
 * -E2BIG past LEDGER_MAX_BYTES, -EPROTONOSUPPORT for another version, and -EINVAL for anything else
 * that is wrong; the error then names the place. Clear the message after success.
 */
int ledger_read(const char *text, size_t length, struct ledger_message *message, struct error *err);
void ledger_clear(struct ledger_message *message);

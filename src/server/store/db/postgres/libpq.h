/* libpq's functions, once it is loaded. */
#pragma once

#include <libpq-fe.h>

#include "base/library.h"

#ifndef LIBPQ_HAS_PIPELINING
int PQenterPipelineMode(PGconn *conn);
int PQexitPipelineMode(PGconn *conn);
int PQpipelineSync(PGconn *conn);
#endif

// clang-format off
#define LIBPQ_CALLS(X)                                                                            \
    X(PQconninfoParse) X(PQconninfoFree) X(PQconnectdbParams) X(PQfinish) X(PQstatus)             \
    X(PQerrorMessage) X(PQsetNoticeProcessor) X(PQtransactionStatus) X(PQexec) X(PQsendPrepare)   \
    X(PQsendQueryPrepared) X(PQsendQueryParams) X(PQgetResult) X(PQresultStatus)                  \
    X(PQresultErrorField) X(PQclear) X(PQntuples) X(PQnfields) X(PQftype) X(PQgetisnull)          \
    X(PQgetvalue) X(PQgetlength) X(PQputCopyData) X(PQputCopyEnd)                                 \
    X(PQenterPipelineMode) X(PQexitPipelineMode) X(PQpipelineSync)
// clang-format on
#define LIBPQ_OPTIONAL_CALLS 3 /* the last, which came with release 14 */

extern struct libpq {
    LIBPQ_CALLS(LIBRARY_POINTER)
} pq;

/* Any thread may call it, any number of times. */
int libpq_load(struct error *err);

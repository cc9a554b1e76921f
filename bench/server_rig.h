/* A jobwatt-server on loopback and one core, and what is measured of it. */
#pragma once

#include <curl/curl.h>
#include <json-c/json.h>
#include <sqlite3.h>

#include "harness.h"

struct server {
    pid_t pid;
    char folder[64], url[64];
    struct curl_slist *as_agent, *as_admin;
};

void server_start(struct server *server, const struct bench *bench, const char *folder);
void server_stop(struct server *server);

/* With an admin's token. The caller releases the answer; NULL if it was a 404. */
json_object *server_get(const struct server *server, const char *format, ...) PRINTF_LIKE(2, 3);

/* A number from a file of the process, such as "VmHWM:" in "status". */
double server_figure(const struct server *server, const char *file, const char *label);

CURL *new_request(const char *url, const struct curl_slist *headers);

/* What the keys lead to, with dots between; NULL if that is null or absent. */
json_object *json_at(json_object *object, const char *path);

/* Is stopped when the benchmark ends, however it does. */
pid_t start_daemon(const char *const *argv);
void stop_daemon(pid_t pid);

struct timings {
    double *ms;
    size_t count;
};

void timings_add(struct timings *timings, int64_t since_ns);
double timings_percentile(struct timings *timings, size_t percent);

double own_cpu_us(void); /* of this thread */

sqlite3 *sql_open(const char *path);
void sql_run(sqlite3 *db, const char *format, ...) PRINTF_LIKE(2, 3);
sqlite3_stmt *sql_prepare(sqlite3 *db, const char *sql);
/* Runs it to the end, and gives the first value of its last row. */
double sql_step(sqlite3_stmt *statement);
double sql_number(sqlite3 *db, const char *sql);

/* Ends the benchmark if rc is negative. */
void must(int rc, const struct error *err);

#include "server_rig.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/listen.h"
#include "base/text.h"
#include "server/store/bytes.h"

#define START_TRIES 1200
#define START_PAUSE_US 50000

static pid_t daemons[4];

void must(int rc, const struct error *err)
{
    if (rc < 0)
        give_up("%s", err->text);
}

static void kill_daemons(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(daemons); i++) {
        if (daemons[i])
            kill(daemons[i], SIGKILL);
    }
}

static void replace_daemon(pid_t old, pid_t new)
{
    size_t i = 0;
    while (i + 1 < ARRAY_LENGTH(daemons) && daemons[i] != old)
        i++;
    daemons[i] = new;
}

pid_t start_daemon(const char *const *argv)
{
    static bool is_arranged;
    is_arranged = is_arranged || atexit(kill_daemons) == 0;
    pid_t pid = start_program(argv);
    replace_daemon(0, pid);
    return pid;
}

void stop_daemon(pid_t pid)
{
    replace_daemon(pid, 0);
    kill(pid, SIGTERM);
    finish_program(pid);
}

static size_t take_bytes(char *data, size_t size, size_t count, void *self)
{
    if (self)
        bytes_put(self, data, size * count);
    return size * count;
}

CURL *new_request(const char *url, const struct curl_slist *headers)
{
    CURL *handle = curl_easy_init();
    if (!handle)
        give_up("out of memory");
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, 10L);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, 30L);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, NULL);
    return handle;
}

static long fetch(const struct server *server, const char *path, struct bytes *answer)
{
    char url[1024];
    long status = 0;
    snprintf(url, sizeof url, "%s%s", server->url, path);
    CURL *handle = new_request(url, server->as_admin);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, answer);
    if (curl_easy_perform(handle) == CURLE_OK)
        curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(handle);
    return status;
}

json_object *server_get(const struct server *server, const char *format, ...)
{
    char path[512] = "/api/v1/";
    struct bytes text = {0};
    va_list args;
    va_start(args, format);
    vsnprintf(strchr(path, '\0'), sizeof path - strlen(path), format, args);
    va_end(args);
    long status = fetch(server, path, &text);
    bytes_put_text(&text, "");
    if (status != 200 && status != 404)
        give_up("%s got %ld: %s", path, status, (const char *)text.data);
    json_object *answer = status == 200 ? json_tokener_parse((const char *)text.data) : NULL;
    bytes_clear(&text);
    return answer;
}

json_object *json_at(json_object *object, const char *path)
{
    char keys[128], *rest;
    TEXT_COPY(keys, path);
    for (char *key = strtok_r(keys, ".", &rest); key; key = strtok_r(NULL, ".", &rest))
        object = json_object_is_type(object, json_type_array)
                     ? json_object_array_get_idx(object, strtoul(key, NULL, 10))
                     : json_object_object_get(object, key);
    return object;
}

static struct curl_slist *headers_of(const char *folder, const char *role)
{
    char path[PATH_MAX], line[256] = "Authorization: Bearer ";
    snprintf(path, sizeof path, "%s/%s.token", folder, role);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(strchr(line, '\0'), 128, file))
        give_up("cannot read %s", path);
    fclose(file);
    return curl_slist_append(curl_slist_append(curl_slist_append(NULL, text_trim(line)),
                                               "Content-Type: application/json"),
                             "Expect:");
}

/* The last core that we may use is the server's, and the others are the load's. */
static cpu_set_t servers_core(cpu_set_t *others)
{
    static cpu_set_t all;
    cpu_set_t core;
    if (!CPU_COUNT(&all) && sched_getaffinity(0, sizeof all, &all) < 0)
        give_up("cannot tell the processors");
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &all))
        last--;
    CPU_ZERO(&core);
    CPU_SET(last, &core);
    *others = all;
    if (CPU_COUNT(&all) > 1)
        CPU_CLR(last, others);
    return core;
}

void server_start(struct server *server, const struct bench *bench, const char *folder)
{
    char program[PATH_MAX + 8], address[LISTEN_SHOWN_BYTES];
    struct listen_address any;
    struct error err;
    must(listen_parse(&any, "127.0.0.1:0", &err), &err);
    int fd = listen_open(&any, 1, &err);
    must(fd, &err);
    listen_show(fd, address);
    close(fd);
    *server = (struct server){0};
    TEXT_COPY(server->folder, folder);
    snprintf(server->url, sizeof server->url, "http://%s", address);
    snprintf(program, sizeof program, "%s-server", bench->jobwatt);
    cpu_set_t others, core = servers_core(&others);
    sched_setaffinity(0, sizeof core, &core);
    server->pid = start_daemon((const char *[]){program, "--data", folder, "--listen", address,
                                                "--munge-socket", "none", NULL});
    sched_setaffinity(0, sizeof others, &others);
    for (int tries = 0; fetch(server, "/health", NULL) != 200; tries++) {
        if (tries == START_TRIES || waitpid(server->pid, NULL, WNOHANG))
            give_up("%s did not start", program);
        usleep(START_PAUSE_US);
    }
    server->as_agent = headers_of(folder, "agent");
    server->as_admin = headers_of(folder, "admin");
}

void server_stop(struct server *server)
{
    stop_daemon(server->pid);
    curl_slist_free_all(server->as_agent);
    curl_slist_free_all(server->as_admin);
}

double server_figure(const struct server *server, const char *file, const char *label)
{
    char line[256];
    double figure = NAN;
    snprintf(line, sizeof line, "/proc/%d/%s", (int)server->pid, file);
    FILE *lines = fopen(line, "re");
    while (lines && fgets(line, sizeof line, lines))
        figure = text_after(line, label) ? strtod(text_after(line, label), NULL) : figure;
    if (lines)
        fclose(lines);
    return figure;
}

void timings_add(struct timings *timings, int64_t since_ns)
{
    double *ms = ARRAY_ADD(timings->ms, timings->count);
    if (!ms)
        give_up("out of memory");
    *ms = (double)(clock_monotonic_ns() - since_ns) / 1e6;
}

double timings_percentile(struct timings *timings, size_t percent)
{
    if (!timings->count)
        return NAN;
    median(timings->ms, timings->count);
    return timings->ms[(timings->count * percent + 99) / 100 - 1];
}

double own_cpu_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

sqlite3 *sql_open(const char *path)
{
    sqlite3 *db;
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        give_up("cannot open %s", path);
    return db;
}

void sql_run(sqlite3 *db, const char *format, ...)
{
    char sql[8192];
    va_list args;
    va_start(args, format);
    vsnprintf(sql, sizeof sql, format, args);
    va_end(args);
    if (sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK)
        give_up("%s: %s", sql, sqlite3_errmsg(db));
}

sqlite3_stmt *sql_prepare(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        give_up("%s: %s", sql, sqlite3_errmsg(db));
    return statement;
}

double sql_step(sqlite3_stmt *statement)
{
    double value = NAN;
    while (sqlite3_step(statement) == SQLITE_ROW)
        value = sqlite3_column_double(statement, 0);
    if (sqlite3_reset(statement) != SQLITE_OK)
        give_up("%s: %s", sqlite3_sql(statement), sqlite3_errmsg(sqlite3_db_handle(statement)));
    return value;
}

double sql_number(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *statement = sql_prepare(db, sql);
    double value = sql_step(statement);
    sqlite3_finalize(statement);
    return value;
}

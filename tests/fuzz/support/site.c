#include "support/site.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/advice.h"
#include "server/api/routes.h"
#include "server/api/wire.h"
#include "server/options.h"
#include "server/site.h"
#include "server/store/curves/curves.h"
#include "server/store/ingest/quarters.h"
#include "server/store/internal.h"
#include "server/store/nodes.h"
#include "server/store/usage.h"
#include "server/store/waste/waste.h"
#include "support/checks.h"

#define HEARD_MS INT64_C(1766660000000)

static struct config config;
static struct site site;
static struct store *store;
static char emptying[4096];

static void commit(void)
{
    struct error err;
    if (store_commit(store, &err) < 0)
        fuzz_fail("%s", err.text);
}

static void set_up(void)
{
    static void *states[SERVER_MODULE_COUNT];
    struct error err;
    size_t count;
    struct option_spec *specs = server_option_specs(&count);
    CHECK(specs && config_init(&config, specs, count, &err) == 0);
    CHECK(config_set(&config, SERVER_DATA, scratch_lasting_folder(), ORIGIN_FLAG, "", &err) == 0);
    CHECK(config_set(&config, SERVER_MUNGE_SOCKET, CONFIG_NO_INPUT, ORIGIN_FLAG, "", &err) == 0);
    site_init(&site, &config);
    for (size_t i = 0; i < SERVER_MODULE_COUNT; i++) {
        const struct module *module = server_modules[i];
        struct module_setup setup = server_module_setup(&config, module);
        CHECK(!module->start || module->start(&setup, &site, &states[i], &err) == 0);
    }
    CHECK(store_open(server_store_place(&config), &store, &err) == 0);
    db_script(store->db, "PRAGMA synchronous = OFF");
    store_begin_reading(store);
    struct rows *rows = DB_QUERY(store->db,
                                 "SELECT group_concat('DELETE FROM ' || name, ';') "
                                 "FROM sqlite_master WHERE type = ?",
                                 TEXT("table"));
    while (db_next(rows))
        DB_COPY(emptying, rows, 0);
    commit();
}

struct store *site_reset(void)
{
    if (!store)
        set_up();
    store_begin(store);
    db_script(store->db, emptying);
    commit();
    return store;
}

const struct config *site_config(void)
{
    return &config;
}

void site_ingest(const struct ledger_message *message)
{
    store_begin(store);
    store_ingest(store, message, STORE_ANY_CLUSTER, HEARD_MS);
    commit();
}

static void read_line(struct request *request, char *line)
{
    request->method = strsep(&line, " ");
    request->path = line ? strsep(&line, "?") : "";
    for (char *value; request->parameter_count < MOST_PARAMETERS && (value = strsep(&line, "&"));) {
        request->parameters[request->parameter_count].name = strsep(&value, "=");
        request->parameters[request->parameter_count++].value = value ? value : "";
    }
}

static void print_answer(const struct request *request)
{
    char bytes[4096];
    ssize_t count = 0;
    if (request->answer)
        fputs(request->answer, stdout);
    for (off_t at = 0; request->answer_file &&
                       (count = pread(fileno(request->answer_file), bytes, sizeof bytes, at)) > 0;
         at += count)
        fwrite(bytes, 1, (size_t)count, stdout);
}

const char *site_ask_as(enum role role, const char *line, const char *body)
{
    struct counters counters = {0};
    struct request request = {&site,
                              &counters,
                              store,
                              .authorization = "Bearer unknown",
                              .content_type = "application/json",
                              .caller = {role, role, .name = "ann"}};
    char *copy = strdup(line);
    CHECK(copy);
    read_line(&request, copy);
    request.body = (struct bytes){(uint8_t *)body, strlen(body)};
    route_choose(&request);
    route_answer(&request);
    size_t mark = transcript_mark();
    print_answer(&request);
    bool is_json = request.answer && strcmp(request.answer_type, "application/json") == 0;
    (is_json ? check_json : check_text)(transcript_since(mark));
    CHECK(request.status < 500);
    answer_clear(&request);
    free(copy);
    return transcript_since(mark);
}

const char *site_get(const char *format, ...)
{
    char line[1024] = "GET " API_PREFIX;
    va_list args;
    va_start(args, format);
    vsnprintf(strchr(line, '\0'), sizeof line - strlen(line), format, args);
    va_end(args);
    return site_ask_as(ROLE_ADMIN, line, "");
}

char *site_totals(void)
{
    size_t mark = transcript_mark();
    site_get("/usage?" ALL_TIME);
    site_get("/audit?" ALL_TIME);
    return strdup(transcript_since(mark));
}

void site_check_totals(const char *before, const char *since)
{
    char *now = site_totals();
    if (strcmp(before, now) != 0)
        fuzz_fail("%s changed the totals, which were\n%s", since, before);
    free(now);
}

void site_age(void)
{
    struct folding folding = {0};
    struct advice_limits limits = site_advice_limits(&site);
    struct error err;
    if (store_work_out_waste(store, &limits, &err) < 0)
        fuzz_fail("%s", err.text);
    for (bool more = true; more; commit()) {
        store_begin(store);
        more = store_fold_quarters(store, LAST_TIME_S, &folding) ||
               store_pack_curves(store, LAST_TIME_S) || store_thin_curves(store, LAST_TIME_S);
    }
}

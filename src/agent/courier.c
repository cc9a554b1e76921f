#include "agent/courier.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>
#include <time.h>

#include "agent/files.h"
#include "agent/log.h"
#include "agent/uplink.h"
#include "base/clock.h"
#include "base/thread.h"
#include "ledger/backoff.h"
#include "ledger/message.h"

#define LONGEST_RETRY_AFTER_S 3600
#define STATUS_CHOKED 500

struct courier {
    const struct config *config;
    struct spool *spool;
    CURL *handle;
    pthread_mutex_t mutex;
    struct wakeup wakeup, rest;
    bool has_news, is_resting;

    long trouble; /* the last failure that was logged: a status, or a negative code; 0 if none */
    int64_t retry_after_ns;
    char answer[200];
};

enum outcome {
    OUTCOME_TAKEN,
    OUTCOME_REFUSED,
    OUTCOME_CHOKED, /* the server failed, perhaps on this very message */
    OUTCOME_LATER,
};

static size_t take_answer(char *bytes, size_t size, size_t count, void *self)
{
    struct courier *courier = self;
    size_t used = strlen(courier->answer), room = sizeof courier->answer - used - 1;
    snprintf(courier->answer + used, room + 1, "%.*s",
             (int)(size * count < room ? size * count : room), bytes);
    return size * count;
}

/* Retry-After holds seconds, or a date. */
static size_t take_header(char *bytes, size_t size, size_t count, void *self)
{
    static const char name[] = "Retry-After:";
    struct courier *courier = self;
    char line[96];
    snprintf(line, sizeof line, "%.*s", (int)(size * count), bytes);
    if (strncasecmp(line, name, strlen(name)) != 0)
        return size * count;
    const char *value = text_trim(line + strlen(name));
    double seconds;
    if (!text_to_double(value, &seconds))
        seconds = difftime(curl_getdate(value, NULL), time(NULL));
    courier->retry_after_ns = (int64_t)(figure_clamp(seconds, 0, LONGEST_RETRY_AFTER_S) * 1e9);
    return size * count;
}

/* The status, or a negative code. The token is read each time, so that it can be replaced. */
static long post(struct courier *courier, const char *message, struct error *err)
{
    char authorization[TOKEN_BYTES + 32] = "Authorization: Bearer ", *credential = NULL;
    const char *token_file = agent_text(courier->config, AGENT_TOKEN_FILE);
    long status = token_file ? files_read_token(token_file, strchr(authorization, '\0'), err)
                             : uplink_seal(courier->config, message, &credential, err);
    if (status < 0)
        return status;
    char json_type[] = "Content-Type: " LEDGER_JSON_TYPE,
         munge_type[] = "Content-Type: " LEDGER_MUNGE_TYPE;
    char no_expect[] = "Expect:";
    struct curl_slist last = {authorization}, middle = {no_expect, token_file ? &last : NULL};
    struct curl_slist headers = {token_file ? json_type : munge_type, &middle};
    curl_easy_setopt(courier->handle, CURLOPT_HTTPHEADER, &headers);
    curl_easy_setopt(courier->handle, CURLOPT_POSTFIELDS, credential ? credential : message);
    courier->answer[0] = '\0';
    CURLcode code = curl_easy_perform(courier->handle);
    free(credential);
    if (code != CURLE_OK)
        return error_set(err, -1000 - (long)code, "%s", curl_easy_strerror(code));
    curl_easy_getinfo(courier->handle, CURLINFO_RESPONSE_CODE, &status);
    error_format(err, "it answered %ld %.*s", status, (int)strcspn(courier->answer, "\r\n"),
                 courier->answer);
    return status;
}

static void end_trouble(struct courier *courier)
{
    if (courier->trouble)
        log_line("the server takes messages again");
    courier->trouble = 0;
}

static enum outcome send_message(struct courier *courier, const char *message)
{
    struct error err;
    courier->retry_after_ns = 0;
    long status = post(courier, message, &err);
    bool taken = status >= 200 && status < 300;
    bool refused = status == 400 || status == 413 || status == 415 || status == 422;
    if (refused)
        log_once("the server refused a message, which is set aside: %s", err.text);
    else if (!taken && status != courier->trouble)
        log_line("cannot push to the server, and keeping the messages: %s", err.text);
    /* It may take others while it chokes on one, so that trouble lasts until none is left. */
    if (taken && courier->trouble != STATUS_CHOKED)
        end_trouble(courier);
    if (!taken && !refused)
        courier->trouble = status;
    return taken                     ? OUTCOME_TAKEN
           : refused                 ? OUTCOME_REFUSED
           : status == STATUS_CHOKED ? OUTCOME_CHOKED
                                     : OUTCOME_LATER;
}

/* For a parcel that could not be read. */
static enum outcome without_text(int cause)
{
    if (cause == ENOMEM || cause == EMFILE || cause == ENFILE)
        return OUTCOME_LATER;
    if (cause == ENOENT)
        return OUTCOME_TAKEN;
    log_once("a message in the spool cannot be read, and is set aside: %s", strerror(cause));
    return OUTCOME_REFUSED;
}

/* A part that is refused does not keep the others back. */
static enum outcome send_parcel(struct courier *courier, const struct parcel *parcel)
{
    char *text = spool_read(courier->spool, parcel), *rest;
    if (!text)
        return without_text(errno);
    enum outcome worst = OUTCOME_TAKEN;
    for (char *line = strtok_r(text, "\n", &rest); line && worst <= OUTCOME_REFUSED;
         line = strtok_r(NULL, "\n", &rest)) {
        enum outcome outcome = send_message(courier, line);
        worst = outcome > worst ? outcome : worst;
    }
    free(text);
    return worst;
}

/* Until the deadline; or, if there is none, until there is a new message. */
static void rest(struct courier *courier, int64_t deadline_ns)
{
    pthread_mutex_lock(&courier->mutex);
    while (deadline_ns == INT64_MAX ? !courier->has_news : clock_monotonic_ns() < deadline_ns) {
        courier->is_resting = true;
        wakeup_all(&courier->rest);
        system_clock.wait(&system_clock, &courier->wakeup, &courier->mutex, deadline_ns);
    }
    courier->has_news = courier->is_resting = false;
    pthread_mutex_unlock(&courier->mutex);
}

/* Early in a boot there may be no randomness yet; the clock's last digits then do. */
static uint16_t chance(void)
{
    uint16_t drawn;
    return getrandom(&drawn, sizeof drawn, GRND_NONBLOCK) < 0 ? (uint16_t)clock_monotonic_ns()
                                                              : drawn;
}

static void *run(void *self)
{
    struct courier *courier = self;
    int64_t pause_ns = BACKOFF_FIRST_NS,
            push_period_ns = agent_ns(courier->config, AGENT_PUSH_PERIOD);
    struct parcel parcel, choked = {0};
    for (;;) {
        if (!spool_next(courier->spool, &choked, &parcel)) {
            if (courier->trouble == STATUS_CHOKED)
                end_trouble(courier);
            rest(courier, INT64_MAX);
            continue;
        }
        enum outcome outcome = send_parcel(courier, &parcel);
        if (outcome == OUTCOME_TAKEN)
            spool_remove(courier->spool, &parcel);
        else if (outcome == OUTCOME_REFUSED)
            spool_set_aside(courier->spool, &parcel);
        else if (outcome == OUTCOME_CHOKED)
            choked = parcel;
        if (outcome <= OUTCOME_REFUSED) {
            pause_ns = BACKOFF_FIRST_NS;
            continue;
        }
        rest(courier, clock_monotonic_ns() + backoff_wait_ns(&pause_ns, push_period_ns,
                                                             courier->retry_after_ns, chance()));
    }
    return NULL;
}

int courier_create(const struct config *config, struct courier **result, struct error *err)
{
    const char *url = agent_text(config, AGENT_SERVER), *host = text_after(url, "http://");
    host = host ? host : text_after(url, "https://");
    if (!host || !*host || *host == '/' || strpbrk(host, " ?#"))
        return error_set(err, -EINVAL, "the server must be like http://HOST:PORT, not \"%.100s\"",
                         url);
    struct courier *courier = malloc(sizeof *courier);
    if (!courier)
        return error_no_memory(err);
    *courier = (struct courier){config, .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK ||
        !(courier->handle = uplink_open(config, LEDGER_INGEST_PATH))) {
        free(courier);
        return error_set(err, -EIO, "libcurl did not start");
    }
    curl_easy_setopt(courier->handle, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(courier->handle, CURLOPT_WRITEDATA, courier);
    curl_easy_setopt(courier->handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(courier->handle, CURLOPT_HEADERDATA, courier);
    *result = courier;
    return 0;
}

int courier_start(struct courier *courier, struct spool *spool, struct error *err)
{
    courier->spool = spool;
    int rc = thread_start(NULL, run, courier);
    return rc == 0 ? 0 : error_set(err, rc, "cannot start a thread: %s", strerror(-rc));
}

void courier_wake(struct courier *courier)
{
    pthread_mutex_lock(&courier->mutex);
    courier->has_news = true;
    courier->is_resting = false;
    wakeup_all(&courier->wakeup);
    pthread_mutex_unlock(&courier->mutex);
}

void courier_drain(struct courier *courier, int64_t deadline_ns)
{
    pthread_mutex_lock(&courier->mutex);
    while (!courier->is_resting && clock_monotonic_ns() < deadline_ns)
        system_clock.wait(&system_clock, &courier->rest, &courier->mutex, deadline_ns);
    pthread_mutex_unlock(&courier->mutex);
}

#include "agent/courier.h"

#include <curl/curl.h>
#include <errno.h>
#include <munge.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>
#include <time.h>

#include "agent/files.h"
#include "agent/log.h"
#include "base/clock.h"
#include "ledger/backoff.h"
#include "ledger/message.h"

#define LONGEST_RETRY_AFTER_S 3600

struct courier {
    struct courier_settings settings;
    struct spool *spool;
    CURL *handle;
    char *url;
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

static int seal(const struct courier *courier, const char *message, char **credential,
                struct error *err)
{
    munge_ctx_t context = munge_ctx_create();
    if (!context)
        return error_no_memory(err);
    if (courier->settings.munge_socket)
        munge_ctx_set(context, MUNGE_OPT_SOCKET, courier->settings.munge_socket);
    munge_err_t status = munge_encode(credential, context, message, (int)strlen(message));
    if (status != EMUNGE_SUCCESS)
        error_format(err, "MUNGE, which is used since there is no --token-file, failed: %s",
                     munge_ctx_strerror(context) ? munge_ctx_strerror(context)
                                                 : munge_strerror(status));
    munge_ctx_destroy(context);
    return status == EMUNGE_SUCCESS ? 0 : -EACCES;
}

/* The status, or a negative code. The token is read each time, so that it can be replaced. */
static long post(struct courier *courier, const char *message, struct error *err)
{
    char authorization[TOKEN_BYTES + 32] = "Authorization: Bearer ", *credential = NULL;
    const char *token_file = courier->settings.token_file;
    long status = token_file ? files_read_token(token_file, strchr(authorization, '\0'), err)
                             : seal(courier, message, &credential, err);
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

static enum outcome send_message(struct courier *courier, const char *message)
{
    struct error err;
    courier->retry_after_ns = 0;
    long status = post(courier, message, &err);
    bool taken = status >= 200 && status < 300;
    bool refused = status == 400 || status == 413 || status == 415 || status == 422;
    if (refused)
        log_once("the server refused a message, which is set aside: %s", err.text);
    else if (taken && courier->trouble)
        log_line("the server takes messages again");
    else if (!taken && status != courier->trouble)
        log_line("cannot push to the server, and keeping the messages: %s", err.text);
    courier->trouble = taken || refused ? 0 : status;
    return taken           ? OUTCOME_TAKEN
           : refused       ? OUTCOME_REFUSED
           : status == 500 ? OUTCOME_CHOKED
                           : OUTCOME_LATER;
}

/* A part that is refused does not keep the others back. */
static enum outcome send_parcel(struct courier *courier, const struct parcel *parcel)
{
    char *text = spool_read(courier->spool, parcel), *rest;
    if (!text)
        return errno == ENOMEM || errno == EMFILE ? OUTCOME_LATER : OUTCOME_REFUSED;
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
    int64_t pause_ns = BACKOFF_FIRST_NS;
    struct parcel parcel, choked = {0};
    for (;;) {
        if (!spool_next(courier->spool, &choked, &parcel)) {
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
        rest(courier,
             clock_monotonic_ns() + backoff_wait_ns(&pause_ns, courier->settings.push_period_ns,
                                                    courier->retry_after_ns, chance()));
    }
    return NULL;
}

#define SET(option, value) (curl_easy_setopt(courier->handle, option, value) == CURLE_OK)

/* A proxy from the environment would see the token go by. */
static bool configure(struct courier *courier)
{
    return SET(CURLOPT_URL, courier->url) && SET(CURLOPT_PROXY, "") && SET(CURLOPT_NOSIGNAL, 1L) &&
           SET(CURLOPT_CONNECTTIMEOUT, 10L) && SET(CURLOPT_TIMEOUT, 30L) &&
           SET(CURLOPT_USERAGENT, "jobwatt-agent/" JOBWATT_VERSION) &&
           SET(CURLOPT_WRITEFUNCTION, take_answer) && SET(CURLOPT_WRITEDATA, courier) &&
           SET(CURLOPT_HEADERFUNCTION, take_header) && SET(CURLOPT_HEADERDATA, courier) &&
           (!courier->settings.ca_file || SET(CURLOPT_CAINFO, courier->settings.ca_file));
}

int courier_create(const struct courier_settings *settings, struct courier **result,
                   struct error *err)
{
    const char *url = settings->url, *host = text_after(url, "http://");
    host = host ? host : text_after(url, "https://");
    if (!host || !*host || *host == '/' || strpbrk(host, " ?#"))
        return error_set(err, -EINVAL, "the server must be like http://HOST:PORT, not \"%.100s\"",
                         url);
    int length = (int)strlen(url);
    while (url[length - 1] == '/')
        length--;
    struct courier *courier = malloc(sizeof *courier);
    if (!courier)
        return error_no_memory(err);
    *courier = (struct courier){*settings, .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (asprintf(&courier->url, "%.*s" LEDGER_INGEST_PATH, length, url) < 0)
        courier->url = NULL;
    if (courier->url && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK &&
        (courier->handle = curl_easy_init()) && configure(courier)) {
        *result = courier;
        return 0;
    }
    curl_easy_cleanup(courier->handle);
    free(courier->url);
    free(courier);
    return error_set(err, -EIO, "libcurl did not start");
}

int courier_start(struct courier *courier, struct spool *spool, struct error *err)
{
    pthread_t thread;
    courier->spool = spool;
    int rc = pthread_create(&thread, NULL, run, courier);
    return rc == 0 ? 0 : error_set(err, -rc, "cannot start a thread: %s", strerror(rc));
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

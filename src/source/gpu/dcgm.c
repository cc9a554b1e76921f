#include "source/gpu/dcgm.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/library.h"
#include "source/errand.h"
#include "source/gpu/curl_api.h"

#define PREFIX "DCGM_FI_PROF_"
#define AT(call) offsetof(struct curl_calls, call)
#define FETCH_PERIOD_NS (2 * NS_PER_S)
#define TIMEOUT_MS 5000L
/* The longest between two readings, and a fetch. Older figures are of another job. */
#define FRESH_NS (35 * NS_PER_S)
#define USUAL_COLLECTION_NS (30 * NS_PER_S)
#define MOST_BYTES (8U << 20)
#define MOST_DEVICES 256

static const struct symbol symbols[] = {
    {AT(start), {"curl_global_init"}},    {AT(create), {"curl_easy_init"}},
    {AT(set), {"curl_easy_setopt"}},      {AT(perform), {"curl_easy_perform"}},
    {AT(destroy), {"curl_easy_cleanup"}},
};

/*
 * The names before dcgm-exporter 4.9, and from it on. Those of bytes are rates, whatever type the
 * exporter's list of counters gives them.
 */
static const char *const fields[GPU_FIGURES][2] = {
    [GPU_ENGINE] = {"GR_ENGINE_ACTIVE{", "GR_ENGINE_UTIL_RATIO{"},
    [GPU_SM] = {"SM_ACTIVE{", "SM_UTIL_RATIO{"},
    [GPU_OCCUPANCY] = {"SM_OCCUPANCY{", "SM_OCCUPANCY_RATIO{"},
    [GPU_TENSOR] = {"PIPE_TENSOR_ACTIVE{", "TENSOR_UTIL_RATIO{"},
    [GPU_FP64] = {"PIPE_FP64_ACTIVE{", "FP64_UTIL_RATIO{"},
    [GPU_FP32] = {"PIPE_FP32_ACTIVE{", "FP32_UTIL_RATIO{"},
    [GPU_FP16] = {"PIPE_FP16_ACTIVE{", "FP16_UTIL_RATIO{"},
    [GPU_BANDWIDTH] = {"DRAM_ACTIVE{", "DRAM_UTIL_RATIO{"},
    [GPU_PCIE_TX] = {"PCIE_TX_BYTES{"},
    [GPU_PCIE_RX] = {"PCIE_RX_BYTES{"},
    [GPU_LINK_TX] = {"NVLINK_TX_BYTES{"},
    [GPU_LINK_RX] = {"NVLINK_RX_BYTES{"},
};

struct exported {
    char uuid[96];
    long instance; /* -1 for a whole card */
    double figures[GPU_FIGURES];
};

struct scrape {
    enum gpu_profiling cause;
    int64_t time_ns; /* 0 if there is none */
    struct exported *devices;
    size_t count;
};

struct dcgm {
    struct errand errand;
    struct curl_calls calls;
    void *curl;
    bool has_tried_loading;
    struct scrape fetched;
    /* The rest is the reader's, also while a fetch goes on. */
    struct scrape latest;
    int64_t asked_ns;
    char url[];
};

static struct exported *find_device(const struct scrape *scrape, const char *uuid, long instance)
{
    for (size_t i = 0; i < scrape->count; i++) {
        if (scrape->devices[i].instance == instance && strcmp(scrape->devices[i].uuid, uuid) == 0)
            return &scrape->devices[i];
    }
    return NULL;
}

/* Reads NAME="VALUE",... and returns what follows the closing brace, or NULL. */
static char *read_labels(char *at, struct exported *device)
{
    while (*(at += strspn(at, ", ")) != '}') {
        const char *name = at;
        char *value = strstr(at, "=\"");
        if (!value)
            return NULL;
        *value = '\0';
        for (at = value += 2; *at && *at != '"'; at++)
            at += *at == '\\' && at[1];
        if (!*at)
            return NULL;
        *at++ = '\0';
        uint64_t number;
        if (strcasecmp(name, "UUID") == 0)
            TEXT_COPY(device->uuid, value);
        else if (strcmp(name, "GPU_I_ID") == 0 && text_to_u64(value, &number))
            device->instance = (long)(number & INT_MAX);
    }
    return at + 1;
}

static bool is_field(const char *name, size_t figure)
{
    return text_after(name, fields[figure][0]) ||
           (fields[figure][1] && text_after(name, fields[figure][1]));
}

static void take_line(struct scrape *scrape, char *line)
{
    const char *name = text_after(line, PREFIX);
    size_t figure = 0;
    while (name && figure < GPU_FIGURES && !is_field(name, figure))
        figure++;
    struct exported named = {.instance = -1};
    char *rest = name && figure < GPU_FIGURES ? read_labels(strchr(line, '{') + 1, &named) : NULL;
    const char *word = rest ? strtok_r(rest, " \t\r", &rest) : NULL;
    double value;
    if (!word || !text_to_double(word, &value))
        return;
    struct exported *device = find_device(scrape, named.uuid, named.instance);
    if (!device && scrape->count < MOST_DEVICES &&
        (device = ARRAY_ADD(scrape->devices, scrape->count))) {
        *device = named;
        gpu_figures_clear(device->figures);
    }
    if (device)
        device->figures[figure] = value;
}

static size_t take_bytes(const char *bytes, size_t size, size_t count, void *body)
{
    return (size_t)ftell(body) + size * count > MOST_BYTES ? 0 : fwrite(bytes, size, count, body);
}

static void load_curl(struct dcgm *dcgm)
{
    struct curl_calls *calls = &dcgm->calls;
    dcgm->has_tried_loading = true;
    if ((!library_load("libcurl.so.4", symbols, ARRAY_LENGTH(symbols), calls) &&
         !library_load("libcurl-gnutls.so.4", symbols, ARRAY_LENGTH(symbols), calls)) ||
        !calls->start || !calls->create || !calls->set || !calls->perform || !calls->destroy ||
        calls->start(HTTP_USUAL_START) != 0 || !(dcgm->curl = calls->create()))
        return;
    calls->set(dcgm->curl, HTTP_URL, dcgm->url);
    calls->set(dcgm->curl, HTTP_PROXY, "");
    calls->set(dcgm->curl, HTTP_PROTOCOLS, HTTP_AND_HTTPS);
    calls->set(dcgm->curl, HTTP_NOSIGNAL, 1L);
    calls->set(dcgm->curl, HTTP_FAILONERROR, 1L);
    calls->set(dcgm->curl, HTTP_TIMEOUT_MS, TIMEOUT_MS);
    calls->set(dcgm->curl, HTTP_WRITEFUNCTION, take_bytes);
}

static void fetch(struct errand *errand)
{
    struct dcgm *dcgm = (struct dcgm *)errand;
    if (!dcgm->has_tried_loading)
        load_curl(dcgm);
    char *text = NULL, *rest;
    size_t length;
    FILE *body = dcgm->curl ? open_memstream(&text, &length) : NULL;
    bool whole = body && dcgm->calls.set(dcgm->curl, HTTP_WRITEDATA, body) == 0 &&
                 dcgm->calls.perform(dcgm->curl) == 0;
    if (body && fclose(body) != 0)
        whole = false;
    dcgm->fetched = (struct scrape){whole        ? GPU_PROFILING_NOT_EXPORTED
                                    : dcgm->curl ? GPU_PROFILING_NO_ANSWER
                                                 : GPU_PROFILING_NO_LIBCURL,
                                    clock_monotonic_ns()};
    for (char *line = whole ? strtok_r(text, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest))
        take_line(&dcgm->fetched, line);
    free(text);
}

static void release(struct errand *errand)
{
    struct dcgm *dcgm = (struct dcgm *)errand;
    if (dcgm->curl)
        dcgm->calls.destroy(dcgm->curl);
    free(dcgm->fetched.devices);
    free(dcgm->latest.devices);
    free(dcgm);
}

struct dcgm *dcgm_create(const char *url)
{
    struct dcgm *dcgm = calloc(1, sizeof *dcgm + strlen(url) + 1);
    if (dcgm) {
        errand_init(&dcgm->errand, fetch, release);
        memcpy(dcgm->url, url, strlen(url) + 1);
    }
    return dcgm;
}

void dcgm_destroy(struct dcgm *dcgm)
{
    if (dcgm)
        errand_abandon(&dcgm->errand);
}

static void refresh(struct dcgm *dcgm, int64_t now_ns)
{
    if (!errand_wait(&dcgm->errand, 0))
        return;
    if (dcgm->fetched.time_ns) {
        free(dcgm->latest.devices);
        dcgm->latest = dcgm->fetched;
        dcgm->fetched = (struct scrape){0};
    }
    if ((!dcgm->asked_ns || now_ns - dcgm->asked_ns >= FETCH_PERIOD_NS) &&
        errand_start(&dcgm->errand))
        dcgm->asked_ns = now_ns;
}

/*
 * The exporter repeats its values until it next collects, and does not say how old they are. So the
 * first are of whatever ran before, until they change. An idle GPU's may never.
 */
static bool has_renewed(struct dcgm_view *view, const struct exported *device, int64_t time_ns)
{
    if (view->first_ns < view->since_ns) {
        view->first_ns = time_ns;
        memcpy(view->first, device->figures, sizeof view->first);
    }
    for (int i = 0; i < GPU_FIGURES; i++)
        view->has_renewed |= islessgreater(device->figures[i], view->first[i]);
    return view->has_renewed || time_ns - view->since_ns >= USUAL_COLLECTION_NS;
}

enum gpu_profiling dcgm_read(struct dcgm *dcgm, struct dcgm_view *view, const char *card_uuid,
                             long instance, double figures[GPU_FIGURES])
{
    int64_t now_ns = clock_monotonic_ns();
    view->since_ns = view->since_ns ? view->since_ns : now_ns;
    refresh(dcgm, now_ns);
    if (!dcgm->latest.time_ns || now_ns - dcgm->latest.time_ns > FRESH_NS)
        return GPU_PROFILING_NO_ANSWER;
    const struct exported *device = find_device(&dcgm->latest, card_uuid, instance);
    if (device && !has_renewed(view, device, dcgm->latest.time_ns))
        return GPU_PROFILING_WORKS;
    if (device)
        memcpy(figures, device->figures, sizeof device->figures);
    return dcgm->latest.cause;
}

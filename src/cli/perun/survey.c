/* The subcommands that look at hosts without recording them: sensors, metadata and live. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "channel/delta.h"
#include "cli/commands.h"
#include "cli/perun/gather.h"
#include "cli/perun/rounds.h"
#include "cli/perun/sensors.h"
#include "format/perun/markdown.h"
#include "report/json_build.h"

#define OPEN_PATIENCE_NS (10 * NS_PER_S)
#define STOP_PATIENCE_NS (500 * NS_PER_MS)

/* One of perun's sensors may have several of our channels. */
struct probe {
    struct perun_sensor sensor;
    unsigned source;
    size_t index;
    struct channel channel;
    bool is_gpu, is_rest, is_wanted;
    struct counter counter;
    double value; /* the latest; NAN if there is none */
};

struct survey {
    const struct perun_call *call;
    struct sampling sampling;
    struct host_info host;
    struct sampler *sampler;
    struct probe *probes;
    size_t count;
    unsigned pace_setter; /* the first source with a sensor */
    bool is_live, prints;
};

static void on_source(void *self, unsigned source, const struct catalog *catalog)
{
    struct survey *survey = self;
    for (size_t i = 0; i < catalog->channel_count; i++) {
        struct probe found = {
            .source = source, .index = i, .channel = catalog->channels[i], .value = NAN};
        if (!perun_sensor_of(catalog, &found.channel, &found.sensor))
            continue;
        found.is_gpu = catalog->devices[found.channel.device].kind == DEVICE_GPU;
        found.is_rest = catalog->devices[found.channel.device].kind == DEVICE_NODE;
        found.is_wanted =
            perun_settings_admit(&survey->call->settings, found.sensor.backend, found.sensor.name);
        struct probe *probe = ARRAY_ADD(survey->probes, survey->count);
        if (probe)
            *probe = found;
        survey->pace_setter = source < survey->pace_setter ? source : survey->pace_setter;
    }
}

/* perun gives a core's use and a GPU's power as rates, and the other counters as they are. */
static void update(struct probe *probe, int64_t time_ns, struct reading reading)
{
    const struct channel *channel = &probe->channel;
    bool is_core = probe->sensor.form == SENSOR_BUSY;
    double span_ns = (double)(time_ns - probe->counter.read_ns);
    uint64_t amount;
    probe->value = NAN;
    if (reading.valid && !is_core && !(probe->is_gpu && channel->metric == METRIC_ENERGY))
        probe->value = (double)reading.raw * (double)channel->scale_num /
                       (double)channel->scale_den / probe->sensor.per_unit;
    else if (reading.valid &&
             counter_delta(&probe->counter, channel, time_ns, reading.raw, &amount) == DELTA_OK)
        probe->value = is_core ? figure_clamp(100 * (double)amount / span_ns, 0, 100)
                               : 1e6 * (double)amount / span_ns;
}

static void print_values(const struct survey *survey)
{
    json_object *values = json_object_new_object(), *earlier;
    for (const struct probe *probe = survey->probes; probe < survey->probes + survey->count;
         probe++) {
        char key[sizeof survey->host.name + sizeof probe->sensor.name];
        double value = probe->value;
        if (!probe->is_wanted || probe->is_rest || !isfinite(value))
            continue;
        snprintf(key, sizeof key, "%s_%s", survey->host.name, probe->sensor.name);
        if (probe->sensor.form == SENSOR_AMOUNT && json_object_object_get_ex(values, key, &earlier))
            value += json_object_get_double(earlier);
        json_object_object_add(
            values, key,
            perun_is_real(probe->sensor.unit.type)
                ? json_object_new_double(value)
                : json_object_new_uint64(perun_from_double(PERUN_UINT64, value).whole));
    }
    puts(json_object_to_json_string_ext(values, JSON_C_TO_STRING_PLAIN));
    fflush(stdout);
    json_object_put(values);
}

static void on_samples(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    struct survey *survey = self;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        for (struct probe *probe = survey->probes; probe < survey->probes + survey->count;
             probe++) {
            if (probe->source == sample->source)
                update(probe, time_ns, sample->readings[probe->index]);
        }
    }
    for (size_t i = 0; survey->prints && i < count; i++) {
        if (samples[i].source == survey->pace_setter)
            print_values(survey);
    }
}

static void on_start(void *self, int64_t time_ns)
{
    struct survey *survey = self;
    (void)time_ns;
    survey->prints = survey->is_live;
    if (survey->prints)
        print_values(survey);
}

/* The sampler is never destroyed, so its callers end with _exit: a source may hang. */
static struct survey *prepare(const struct perun_call *call)
{
    static struct survey survey;
    struct error err;
    survey.call = call;
    survey.pace_setter = MAX_SOURCES;
    if (sampling_prepare(&call->config, &survey.sampling, &survey.host, &err) < 0)
        _exit(complain(EXIT_USAGE, "%s", err.text));
    return &survey;
}

static void start(struct survey *survey)
{
    struct error err;
    setup_raise_file_limit();
    survey->sampling.config.sink =
        (struct sink){survey, on_source, on_samples, on_start, sink_ignore_time};
    if (sampler_create(&survey->sampling.config, &survey->sampler, &err) < 0)
        _exit(complain(EXIT_FAILURE, "%s", err.text));
    sampler_start(survey->sampler, OPEN_PATIENCE_NS);
}

static void stop(struct survey *survey)
{
    sampler_stop(survey->sampler, clock_monotonic_ns(), STOP_PATIENCE_NS);
}

static bool is_first_named_so(const struct survey *survey, const struct probe *probe)
{
    const struct probe *first = survey->probes;
    while (strcmp(first->sensor.name, probe->sensor.name) != 0)
        first++;
    return first == probe;
}

static const char *const headings[] = {"Sensor", "Source", "Device", "Unit"};

/* A member for each sensor, holding its row of the table. */
static void put_sensors(const struct survey *survey, json_object *sensors)
{
    for (const struct probe *probe = survey->probes; probe < survey->probes + survey->count;
         probe++) {
        const struct perun_sensor *sensor = &probe->sensor;
        const char *cells[] = {sensor->name, sensor->backend, sensor->device_type,
                               sensor->unit.unit};
        if (!is_first_named_so(survey, probe) || (survey->call->active && !probe->is_wanted))
            continue;
        json_object *row = json_put_object(sensors, sensor->name);
        for (size_t i = 0; i < ARRAY_LENGTH(cells); i++)
            json_put_text(row, headings[i], cells[i]);
    }
}

static void put_host(const struct survey *survey, const char *launcher, json_object *host)
{
    char platform[256];
    perun_platform(platform, sizeof platform);
    json_put_text(host, "perun_version", PERUN_VERSION);
    json_put_text(host, "jobwatt_version", JOBWATT_VERSION);
    json_put_text(host, "platform", platform);
    json_put_text(host, "hostname", survey->host.name);
    json_put_text(host, "python", NULL);
    json_put_text(host, "processor", survey->host.cpu_model);
    json_put_whole(host, "core_count", survey->host.cpu_count);
    json_put_text(host, "mpi_version", launcher);
    json_object *backends = json_put_object(host, "backends"), *backend;
    for (const struct probe *probe = survey->probes; probe < survey->probes + survey->count;
         probe++) {
        if (!json_object_object_get_ex(backends, probe->sensor.backend, &backend))
            json_put_array(backend = json_put_object(backends, probe->sensor.backend), "sensors");
        if (is_first_named_so(survey, probe))
            json_object_array_add(json_object_object_get(backend, "sensors"),
                                  json_object_new_string(probe->sensor.name));
    }
}

/* What the ranks that this one speaks for have found: each one's rank, sensors and hosts. */
static json_object *survey_ranks(const struct perun_call *call)
{
    struct survey *survey = prepare(call);
    struct launcher launcher;
    if (!launcher_find(&survey->sampling.context, &launcher))
        launcher = (struct launcher){0};
    start(survey);
    stop(survey);
    json_object *own = json_object_new_object();
    json_put_whole(own, "rank", launcher.rank);
    put_sensors(survey, json_put_object(own, "sensors"));
    put_host(survey, launcher.name,
             json_put_object(json_put_object(own, "hosts"), survey->host.name));
    /* In one piece, should other ranks be printing too. */
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    return perun_gather(&launcher, own, &call->settings);
}

/* The members that these ranks have under the key; of those with one name, the first. */
static json_object *unite(json_object *ranks, size_t from, size_t to, const char *key)
{
    json_object *all = json_object_new_object();
    for (size_t i = from; i < to; i++) {
        json_object *own = json_object_object_get(json_object_array_get_idx(ranks, i), key);
        if (!json_object_is_type(own, json_type_object))
            continue;
        json_object_object_foreach(own, name, value)
        {
            if (!json_object_object_get(all, name))
                json_object_object_add(all, name, json_object_get(value));
        }
    }
    return all;
}

static void print_sensors(json_object *ranks, size_t from, size_t to)
{
    struct markdown table = {headings, ARRAY_LENGTH(headings), {1, 0}};
    json_object *sensors = unite(ranks, from, to, "sensors");
    json_object_object_foreach(sensors, name, row)
    {
        for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
            const char *cell = json_object_get_string(json_object_object_get(row, headings[i]));
            markdown_add(&table, !i ? name : cell ? cell : "");
        }
    }
    json_object_put(sensors);
    if (table.cells.count)
        markdown_print(&table, stdout);
    else
        puts("No sensor data available.");
    putchar('\n');
}

int perun_sensors(struct perun_call *call)
{
    json_object *ranks = survey_ranks(call);
    size_t count = json_object_array_length(ranks);
    bool by_rank = call->by_rank || call->active;
    for (size_t i = 0; by_rank && i < count; i++) {
        json_object *rank = json_object_object_get(json_object_array_get_idx(ranks, i), "rank");
        printf("RANK %d:\n", json_object_get_int(rank));
        print_sensors(ranks, i, i + 1);
    }
    if (count && !by_rank)
        print_sensors(ranks, 0, count);
    _exit(finish_output(EXIT_SUCCESS));
}

int perun_metadata(struct perun_call *call)
{
    json_object *ranks = survey_ranks(call);
    size_t count = json_object_array_length(ranks);
    if (count)
        json_print(unite(ranks, 0, count, "hosts"), stdout);
    _exit(finish_output(EXIT_SUCCESS));
}

/* As in perun, one rank on each host gets the readings: here, the first to ask. */
static bool is_hosts_first(const struct survey *survey)
{
    struct launcher launcher;
    char name[96];
    if (!launcher_find(&survey->sampling.context, &launcher))
        return true;
    snprintf(name, sizeof name, "jobwatt-live-%u-%016" PRIx64, geteuid(),
             text_hash(text_hash(0, launcher.key), survey->host.name));
    return message_listen(name) != -EADDRINUSE;
}

int perun_live(struct perun_call *call)
{
    struct survey *survey = prepare(call);
    if (!is_hosts_first(survey))
        return EXIT_SUCCESS;
    survey->is_live = true;
    start(survey);
    for (char byte; read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;)
        continue;
    stop(survey);
    _exit(EXIT_SUCCESS);
}

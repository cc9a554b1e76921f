/* The subcommands that look at this host without recording it: sensors, metadata and live. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "channel/delta.h"
#include "cli/commands.h"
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

static void on_stop(void *self, int64_t time_ns)
{
    (void)self;
    (void)time_ns;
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
    survey->sampling.config.sink = (struct sink){survey, on_source, on_samples, on_start, on_stop};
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

int perun_sensors(struct perun_call *call)
{
    static const char *const headings[] = {"Sensor", "Source", "Device", "Unit"};
    struct survey *survey = prepare(call);
    struct launcher launcher;
    unsigned rank = launcher_find(&survey->sampling.context, &launcher) ? launcher.rank : 0;
    bool by_rank = call->by_rank || call->active;
    if (rank && !by_rank)
        return EXIT_SUCCESS;
    start(survey);
    stop(survey);
    struct markdown table = {headings, ARRAY_LENGTH(headings), {1, 0}};
    for (const struct probe *probe = survey->probes; probe < survey->probes + survey->count;
         probe++) {
        const struct perun_sensor *sensor = &probe->sensor;
        const char *cells[] = {sensor->name, sensor->backend, sensor->device_type,
                               sensor->unit.unit};
        bool is_listed = is_first_named_so(survey, probe) && (probe->is_wanted || !call->active);
        for (size_t i = 0; is_listed && i < ARRAY_LENGTH(cells); i++)
            markdown_add(&table, "%s", cells[i]);
    }
    if (by_rank)
        printf("RANK %u:\n", rank);
    if (table.cells.count)
        markdown_print(&table, stdout);
    else
        puts("No sensor data available.");
    putchar('\n');
    _exit(finish_output(EXIT_SUCCESS));
}

int perun_metadata(struct perun_call *call)
{
    struct survey *survey = prepare(call);
    struct launcher launcher;
    bool is_rank = launcher_find(&survey->sampling.context, &launcher);
    if (is_rank && launcher.rank)
        return EXIT_SUCCESS;
    start(survey);
    stop(survey);
    char platform[256];
    perun_platform(platform, sizeof platform);
    json_object *hosts = json_object_new_object(),
                *host = json_put_object(hosts, survey->host.name);
    json_put_text(host, "perun_version", PERUN_VERSION);
    json_put_text(host, "jobwatt_version", JOBWATT_VERSION);
    json_put_text(host, "platform", platform);
    json_put_text(host, "hostname", survey->host.name);
    json_put_text(host, "python", NULL);
    json_put_text(host, "processor", survey->host.cpu_model);
    json_put_whole(host, "core_count", survey->host.cpu_count);
    json_put_text(host, "mpi_version", is_rank ? launcher.name : NULL);
    json_object *backends = json_put_object(host, "backends"), *backend;
    for (const struct probe *probe = survey->probes; probe < survey->probes + survey->count;
         probe++) {
        if (!json_object_object_get_ex(backends, probe->sensor.backend, &backend))
            json_put_array(backend = json_put_object(backends, probe->sensor.backend), "sensors");
        if (is_first_named_so(survey, probe))
            json_object_array_add(json_object_object_get(backend, "sensors"),
                                  json_object_new_string(probe->sensor.name));
    }
    json_print(hosts, stdout);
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

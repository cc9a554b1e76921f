/* A wide job's curves, as one band for each quantity of its hosts, and one for each of its GPUs. */
#include "server/api/band.h"
#include "server/api/curves.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"

#define USUAL_VALUES (4 << 20) /* curves times points; a wider job gets fewer points */
#define MOST_VALUES (4 * USUAL_VALUES)
#define MOST_BAND_POINTS 2000
#define CURVES_OF_HOST 5
#define CURVES_OF_GPU 4
#define PROFILE_CURVES_FOR_ONE 5
#define USUAL_OUTLIERS 3
#define MOST_OUTLIERS 10

struct bands {
    struct band of[2][QUANTITY_COUNT]; /* hosts, and GPUs */
    size_t values;
    bool node_wide;
};

/* A host's NICs are one member together. */
static bool add_line(struct bands *bands, const char *host, const struct plot_line *line,
                     size_t points)
{
    bool of_gpu = line->device[0] && !is_traffic(line->quantity) && !is_packets(line->quantity);
    struct band *band = &bands->of[of_gpu][line->quantity];
    struct band_member *member = band->member_count ? &band->members[band->member_count - 1] : NULL;
    band->points = points;
    if (of_gpu || !member || member->host != host) {
        member = band_add(band, host, of_gpu ? line->device : "");
        bands->values += points;
    }
    for (size_t i = 0; member && i < points; i++) {
        double value = member->values[i];
        figure_add(&value, plot_value(line, i));
        member->values[i] = (float)value;
    }
    return member;
}

static void read_bands(const struct job_hosts *hosts, struct plot *plot, struct bands *bands)
{
    struct request *request = hosts->request;
    for (size_t host = 0; host < hosts->count && !request->status; host++) {
        bands->node_wide |= job_hosts_read(hosts, host, plot);
        for (size_t i = 0; i < plot->line_count; i++) {
            if (!add_line(bands, job_hosts_place(hosts, host)->host, &plot->lines[i], plot->count))
                request_no_memory(request);
        }
        plot_clear(plot);
        if (bands->values > MOST_VALUES)
            request_refuse(request, 400, "the curves have over %d values; ask for fewer points",
                           MOST_VALUES);
    }
}

static void put_band(json_object *object, const struct band *band, enum ledger_quantity quantity,
                     size_t most_outliers)
{
    static const char *const keys[BAND_LINES] = {"min", "low", "median", "high", "max", "sum"};
    curves_put_quantity(object, quantity);
    shape_count(object, "members", (int64_t)band->member_count);
    for (size_t line = 0; line < BAND_LINES; line++) {
        json_object *values = json_put_array(object, keys[line]);
        for (size_t i = 0; i < band->points; i++)
            curves_add_value(values, quantity, band->summary[i].lines[line]);
    }
    json_object *reporting = json_put_array(object, "reporting");
    for (size_t i = 0; i < band->points; i++)
        json_object_array_add(reporting, json_object_new_int((int)band->summary[i].reporting));
    shape_count(object, "outlier_count", (int64_t)band->outlier_count);
    json_object *outliers = json_put_array(object, "outliers");
    for (size_t k = 0; k < band->outlier_count && k < most_outliers; k++) {
        json_object *outlier = json_add_object(outliers);
        json_put_text(outlier, "host", band->members[k].host);
        json_put_text(outlier, "device", band->members[k].device);
        json_object *values = json_put_array(outlier, "values");
        for (size_t i = 0; i < band->points; i++)
            curves_add_value(values, quantity, band->members[k].values[i]);
    }
}

static void put_bands(struct request *request, json_object *list, struct bands *bands,
                      size_t most_outliers)
{
    for (size_t i = 0; i < 2 * (size_t)QUANTITY_COUNT; i++) {
        enum ledger_quantity quantity = i % QUANTITY_COUNT;
        bool of_gpu = i / QUANTITY_COUNT;
        struct band *band = &bands->of[of_gpu][quantity];
        if (band->member_count && !request->status && !band_conclude(band))
            request_no_memory(request);
        if (band->summary) {
            json_object *object = json_add_object(list);
            json_put_text(object, "kind",
                          is_of_mount(quantity, of_gpu)                  ? "mount"
                          : of_gpu                                       ? "gpu"
                          : is_traffic(quantity) || is_packets(quantity) ? "network"
                                                                         : "host");
            json_put_bool(object, "node_wide",
                          is_of_mount(quantity, of_gpu) || is_packets(quantity) ||
                              (is_traffic(quantity) && bands->node_wide));
            put_band(object, band, quantity, most_outliers);
        }
        band_clear(band);
    }
}

static int64_t most_points(const struct job_hosts *hosts)
{
    const struct job *job = &hosts->job;
    int64_t gpus = job->facts.gpus > 0 && job->reporting ? job->facts.gpus / job->reporting : 0;
    int64_t curves = (int64_t)hosts->count * (CURVES_OF_HOST + CURVES_OF_GPU * gpus) *
                     (hosts->of_profile ? PROFILE_CURVES_FOR_ONE : 1);
    return (int64_t)figure_clamp(USUAL_VALUES / ((double)curves + 1), 2, MOST_BAND_POINTS);
}

void handle_job_bands(struct request *request, json_object *reply)
{
    struct job_hosts hosts;
    struct bands bands = {0};
    int64_t outliers = request_number(request, "outliers", USUAL_OUTLIERS, 0, MOST_OUTLIERS);
    if (job_hosts_open(&hosts, request)) {
        struct plot plot = curves_choose_steps(&hosts, most_points(&hosts), reply);
        shape_count(reply, "hosts", (int64_t)hosts.count);
        read_bands(&hosts, &plot, &bands);
        put_bands(request, json_put_array(reply, "bands"), &bands, (size_t)outliers);
    }
    job_hosts_clear(&hosts);
}

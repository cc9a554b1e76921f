/* It goes through a temporary file, so it is of one moment, whole or refused, in little memory. */
#include "server/api/jobs_csv.h"

#include <string.h>

#include "analysis/footprint.h"
#include "base/array.h"
#include "base/csv_cell.h"
#include "server/api/job_list.h"
#include "server/api/shapes.h"
#include "server/api/wire.h"

#define MOST_EXPORTED_JOBS 500000
#define JOBS_AT_ONCE 20000
#define MOST_EXPORTS 2           /* at one time, so that pages still find a worker */
#define UTF8_MARK "\xef\xbb\xbf" /* without it, Excel takes the text for the local code page */

/* Headed by their place in a job's JSON, as in the client's CSV. */
static const struct column {
    const char *key, *inner;
    const char *in_kwh; /* the header, if the joules are converted */
} columns[] = {
    {"id"},
    {"attempt"},
    {"cluster"},
    {"name"},
    {"user"},
    {"account"},
    {"partition"},
    {"qos"},
    {"state"},
    {"submit"},
    {"start"},
    {"end"},
    {"runtime_s"},
    {"nodes"},
    {"cpus"},
    {"gpus"},
    {"energy_j", "total", "energy_kwh"},
    {"host_energy_j", NULL, "host_energy_kwh"},
    {"energy_j", "gpu", "gpu_energy_kwh"},
    {"facility_energy_j", NULL, "facility_energy_kwh"},
    {"co2e_g"},
    {"host_co2e_g"},
    {"gpu_co2e_g"},
    {"provider"},
    {"provider_coverage"},
    {"cost"},
    {"currency"},
    {"total_basis"},
    {"coverage"},
    {"source"},
    {"cpu_util_pct"},
    {"mem_used_pct"},
    {"gpu_util_pct"},
    {"gpu_mem_used_pct"},
    {"mem_peak_bytes"},
    {"gpu_mem_peak_bytes"},
    {"allocated_cpu_s"},
    {"allocated_gpu_s"},
    {"read_bytes"},
    {"write_bytes"},
    {"energy_j", "total"},
    {"energy_j", "cpu"},
    {"energy_j", "dram"},
    {"energy_j", "gpu"},
    {"energy_j", "other"},
    {"unsplit_energy_j"},
    {"modelled_energy_j"},
};

static const char *const provider_keys[] = {"co2e_g_by_provider", "host_co2e_g_by_provider",
                                            "gpu_co2e_g_by_provider"};

/* The job is NULL for the header. */
static void write_cell(FILE *out, const struct column *column, json_object *job)
{
    json_object *value = job ? json_object_object_get(job, column->key) : NULL;
    if (value && column->inner)
        value = json_object_object_get(value, column->inner);
    if (!job && column->in_kwh)
        fputs(column->in_kwh, out);
    else if (!job)
        fprintf(out, "%s%s%s", column->key, column->inner ? "." : "",
                column->inner ? column->inner : "");
    else if (value && column->in_kwh)
        fprintf(out, "%.12g", json_object_get_double(value) / JOULES_PER_KWH);
    else if (json_object_is_type(value, json_type_string))
        csv_cell_write(out, json_object_get_string(value));
    else if (value)
        fputs(json_object_get_string(value), out);
    putc(',', out);
}

static void write_row(const struct request *request, json_object *job)
{
    FILE *out = request->answer_file;
    const struct rates *rates = request->rates;
    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
        write_cell(out, &columns[i], job);
    for (size_t i = 0; rates->provider_count > 1 && i < rates->provider_count; i++) {
        for (size_t k = 0; k < ARRAY_LENGTH(provider_keys); k++)
            write_cell(out, &(struct column){provider_keys[k], rates->providers[i]->name}, job);
    }
    char warnings[2048] = "";
    json_object *list = job ? json_object_object_get(job, "warnings") : NULL;
    for (size_t i = 0; list && i < json_object_array_length(list); i++)
        snprintf(strchr(warnings, '\0'), sizeof warnings - strlen(warnings), "%s%s", i ? " " : "",
                 json_object_get_string(json_object_array_get_idx(list, i)));
    csv_cell_write(out, job ? warnings : "warnings");
    fputs("\r\n", out);
}

static void write_job(void *self, const struct job *job)
{
    json_object *object = json_object_new_object();
    if (object) {
        shape_job(self, object, job);
        write_row(self, object);
    } else {
        request_no_memory(self);
    }
    json_object_put(object);
}

static void write_jobs(struct request *request, struct job_search search)
{
    char after[JOB_CURSOR_BYTES], next[JOB_CURSOR_BYTES] = "";
    FILE *out = request->answer_file;
    fputs(UTF8_MARK, out);
    write_row(request, NULL);
    search.limit = JOBS_AT_ONCE;
    do {
        job_list_page(request, &search, write_job, request, next);
        search.after = memcpy(after, next, sizeof after);
    } while (next[0] && !request->status);
    if (fflush(out) != 0 || ferror(out))
        request_refuse(request, 503, "cannot write the list to the server's /tmp");
    request->answer_size = (size_t)ftello(out);
    request->answer_type = "text/csv; charset=utf-8; header=present";
    answer_header(request, "Content-Disposition", "attachment; filename=\"jobs.csv\"");
}

void jobs_csv_answer(struct request *request, struct job_search search)
{
    if (request->counters->exports++ >= MOST_EXPORTS)
        request_refuse(request, 503, "other lists are being exported; try again shortly");
    else if (store_has_more_jobs(request->store, &search, MOST_EXPORTED_JOBS))
        request_refuse(request, 400, "the list has over %d jobs; choose a shorter period",
                       MOST_EXPORTED_JOBS);
    else if (!(request->answer_file = tmpfile()))
        request_refuse(request, 503, "cannot make a file in the server's /tmp");
    else
        write_jobs(request, search);
    request->counters->exports--;
}

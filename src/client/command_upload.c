#include <stdlib.h>

#include "base/textfile.h"
#include "client/link.h"
#include "client/sheet.h"
#include "format/json_value.h"

#define MOST_REPORT_BYTES ((size_t)1 << 30)

static json_object *copy_keys(json_object *from, const char *const *keys)
{
    json_object *to = json_object_new_object();
    for (; *keys; keys++) {
        if (value_at(from, *keys))
            json_object_object_add(to, *keys, json_object_get(value_at(from, *keys)));
    }
    return to;
}

static void copy_list(json_object *to, json_object *from, const char *name, const char *const *keys)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < value_count(from, name); i++)
        json_object_array_add(list, copy_keys(value_item(from, name, i), keys));
    json_object_object_add(to, name, list);
}

/* Only what the server keeps leaves the node: not the command line, for one. */
static json_object *excerpt(json_object *report)
{
    static const char *const of_run[] = {"app",   "run_id", "complete",  "exit_status",
                                         "start", "end",    "runtime_s", NULL};
    static const char *const of_host[] = {"name",
                                          "runtime_s",
                                          "energy_j",
                                          "basis",
                                          "coverage",
                                          "own_energy_j",
                                          "shared",
                                          "allocated_cpus",
                                          "command_cpu_s",
                                          "command_mem_peak_bytes",
                                          "gpu_mem_peak_bytes",
                                          NULL};
    static const char *const of_gpu[] = {
        "name",     "uuid",           "model",           "energy_j",   "basis",
        "util_pct", "mem_peak_bytes", "mem_total_bytes", "temp_max_c", NULL};
    static const char *const of_nic[] = {"name", "tx_bytes", "rx_bytes", NULL};
    json_object *run = copy_keys(report, of_run);
    copy_list(run, report, "hosts", of_host);
    for (size_t i = 0; i < value_count(run, "hosts"); i++) {
        copy_list(value_item(run, "hosts", i), value_item(report, "hosts", i), "gpus", of_gpu);
        copy_list(value_item(run, "hosts", i), value_item(report, "hosts", i), "nics", of_nic);
    }
    return run;
}

int command_upload(struct client *client, char **operands)
{
    const char *path = operands[0] ? operands[0] : "/dev/stdin";
    char *text;
    size_t length;
    if (textfile_read(path, MOST_REPORT_BYTES, &text, &length, &client->err) < 0)
        return -EIO;
    json_object *report = json_tokener_parse(text), *run = excerpt(report), *reply = NULL;
    free(text);
    int rc =
        value_count(run, "hosts")
            ? link_ask(client, &(struct query){"/runs"},
                       json_object_to_json_string_ext(run, JSON_C_TO_STRING_PLAIN), &reply)
            : error_set(&client->err, -EIO, "%s is not from jobwatt report --format json", path);
    if (rc == 0)
        print_clean("Uploaded as job %s, self-reported.", value_text(run, "run_id"));
    json_object_put(reply);
    json_object_put(run);
    json_object_put(report);
    return rc == -EINVAL ? -EIO : rc;
}

#include "cli/net/compare.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/sysroot.h"
#include "base/table.h"
#include "base/textfile.h"
#include "base/units.h"
#include "cli/commands.h"
#include "format/net/read.h"
#include "report/net/sides.h"

bool net_compare_wants(const char *path)
{
    char head[1024];
    struct stat status;
    /* Opening a pipe to look would take its contents. */
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    sysroot_read_text(&sysroot_own, head, sizeof head, "%s", path);
    return strstr(head, "\"net_diff\"") || strstr(head, "\"net_snapshot\"") ||
           strstr(head, "\"input_path\"") || strstr(head, "\"counter_name\"");
}

struct experiment {
    const char *path;
    double seconds;
    struct text_list *warnings;
};

static double number_of(json_object *value)
{
    return json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double)
               ? json_object_get_double(value)
               : NAN;
}

/* Those that were reset or saturated have no number. */
static int add_counters(json_object *counters, struct net_side *side)
{
    struct json_object_iterator end = json_object_iter_end(counters);
    int rc = 0;
    for (struct json_object_iterator at = json_object_iter_begin(counters);
         rc == 0 && !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
        rc = net_side_add_counter(side, json_object_iter_peek_name(&at),
                                  number_of(json_object_iter_peek_value(&at)));
    return rc;
}

static int fill_side(json_object *root, struct experiment *experiment, struct net_side *side,
                     struct error *err)
{
    static const char *const kinds[] = {"counters", "reset", "saturated"};
    const char *path = experiment->path;
    json_object *network = net_json_get(root, "network", json_type_object);
    json_object *nics = net_json_get(root, "nics", json_type_array);
    if (!network || !nics)
        return error_set(err, -EINVAL,
                         "%s is not from \"jobwatt net diff --format json\"; that command compares "
                         "snapshots, and this one two of its reports, or two runs",
                         path);
    for (int measure = 0; measure < NET_MEASURES; measure++)
        spread_add(&side->measures[measure],
                   number_of(json_object_object_get(network, net_measures[measure].key)));
    side->rounds_with_counters = 1;
    side->lists_all = true;
    for (size_t i = 0; i < json_object_array_length(nics); i++) {
        for (size_t k = 0; k < ARRAY_LENGTH(kinds); k++) {
            json_object *counters =
                net_json_get(json_object_array_get_idx(nics, i), kinds[k], json_type_object);
            if (counters && add_counters(counters, side) < 0)
                return error_no_memory(err);
        }
    }
    experiment->seconds = number_of(json_object_object_get(root, "elapsed_s"));
    json_object *warnings = net_json_get(root, "warnings", json_type_array);
    for (size_t i = 0; warnings && i < json_object_array_length(warnings); i++) {
        json_object *warning = json_object_array_get_idx(warnings, i);
        if (json_object_is_type(warning, json_type_string))
            text_list_addf(experiment->warnings, "%s: %s", path, json_object_get_string(warning));
    }
    return 0;
}

static int read_side(struct experiment *experiment, struct net_side *side, struct error *err)
{
    const char *path = experiment->path;
    struct stat status;
    char *text = NULL;
    size_t length;
    json_object *root = NULL;
    int rc = 0;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (!is_folder && (rc = textfile_read(path, NET_FILE_MOST_BYTES, &text, &length, err)) == 0)
        rc = net_json_parse(text, length, path, &root, err);
    if (rc == 0)
        rc = fill_side(root, experiment, side, err);
    json_object_put(root);
    free(text);
    return rc;
}

static void print_experiment(const char *label, const struct experiment *experiment)
{
    char text[UNITS_TEXT];
    bool timed = experiment->seconds > 0;
    paragraph_print(stdout, 2, "%s: %s%s%s", label, experiment->path, timed ? ", over " : "",
                    timed ? units_duration(text, experiment->seconds) : "");
}

int net_compare(char *const paths[2], bool json)
{
    struct net_side sides[2] = {0};
    struct text_list warnings = {0};
    struct experiment before = {paths[0], NAN, &warnings}, after = {paths[1], NAN, &warnings};
    struct error err;
    int status = EXIT_SUCCESS;
    if (read_side(&before, &sides[0], &err) < 0 || read_side(&after, &sides[1], &err) < 0) {
        status = complain(EXIT_FAILURE, "%s", err.text);
    } else if (json) {
        json_object *root = json_object_new_object();
        json_put_whole(root, "schema", 1);
        net_sides_put_json(sides, root);
        json_put_texts(root, "warnings", &warnings);
        json_print(root, stdout);
    } else {
        print_experiment("Before", &before);
        print_experiment("After", &after);
        net_sides_write_text(sides, stdout);
        for (size_t i = 0; i < warnings.count; i++)
            paragraph_print(stdout, 2, "Warning: %s", warnings.items[i]);
    }
    text_list_clear(&warnings);
    net_side_clear(&sides[0]);
    net_side_clear(&sides[1]);
    return status;
}

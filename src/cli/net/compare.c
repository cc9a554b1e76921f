#include "cli/net/compare.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/sysroot.h"
#include "base/table.h"
#include "base/textfile.h"
#include "cli/commands.h"
#include "format/net/read.h"
#include "report/net/sides.h"

bool net_compare_wants(const char *path)
{
    char head[128];
    struct stat status;
    /* Opening a pipe to look would take its contents. */
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    sysroot_read_text(&sysroot_own, head, sizeof head, "%s", path);
    return strstr(head, "\"net_diff\"") || strstr(head, "\"net_snapshot\"") ||
           strstr(head, "\"input_path\"");
}

static int add_counters(json_object *counters, struct net_side *side)
{
    struct json_object_iterator end = json_object_iter_end(counters);
    int rc = 0;
    for (struct json_object_iterator at = json_object_iter_begin(counters);
         rc == 0 && !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
        rc = net_side_add_counter(side, json_object_iter_peek_name(&at),
                                  json_object_get_double(json_object_iter_peek_value(&at)));
    return rc;
}

static int fill_side(json_object *root, const char *path, struct net_side *side, struct error *err)
{
    json_object *network = net_json_get(root, "network", json_type_object);
    json_object *nics = net_json_get(root, "nics", json_type_array);
    if (!network || !nics)
        return error_set(err, -EINVAL,
                         "%s is not from \"jobwatt net diff --format json\"; that command compares "
                         "snapshots, and this one two of its reports, or two runs",
                         path);
    for (int measure = 0; measure < NET_MEASURES; measure++) {
        json_object *value = json_object_object_get(network, net_measures[measure].key);
        spread_add(&side->measures[measure], value ? json_object_get_double(value) : NAN);
    }
    side->rounds_with_counters = 1;
    for (size_t i = 0; i < json_object_array_length(nics); i++) {
        json_object *counters =
            net_json_get(json_object_array_get_idx(nics, i), "counters", json_type_object);
        if (counters && add_counters(counters, side) < 0)
            return error_no_memory(err);
    }
    return 0;
}

static int read_side(const char *path, struct net_side *side, struct error *err)
{
    char *text = NULL;
    size_t length;
    json_object *root = NULL;
    int rc = 0;
    if (net_compare_wants(path) &&
        (rc = textfile_read(path, NET_FILE_MOST_BYTES, &text, &length, err)) == 0)
        rc = net_json_parse(text, length, path, &root, err);
    if (rc == 0)
        rc = fill_side(root, path, side, err);
    json_object_put(root);
    free(text);
    return rc;
}

int net_compare(char *const paths[2], bool json)
{
    struct net_side sides[2] = {0};
    struct error err;
    int status = EXIT_SUCCESS;
    if (read_side(paths[0], &sides[0], &err) < 0 || read_side(paths[1], &sides[1], &err) < 0) {
        status = complain(EXIT_FAILURE, "%s", err.text);
    } else if (json) {
        json_object *root = json_object_new_object();
        json_put_whole(root, "schema", 1);
        net_sides_put_json(sides, root);
        json_print(root, stdout);
    } else {
        paragraph_print(stdout, 2, "Before: %s", paths[0]);
        paragraph_print(stdout, 2, "After: %s", paths[1]);
        net_sides_write_text(sides, stdout);
    }
    net_side_clear(&sides[0]);
    net_side_clear(&sides[1]);
    return status;
}

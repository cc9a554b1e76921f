#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/folder.h"
#include "cli/series.h"

static int print_recording(struct series *series, const struct listed_recording *listed)
{
    struct recording_outcome outcome = {0};
    struct error err;
    if (series_add(series, listed, &outcome, &err) < 0)
        return complain(EXIT_FAILURE, "%s", err.text);
    if (outcome.damaged_places || !outcome.complete)
        complain(0, "warning: %s is %s; what could be read is given", listed->path,
                 outcome.damaged_places ? "damaged" : "incomplete");
    return EXIT_SUCCESS;
}

/* Goes on after a bad file, and fails at the end. */
static int print_place(const char *path)
{
    struct series series = {.out = stdout};
    struct recording_list list = {0};
    struct text_list failures = {0}, copies = {0};
    int status = EXIT_SUCCESS;
    recording_list_add_place(&list, path, 0, &failures);
    recording_list_settle(&list, &copies);
    for (size_t i = 0; i < failures.count; i++)
        status = complain(EXIT_FAILURE, "%s", failures.items[i]);
    for (size_t i = 0; i < copies.count; i++)
        complain(0, "warning: %s", copies.items[i]);
    for (size_t i = 0; i < list.count; i++) {
        if (print_recording(&series, &list.items[i]) != EXIT_SUCCESS)
            status = EXIT_FAILURE;
    }
    text_list_clear(&failures);
    text_list_clear(&copies);
    recording_list_clear(&list);
    claims_clear(&series.claims);
    return status;
}

int command_series(const struct config *config, char **operands)
{
    const char *path = operands[0] ? operands[0] : option_text(config, OPT_OUT);
    char run[PATH_MAX];
    struct stat file;
    struct error err;
    if (stat(path, &file) < 0)
        return complain(EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno));
    bool is_folder = S_ISDIR(file.st_mode);
    if (is_folder && folder_find_run(path, run, &err) < 0)
        return complain(EXIT_FAILURE, "%s", err.text);
    if (option_is_on(config, OPT_WHICH)) {
        puts(is_folder ? run : path);
        return EXIT_SUCCESS;
    }
    return print_place(is_folder ? run : path);
}

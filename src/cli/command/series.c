#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sysroot.h"
#include "cli/commands.h"
#include "cli/folder.h"
#include "cli/series.h"

static int print_file(struct series *series, const char *path)
{
    struct recording_outcome outcome = {0};
    struct error err;
    int fd = sysroot_open_path(path);
    if (fd < 0)
        return complain(EXIT_FAILURE, "cannot read %s: %s", path, strerror(-fd));
    int rc = series_add(series, fd, &outcome, &err);
    close(fd);
    if (rc == -EEXIST)
        return complain(EXIT_SUCCESS, "warning: %s: %s; it is left out", path, err.text);
    if (rc < 0)
        return complain(EXIT_FAILURE, "%s: %s", path, err.text);
    if (outcome.damaged_places || !outcome.complete)
        complain(0, "warning: %s is %s; what could be read is given", path,
                 outcome.damaged_places ? "damaged" : "incomplete");
    return EXIT_SUCCESS;
}

/* Goes on after a bad file, and fails at the end. */
static int print_run(struct series *series, const char *folder)
{
    struct text_list names;
    char path[PATH_MAX];
    int status = EXIT_SUCCESS;
    if (folder_list_recordings(folder, &names) < 0 || !names.count)
        status = complain(EXIT_FAILURE, "cannot list the recordings in %s", folder);
    for (size_t i = 0; i < names.count; i++) {
        if (!folder_join(path, folder, names.items[i]))
            status = complain(EXIT_FAILURE, "the path of %s is too long", names.items[i]);
        else if (print_file(series, path) != EXIT_SUCCESS)
            status = EXIT_FAILURE;
    }
    text_list_clear(&names);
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
    struct series series = {.out = stdout};
    int status = is_folder ? print_run(&series, run) : print_file(&series, path);
    series_clear(&series);
    return status;
}

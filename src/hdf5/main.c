/* jobwatt-hdf5: the only program that loads libhdf5. See format/perun/hdf5.c for its caller. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "convert.h"
#include "format/perun/wire.h"

#define CAUSE_BYTES 256

static herr_t note_cause(unsigned depth, const H5E_error2_t *error, void *cause)
{
    const char *number = strstr(error->desc, "errno = ");
    if (depth == 0)
        snprintf(cause, CAUSE_BYTES, "%s",
                 number ? strerror((int)strtol(number + strlen("errno = "), NULL, 10))
                        : error->desc);
    return 0;
}

/* The first failure is the cause; those after it come of tidying up. */
static herr_t on_failure(hid_t stack, void *cause)
{
    return *(char *)cause ? 0 : H5Ewalk2(stack, H5E_WALK_UPWARD, note_cause, cause);
}

static bool send_file(struct perun_tree *tree, const char *path, const char *only_run,
                      struct error *refusal)
{
    struct perun_item *root = perun_add(tree, NULL, PERUN_GROUP, "/");
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0 || !convert_from_file(file, only_run, tree, root, refusal) || tree->failure)
        return false;
    FILE *out = fdopen(STDIN_FILENO, "w");
    if (out)
        perun_wire_write(root, out);
    return out && fclose(out) == 0;
}

static bool receive_file(struct perun_tree *tree, const char *path, bool merges)
{
    const struct perun_item *root = perun_wire_read(tree, stdin);
    if (!root)
        return false;
    hid_t file = merges ? H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT)
                        : H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    return file >= 0 && convert_to_file(file, tree, root) && H5Fclose(file) >= 0;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("jobwatt-hdf5 is run by jobwatt; see jobwatt report --help\n", stderr);
        return 2;
    }
    /* Locks fail on some cluster file systems, and no two processes ever write one file. */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    signal(SIGXFSZ, SIG_IGN);
    char cause[CAUSE_BYTES] = "";
    H5Eset_auto2(H5E_DEFAULT, on_failure, cause);
    struct perun_tree tree = {.scratch_fd = STDOUT_FILENO};
    struct error refusal = {""};
    bool done = strcmp(argv[1], "read") == 0
                    ? send_file(&tree, argv[2], argv[3], &refusal)
                    : receive_file(&tree, argv[2], strcmp(argv[1], "merge") == 0);
    if (!done)
        fprintf(stderr, "%s\n",
                refusal.text[0] ? refusal.text
                : tree.failure  ? strerror(-tree.failure)
                : cause[0]      ? cause
                                : "the conversion was cut short");
    /* libhdf5's exit handler can crash on a file that it failed to close. */
    _exit(done ? EXIT_SUCCESS : EXIT_FAILURE);
}

#include "format/perun/hdf5.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/program.h"
#include "base/spawn.h"
#include "base/text.h"
#include "format/perun/wire.h"

/* The items pass over its standard input, a socket; the scratch file is its standard output. */
struct helper {
    pid_t pid;
    FILE *items;
    int complaints;
    struct sigaction on_pipe;
};

static int find_program(char path[PATH_MAX], struct error *err)
{
    if (program_find_beside(PERUN_HDF5_PROGRAM, path))
        return 0;
    return error_set(err, -ENOPKG,
                     "HDF5 files need the program " PERUN_HDF5_PROGRAM " beside jobwatt; it is "
                     "built where libhdf5 and its headers are installed");
}

int perun_hdf5_check(struct error *err)
{
    char path[PATH_MAX];
    return find_program(path, err);
}

static int start(struct helper *helper, const struct perun_tree *tree, const char *verb,
                 const char *path, const char *run, struct error *err)
{
    char program[PATH_MAX];
    int items[2] = {-1, -1}, said[2] = {-1, -1};
    int rc = find_program(program, err);
    if (rc < 0)
        return rc;
    *helper = (struct helper){0};
    const char *argv[] = {program, verb, path, run, NULL};
    /* Ignored, it would cost us the status. Otherwise it is left alone, as one may be pending. */
    struct sigaction on_child;
    if (sigaction(SIGCHLD, NULL, &on_child) == 0 && on_child.sa_handler == SIG_IGN)
        signal(SIGCHLD, SIG_DFL);
    if (tree->failure)
        rc = tree->failure;
    else if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, items) < 0 ||
             pipe2(said, O_CLOEXEC | O_NONBLOCK) < 0 ||
             !(helper->items = fdopen(items[0], strcmp(verb, "read") == 0 ? "r" : "w")))
        rc = errno ? -errno : -EIO;
    else
        rc = spawn_program(&(struct spawn){argv, {items[1], tree->scratch_fd, said[1]}},
                           &helper->pid);
    close(items[1]);
    close(said[1]);
    helper->complaints = said[0];
    if (rc == 0) {
        sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &helper->on_pipe);
        return 0;
    }
    helper->items ? fclose(helper->items) : close(items[0]);
    close(said[0]);
    return error_set(err, -EIO, "cannot convert %s: %s", path, strerror(-rc));
}

static int finish(struct helper *helper, const char *verb, const char *path, struct error *err)
{
    char said[512];
    int status = -1;
    fclose(helper->items);
    while (waitpid(helper->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    ssize_t length = read(helper->complaints, said, sizeof said - 1);
    close(helper->complaints);
    sigaction(SIGPIPE, &helper->on_pipe, NULL);
    if (status == 0)
        return 0;
    said[length > 0 ? length : 0] = '\0';
    said[strcspn(said, "\n")] = '\0';
    if (WIFSIGNALED(status))
        return error_set(err, -EIO, "cannot %s %s: the HDF5 library was stopped (%s)", verb, path,
                         strsignal(WTERMSIG(status)));
    return error_set(err, -EIO, "cannot %s %s: %s", verb, path, said);
}

int perun_hdf5_read(struct perun_tree *tree, const char *path, const char *only_run,
                    struct perun_item **root, struct error *err)
{
    struct helper helper;
    int rc = start(&helper, tree, "read", path, only_run, err);
    if (rc < 0)
        return rc;
    *root = perun_wire_read(tree, helper.items);
    rc = finish(&helper, "read", path, err);
    return rc < 0 || *root ? rc : error_set(err, -ENOMEM, "cannot read %s: it is too large", path);
}

static int send_items(struct perun_tree *tree, const struct perun_item *root, const char *verb,
                      const char *path, struct error *err)
{
    struct helper helper;
    int rc = start(&helper, tree, verb, path, NULL, err);
    if (rc < 0)
        return rc;
    perun_wire_write(root, helper.items);
    return finish(&helper, "write", path, err);
}

int perun_hdf5_write(struct perun_tree *tree, const struct perun_item *root, const char *path,
                     struct error *err)
{
    return send_items(tree, root, "write", path, err);
}

int perun_hdf5_pour(struct perun_tree *tree, const struct perun_item *root, const char *path,
                    struct error *err)
{
    const char *folder = getenv("TMPDIR");
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s/jobwatt-XXXXXX", folder ? folder : "/tmp");
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return error_set(err, -EIO, "cannot write %s: %s", draft, strerror(errno));
    close(fd);
    int rc = perun_hdf5_write(tree, root, draft, err);
    fd = rc < 0 ? -1
         : path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                : dup(STDOUT_FILENO);
    int copied = rc < 0 ? 0 : fd < 0 ? -errno : file_copy(draft, fd);
    if (fd >= 0 && close(fd) < 0 && copied == 0)
        copied = -errno;
    unlink(draft);
    return copied < 0 ? error_set(err, -EIO, "cannot write %s: %s",
                                  path ? path : "to standard output", strerror(-copied))
                      : rc;
}

int perun_hdf5_merge(struct perun_tree *tree, const struct perun_item *root, const char *path,
                     struct error *err)
{
    return send_items(tree, root, "merge", path, err);
}

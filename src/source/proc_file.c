#include "source/proc_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_BYTES (16U << 20)

/* The kernel may stop at a page's end, short of the file's; only a read that left room is whole. */
#define SURELY_WHOLE_BELOW 3584

static bool grow(struct proc_file *file)
{
    size_t size = file->size ? file->size * 2 : 8192;
    char *text = size <= MAX_BYTES ? realloc(file->text, size) : NULL;
    if (text) {
        file->text = text;
        file->size = size;
    }
    return text != NULL;
}

ON_TICK const char *proc_file_read(struct proc_file *file)
{
    size_t used = 0;
    ssize_t length;
    do {
        if (file->size - used < 4096 && !grow(file))
            return "";
        length = sysroot_pread(file->fd, file->text + used, file->size - used - 1, (off_t)used);
        if (length < 0)
            return "";
        used += (size_t)length;
    } while (length >= SURELY_WHOLE_BELOW);
    file->text[used] = '\0';
    return file->text;
}

int proc_file_open(struct proc_file *file, const struct sysroot *root, const char *name,
                   struct error *err)
{
    *file = (struct proc_file){.fd = sysroot_open(root, "/proc/%s", name)};
    if (file->fd >= 0)
        return 0;
    return error_set(err, file->fd == -ENOENT ? -ENODEV : file->fd, "cannot read %s/%s: %s",
                     root->proc, name, strerror(-file->fd));
}

void proc_file_close(struct proc_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    free(file->text);
}

const char *proc_file_next_line(const char *line)
{
    /* Plain loops: on a tick, each page of libc that is touched costs more than these do. */
    while (*line && *line++ != '\n') {
    }
    return line;
}

ON_TICK bool proc_file_field(const char *text, const char *label, uint64_t *value)
{
    for (; *text; text = proc_file_next_line(text)) {
        const char *rest = text_after(text, label);
        if (rest)
            return text_scan_u64(&rest, value);
    }
    return false;
}

#include "agent/stacks/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define PIPE_BYTES (1 << 20)
#define CHUNK_BYTES 65536
#define END_PATIENCE_NS (5 * NS_PER_S)

int stacks_feed_start(struct stacks_feed *feed, unsigned rate_hz, const struct stacks_group *group,
                      struct error *err)
{
    int ends[2];
    pid_t pid;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, -EMFILE, "cannot make a pipe: %s", strerror(errno));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    int fd = stacks_program_start(rate_hz, group, ends[1], &pid, err);
    close(ends[1]);
    if (fd < 0) {
        close(ends[0]);
        return fd;
    }
    *feed = (struct stacks_feed){pid, fd, ends[0]};
    return 0;
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void stacks_feed_end(struct stacks_feed *feed, int64_t now_ns)
{
    close_once(&feed->orders_fd);
    feed->deadline_ns = feed->deadline_ns ? feed->deadline_ns : now_ns + END_PATIENCE_NS;
}

/* With too much waiting, it is left in the pipe: the program then stalls, and loses samples. */
static void fill(struct stacks_feed *feed)
{
    for (size_t got = 0;
         feed->output_fd >= 0 && got < PIPE_BYTES && feed->length < STACKS_MOST_LINE_BYTES;) {
        char *text = realloc(feed->text, feed->length + CHUNK_BYTES);
        if (!text)
            return;
        feed->text = text;
        ssize_t count = read(feed->output_fd, text + feed->length, CHUNK_BYTES);
        if (count == 0)
            close_once(&feed->output_fd);
        if (count <= 0)
            return;
        feed->length += (size_t)count;
        got += (size_t)count;
    }
}

bool stacks_feed_read(struct stacks_feed *feed, struct stacks_reader *reader, int64_t horizon_ns,
                      int64_t now_ns)
{
    fill(feed);
    if (feed->deadline_ns && now_ns >= feed->deadline_ns)
        close_once(&feed->output_fd);
    size_t taken = 0;
    int rc = 0;
    for (char *end; rc == 0 && taken < feed->length &&
                    (end = memchr(feed->text + taken, '\n', feed->length - taken));) {
        *end = '\0';
        rc = stacks_reader_take(reader, feed->text + taken, horizon_ns);
        *end = '\n';
        taken = rc == 0 ? (size_t)(end + 1 - feed->text) : taken;
    }
    if (taken)
        memmove(feed->text, feed->text + taken, feed->length -= taken);
    return rc == -EAGAIN ||
           (rc == 0 && feed->output_fd >= 0 && feed->length < STACKS_MOST_LINE_BYTES);
}

void stacks_feed_clear(struct stacks_feed *feed)
{
    if (!feed->pid)
        return;
    kill(feed->pid, SIGKILL); /* without CAP_KILL, the closing has to do */
    close_once(&feed->orders_fd);
    close_once(&feed->output_fd);
    free(feed->text);
    *feed = (struct stacks_feed){0};
}

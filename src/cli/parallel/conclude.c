/* Hosts tell each other that they are done by empty files, so waiting costs one listing a look. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/folder.h"
#include "cli/naming.h"
#include "cli/parallel/node.h"
#include "cli/publish.h"
#include "cli/rounds.h"

#define DONE_FOLDER ".done"
/* After a failure the launcher may be about to kill us, or be waiting for us to fail. */
#define HURRIED_WAIT_NS (500 * NS_PER_MS)
/* Where the launcher gives no size, the hosts that have started in this time are all there is. */
#define UNSIZED_WAIT_NS (500 * NS_PER_MS)

static void leave_word(const struct session *session, unsigned ranks, bool failed)
{
    char path[PATH_MAX], host[NAMING_FILE_BYTES], name[NAME_MAX + 1];
    naming_file(session->info.host.name, host);
    snprintf(name, sizeof name, "%u-%u-%d-%s", session->info.round, ranks, failed, host);
    if (!folder_join(path, session->folder, DONE_FOLDER))
        return;
    mkdir(path, 0777);
    int fd = folder_join(path, path, name) ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (fd >= 0)
        close(fd);
}

static size_t hosts_started(const struct session *session)
{
    struct text_list names;
    folder_list_recordings(session->folder, &names);
    char ending[32];
    snprintf(ending, sizeof ending, "+r%u" RECORDING_SUFFIX, session->info.round);
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++)
        count += session->info.round ? strstr(names.items[i], ending) != NULL
                                     : !strchr(names.items[i], '+');
    text_list_clear(&names);
    return count;
}

static bool all_done(const struct session *session, bool *failed)
{
    char prefix[16];
    snprintf(prefix, sizeof prefix, "%u-", session->info.round);
    struct text_list names;
    sysroot_list(&sysroot_own, &names, prefix, "%s/" DONE_FOLDER, session->folder);
    uint64_t total = 0, ranks;
    for (size_t i = 0; i < names.count; i++) {
        const char *at = text_after(names.items[i], prefix);
        total += text_scan_u64(&at, &ranks) ? ranks : 0;
        *failed |= text_after(at, "-1") != NULL;
    }
    size_t hosts = names.count;
    text_list_clear(&names);
    unsigned expected = session->info.launch.rank_count;
    return expected ? total >= expected : hosts >= hosts_started(session);
}

static void await_hosts(const struct session *session, bool *failed, int socket)
{
    int64_t began_ns = clock_monotonic_ns(), pause_ns = 5 * NS_PER_MS;
    int64_t deadline_ns = began_ns + (int64_t)(option_number(session->config, OPT_WAIT) * 1e9);
    int64_t earliest_ns = session->info.launch.rank_count ? 0 : session->start_ns + UNSIZED_WAIT_NS;
    for (int64_t now_ns = began_ns; now_ns < deadline_ns; now_ns = clock_monotonic_ns()) {
        if (all_done(session, failed) && now_ns >= earliest_ns)
            return;
        if ((*failed || socket < 0) && deadline_ns > now_ns + HURRIED_WAIT_NS)
            deadline_ns = now_ns + HURRIED_WAIT_NS;
        struct timespec pause = clock_timespec(pause_ns);
        if (ppoll(&(struct pollfd){socket, POLLIN, 0}, 1, &pause, NULL) > 0)
            socket = -1;
        pause_ns += pause_ns < 100 * NS_PER_MS ? pause_ns : 0;
    }
}

void node_conclude(struct session *session, unsigned ranks, bool has_rank_0, bool failed,
                   int socket)
{
    if (session->folder[0]) {
        /* Other hosts see a file on NFS or Lustre only once it has been sent. */
        if (!has_rank_0)
            close(dup(session->fd));
        leave_word(session, ranks, failed);
    }
    if (!has_rank_0) {
        if (session->save_failure)
            complain(0, "warning: the recording of %s could not be saved whole: %s",
                     session->info.host.name, strerror(-session->save_failure));
        return;
    }
    if (session->folder[0])
        await_hosts(session, &failed, socket);
    if (rounds_are_over(session, failed))
        publish_run(session, true);
}

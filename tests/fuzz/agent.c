/*
 * The agent's books on a simulated node. The parts are taken in turn: requests on the socket,
 * ticks, restarts from its own or a given state, names in the spool, gres.conf, and the files of
 * cgroups and processes.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "../rig/shared_node.h"
#include "agent/answers.h"
#include "agent/hook.h"
#include "agent/metrics/metrics.h"
#include "agent/spool.h"
#include "ledger/message.h"
#include "support/checks.h"
#include "support/fuzz.h"

#define MOST_TICKS 12

static struct sim sim;

/* The linker's --wrap leads here, since requests are timed by the clock itself. */
int64_t monotonic_ns(void) __asm__("__wrap_clock_monotonic_ns");
int64_t unix_ns(void) __asm__("__wrap_clock_unix_ns");

int64_t monotonic_ns(void)
{
    return sim.time_ns;
}

int64_t unix_ns(void)
{
    return sim.time_ns + SIM_UNIX_OFFSET_NS;
}

/* Only the CPUs' topology outlasts an input. */
static void begin(void)
{
    static struct sim model;
    char devices[PATH_MAX + 16];
    if (!model.folder[0])
        sim_create(&model, scratch_lasting_folder(), 5 * NS_PER_S);
    snprintf(devices, sizeof devices, "%s/devices", model.folder);
    CHECK(symlink(devices, "devices") == 0);
    sim = model;
    TEXT_COPY(sim.folder, ".");
    sim.root = (struct sysroot){".", "proc", "dev"};
    sim.settings.root = &sim.root;
    sim.settings.gres_path = "gres.conf";
    sim.settings.gres_path_is_given = true;
    sim.settings.profiling.forbidden = PROFILER_ALL;
    sim.has_node_meter = true;
    sim_start_agent(&sim, NULL);
}

static void take_request(const struct part *part)
{
    struct link_packet request, answer;
    struct ucred peer = {42, part_is(part, "request") ? 0 : geteuid() + 1000};
    struct question question = {0};
    bool has_news, is_trusted = answers_trust(&peer);
    snprintf(request.text, sizeof request.text, "%s", part->data);
    request.length = strlen(request.text);
    if (is_trusted && (link_is(&request, "job-start") || link_is(&request, "job-end"))) {
        hook_deliver(&request, sim.books, false);
        return;
    }
    const char *refusal = is_trusted && hook_is_of_step(&request)
                              ? hook_take_step(&request, sim.books, &question, &has_news)
                              : answers_admit(sim.books, &peer, &request, &question);
    if (refusal)
        answers_conclude(&answer, refusal);
    else
        answers_give(sim.books, &peer, &question, &answer);
    CHECK(answer.length == strlen(answer.text));
    check_text(answer.text);
    fputs(answer.text, stdout);
}

/* The server must take whatever the books write. */
static void push(void)
{
    size_t mark = transcript_mark();
    bool is_interim;
    CHECK(books_write_message(sim.books, stdout, &is_interim) == 0);
    for (const char *line = transcript_since(mark), *end; (end = strchr(line, '\n'));
         line = end + 1) {
        struct ledger_message message;
        struct error err;
        if (ledger_read(line, (size_t)(end - line), &message, &err) < 0)
            fuzz_fail("%s", err.text);
        ledger_clear(&message);
    }
}

static void restart(const char *given)
{
    push();
    char *own = books_save(sim.books);
    const char *state = *given ? given : own;
    puts(own);
    books_destroy(sim.books);
    struct books *trial = books_create(&sim.settings, unix_ns());
    struct error err;
    int rc = books_load(trial, state, sim.time_ns, unix_ns(), &err);
    books_destroy(trial);
    if (rc < 0 && state == own)
        fuzz_fail("%s", err.text);
    puts(rc < 0 ? err.text : "resumed");
    sim_start_agent(&sim, rc < 0 ? NULL : state);
    free(own);
}

static void recover(const char *name)
{
    static struct spool *spool;
    struct error err;
    char path[PATH_MAX];
    CHECK(spool || spool_open(scratch_lasting_folder(), 1 << 20, &spool, &err) == 0);
    snprintf(path, sizeof path, "spool/%.*s", (int)strcspn(name, "/\n"), name);
    int fd = openat(spool_folder_fd(spool), path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    close(fd);
    spool_recover(spool, 7, 3);
    for (struct parcel parcel; spool_next(spool, NULL, &parcel); spool_remove(spool, &parcel)) {
        char *text = spool_read(spool, &parcel);
        CHECK(text);
        printf("parcel %" PRIu64 " of %" PRIu64 "\n", parcel.sequence, parcel.epoch);
        free(text);
    }
    unlinkat(spool_folder_fd(spool), path, 0);
}

static void scrape(void)
{
    struct page page = {0};
    metrics_of_node(&page, sim.books, 0);
    metrics_of_jobs(&page, sim.books);
    metrics_for_ceems(&page, sim.books);
    size_t mark = transcript_mark();
    printf("%.*s", (int)page.length, page.bytes);
    check_text(transcript_since(mark));
    free(page.bytes);
}

static void tick(const char *seconds)
{
    sim_advance(&sim, (int64_t)(strtoull(seconds, NULL, 10) % 2000) * NS_PER_S + !*seconds);
    sim_tick(&sim);
}

void fuzz_target(const struct input *input)
{
    unsigned ticks = 0;
    begin();
    tick("0");
    EACH_PART (part, input) {
        if (part_is(part, "request") || part_is(part, "user"))
            take_request(part);
        else if (part_is(part, "tick") && ticks++ < MOST_TICKS)
            tick(part->data);
        else if (part_is(part, "restart") && ticks++ < MOST_TICKS)
            restart(part->data);
        else if (part_is(part, "spool"))
            recover(part->data);
        else if (text_after(part->name, "fs/") || text_after(part->name, "proc/") ||
                 part_is(part, "gres.conf"))
            scratch_write(part->name, part->data, part->size);
    }
    scrape();
    push();
    books_destroy(sim.books);
}

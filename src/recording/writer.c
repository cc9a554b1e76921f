#include "recording/writer.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "recording/codec.h"
#include "recording/events.h"
#include "recording/layout.h"
#include "recording/mark_codec.h"

/* Weeks of a usual run. Past it the recording ends, rather than take the job's memory. */
#define MAX_UNSAVED_BYTES (64U << 20)

/* Fewer bytes of marks than this go out with the next samples. */
#define MARK_SAVE_BYTES 32768
/* While the disk refuses, marks give way to samples. */
#define MAX_UNSAVED_MARK_BYTES (MAX_UNSAVED_BYTES / 2)

struct written_name {
    char *text;
    unsigned until_sync; /* it has been written if fewer sync marks than this have */
};

struct recording_writer {
    int fd;
    int write_errno;
    bool given_up; /* a record is lost, so no later one could be decoded */
    struct codec *codec;
    uint32_t checksum;
    unsigned since_sync, syncs;
    char *declarations[MAX_SOURCES]; /* the source events, to be repeated */
    bool declared_since_sync;
    bool started;
    int64_t start_ns;
    struct run_end end;
    uint8_t *unsaved;
    size_t unsaved_count, capacity;
    struct written_name *names;
    size_t name_count;
    uint64_t mark_count, marks_at_sync, marks_refused;
};

/* Room at the end of the unsaved bytes, or NULL. */
static uint8_t *reserve(struct recording_writer *writer, size_t count)
{
    size_t needed = writer->unsaved_count + count;
    if (!writer->given_up && needed > writer->capacity) {
        uint8_t *bigger = needed <= MAX_UNSAVED_BYTES ? realloc(writer->unsaved, needed * 2) : NULL;
        writer->given_up = !bigger;
        if (bigger) {
            writer->unsaved = bigger;
            writer->capacity = needed * 2;
        }
    }
    return writer->given_up ? NULL : writer->unsaved + writer->unsaved_count;
}

static void add_bytes(struct recording_writer *writer, const void *bytes, size_t count)
{
    uint8_t *at = reserve(writer, count);
    if (at) {
        memcpy(at, bytes, count);
        writer->unsaved_count += count;
    }
}

static uint8_t *begin_record(struct recording_writer *writer, size_t most_bytes)
{
    writer->given_up |= most_bytes > MAX_RECORD_BYTES;
    uint8_t *at = reserve(writer, MAX_HEAD_BYTES + most_bytes + CHECKSUM_BYTES);
    return at ? at + 1 : NULL; /* most heads are one byte long */
}

ON_TICK static void end_record(struct recording_writer *writer, size_t length, bool is_event)
{
    uint8_t *record = writer->unsaved + writer->unsaved_count, *at = record;
    size_t head = length << 1 | is_event, head_bytes = 1;
    while (head >> 7 * head_bytes)
        head_bytes++;
    if (head_bytes > 1)
        memmove(record + head_bytes, record + 1, length);
    for (; head >= 0x80; head >>= 7)
        *at++ = (uint8_t)(head | 0x80);
    *at++ = (uint8_t)head;
    at += length;
    writer->checksum = record_checksum(writer->checksum, record, (size_t)(at - record));
    uint32_t stored = htole32(writer->checksum);
    memcpy(at, &stored, CHECKSUM_BYTES);
    writer->unsaved_count += (size_t)(at - record) + CHECKSUM_BYTES;
}

static void add_event_text(struct recording_writer *writer, enum event type, const char *text)
{
    size_t length = strlen(text);
    uint8_t *at = begin_record(writer, length + 2);
    if (at) {
        at[0] = (uint8_t)type;
        memcpy(at + 1, text, length + 1);
        end_record(writer, length + 1, true);
    }
}

static void add_event(struct recording_writer *writer, enum event type, json_object *event)
{
    add_event_text(writer, type, json_object_to_json_string_ext(event, JSON_C_TO_STRING_PLAIN));
    json_object_put(event);
}

ON_TICK static void save(struct recording_writer *writer)
{
    while (writer->unsaved_count && writer->fd >= 0) {
        ssize_t written = syscall(SYS_write, writer->fd, writer->unsaved, writer->unsaved_count);
        if (written <= 0) {
            writer->write_errno = written < 0 ? errno : EIO;
            return;
        }
        writer->unsaved_count -= (size_t)written;
        if (writer->unsaved_count)
            memmove(writer->unsaved, writer->unsaved + written, writer->unsaved_count);
    }
}

static void on_source(void *self, unsigned source, const struct catalog *catalog)
{
    struct recording_writer *writer = self;
    /* No report needs the list of what a node does not have. */
    if (catalog->state == SOURCE_ABSENT)
        return;
    writer->given_up |= codec_add_source(writer->codec, source, catalog) < 0;
    json_object *event = event_from_source(source, catalog);
    const char *text = json_object_to_json_string_ext(event, JSON_C_TO_STRING_PLAIN);
    add_event_text(writer, EVENT_SOURCE, text);
    free(writer->declarations[source]);
    writer->declarations[source] = strdup(text);
    writer->declared_since_sync = true;
    json_object_put(event);
}

/* Without its source's event no sample can be decoded, so those are repeated, ever more seldom. */
static void add_sync(struct recording_writer *writer)
{
    add_bytes(writer, SYNC_MARK, SYNC_MARK_BYTES);
    writer->since_sync = 1;
    writer->marks_at_sync = writer->mark_count;
    writer->checksum = 0;
    codec_reset(writer->codec);
    writer->syncs++;
    bool repeat = writer->declared_since_sync || (writer->syncs & (writer->syncs - 1)) == 0;
    writer->declared_since_sync = false;
    for (size_t i = 0; repeat && i < MAX_SOURCES; i++) {
        if (writer->declarations[i])
            add_event_text(writer, EVENT_SOURCE, writer->declarations[i]);
    }
    add_event(writer, EVENT_START, event_from_time(writer->start_ns));
}

ON_TICK static void on_samples(void *self, int64_t time_ns, const struct sample *samples,
                               size_t count)
{
    struct recording_writer *writer = self;
    if (++writer->since_sync > RECORDS_PER_SYNC && writer->started)
        add_sync(writer);
    uint8_t *at = begin_record(writer, codec_max_bytes(writer->codec));
    if (at)
        end_record(writer, codec_encode(writer->codec, time_ns, samples, count, at), false);
    /* Samples before the start go out with it, and those after the stop with the end. */
    if (writer->started && !writer->end.known)
        save(writer);
}

static void on_start(void *self, int64_t time_ns)
{
    struct recording_writer *writer = self;
    writer->started = true;
    writer->start_ns = time_ns;
    add_event(writer, EVENT_START, event_from_time(time_ns));
    save(writer);
}

static void on_stop(void *self, int64_t time_ns)
{
    struct recording_writer *writer = self;
    writer->end.known = true;
    writer->end.time_ns = time_ns;
    add_event(writer, EVENT_STOP, event_from_end(&writer->end));
}

static void add_labelled(struct recording_writer *writer, enum event type, uint64_t number,
                         const char *text)
{
    uint8_t *at = begin_record(writer, 1 + MAX_NUMBER_BYTES + MAX_REGION_TEXT_BYTES);
    if (at) {
        at[0] = (uint8_t)type;
        end_record(writer, (size_t)(labelled_encode(at + 1, number, text) - at), true);
    }
}

static void on_region_name(void *self, uint32_t number, const char *text)
{
    struct recording_writer *writer = self;
    struct written_name *name = number == writer->name_count && number < MAX_REGION_NAMES
                                    ? ARRAY_ADD(writer->names, writer->name_count)
                                    : NULL;
    if (name)
        name->text = strdup(text);
}

/* A name is written before its first mark after each sync mark. False if one is not known. */
static bool add_names(struct recording_writer *writer, const struct mark *marks, size_t count)
{
    for (const struct mark *mark = marks; mark < marks + count; mark++) {
        if (mark->name >= writer->name_count || !writer->names[mark->name].text)
            return false;
        struct written_name *name = &writer->names[mark->name];
        if (name->until_sync <= writer->syncs) {
            add_labelled(writer, EVENT_NAME, mark->name, name->text);
            name->until_sync = writer->syncs + 1;
        }
    }
    return true;
}

static void add_refusal(struct recording_writer *writer)
{
    if (writer->marks_refused)
        add_labelled(writer, EVENT_LOSS, writer->marks_refused,
                     "neither the disk nor memory had room for them");
    writer->marks_refused = 0;
}

static void add_marks(struct recording_writer *writer, const struct mark *marks, size_t count)
{
    if (writer->mark_count - writer->marks_at_sync >= MARKS_PER_SYNC)
        add_sync(writer);
    if (writer->unsaved_count > MAX_UNSAVED_MARK_BYTES || !add_names(writer, marks, count)) {
        writer->marks_refused += count;
        return;
    }
    add_refusal(writer);
    uint8_t *at = begin_record(writer, 1 + MAX_NUMBER_BYTES + count * MAX_MARK_BYTES);
    if (!at)
        return;
    at[0] = EVENT_MARKS;
    end_record(writer, (size_t)(marks_encode(at + 1, writer->mark_count, marks, count) - at), true);
    writer->mark_count += count;
}

static void on_marks(void *self, const struct mark *marks, size_t count)
{
    struct recording_writer *writer = self;
    for (size_t done = 0; done < count; done += MARKS_PER_EVENT)
        add_marks(writer, marks + done,
                  count - done < MARKS_PER_EVENT ? count - done : MARKS_PER_EVENT);
    if (writer->unsaved_count >= MARK_SAVE_BYTES)
        save(writer);
}

static void on_marks_lost(void *self, uint64_t count, const char *reason)
{
    add_labelled(self, EVENT_LOSS, count, reason);
}

struct sink recording_writer_sink(struct recording_writer *writer)
{
    return (struct sink){writer,  on_source,      on_samples, on_start,
                         on_stop, on_region_name, on_marks,   on_marks_lost};
}

struct recording_writer *recording_writer_create(int fd, const struct run_info *info)
{
    struct recording_writer *writer = calloc(1, sizeof *writer);
    if (!writer || !(writer->codec = codec_create())) {
        free(writer);
        return NULL;
    }
    writer->fd = fd;
    uint8_t magic[RECORDING_MAGIC_BYTES] = RECORDING_MAGIC;
    magic[RECORDING_MAGIC_BYTES - 1] = RECORDING_VERSION;
    add_bytes(writer, magic, sizeof magic);
    add_event(writer, EVENT_HEADER, event_from_header(info));
    return writer;
}

void recording_writer_add_rank(struct recording_writer *writer, const struct rank_info *rank)
{
    add_event(writer, EVENT_RANK, event_from_rank(rank));
    if (writer->started)
        save(writer);
}

void recording_writer_set_exit(struct recording_writer *writer, int exit_status, int signal)
{
    writer->end.exit_status = exit_status;
    writer->end.signal = signal;
}

int recording_writer_finish(struct recording_writer *writer)
{
    add_refusal(writer);
    add_event(writer, EVENT_END, event_from_end(&writer->end));
    save(writer);
    if (!writer->unsaved_count && !writer->given_up)
        return 0;
    return writer->write_errno ? -writer->write_errno : writer->fd < 0 ? -EBADF : -ENOMEM;
}

const uint8_t *recording_writer_unsaved(const struct recording_writer *writer, size_t *count)
{
    *count = writer->unsaved_count;
    return writer->unsaved;
}

void recording_writer_destroy(struct recording_writer *writer)
{
    if (!writer)
        return;
    codec_destroy(writer->codec);
    for (size_t i = 0; i < MAX_SOURCES; i++)
        free(writer->declarations[i]);
    for (size_t i = 0; i < writer->name_count; i++)
        free(writer->names[i].text);
    free(writer->names);
    free(writer->unsaved);
    free(writer);
}

#include "recording/reader.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "recording/codec.h"
#include "recording/events.h"
#include "recording/layout.h"
#include "recording/mark_codec.h"

#define CHUNK_BYTES 32768

struct recording_reader {
    struct recording_input input;
    off_t file_offset;
    int failure;
    uint8_t *buffer;
    size_t capacity, at, filled;
    uint64_t consumed; /* bytes before the buffer */
    uint32_t checksum;
    struct codec *codec;
    uint64_t declared;             /* a bit for each source */
    struct text_list declarations; /* their events, which the writer repeats */
    bool started;
    struct rank_info *ranks;
    size_t rank_count;
    struct mark_decoder marks;
};

struct record {
    const uint8_t *payload;
    size_t length;
    bool is_event;
};

enum next {
    NEXT_RECORD,
    NEXT_SYNC,
    NEXT_NOTHING,
    NEXT_DAMAGE
};

static size_t take_input(struct recording_reader *reader, uint8_t *to, size_t room)
{
    struct recording_input *input = &reader->input;
    if (input->fd >= 0) {
        ssize_t length = pread(input->fd, to, room, reader->file_offset);
        if (length > 0) {
            reader->file_offset += length;
            return (size_t)length;
        }
        reader->failure = length < 0 ? -errno : 0;
        input->fd = -1; /* a file that is still growing ends here for us */
    }
    size_t count = input->unsaved_count < room ? input->unsaved_count : room;
    if (count) {
        memcpy(to, input->unsaved, count);
        input->unsaved += count;
        input->unsaved_count -= count;
    }
    return count;
}

static bool refill(struct recording_reader *reader, size_t count)
{
    if (count > reader->capacity) {
        size_t capacity = count > CHUNK_BYTES ? count : CHUNK_BYTES;
        uint8_t *bigger = realloc(reader->buffer, capacity + CODEC_OVERREAD_BYTES);
        if (!bigger) {
            reader->failure = -ENOMEM;
            return false;
        }
        reader->buffer = bigger;
        reader->capacity = capacity;
    }
    reader->filled -= reader->at;
    memmove(reader->buffer, reader->buffer + reader->at, reader->filled);
    reader->consumed += reader->at;
    reader->at = 0;
    for (size_t taken = 1; taken && reader->filled < count; reader->filled += taken)
        taken =
            take_input(reader, reader->buffer + reader->filled, reader->capacity - reader->filled);
    memset(reader->buffer + reader->filled, 0, CODEC_OVERREAD_BYTES);
    return reader->filled >= count;
}

static inline bool have(struct recording_reader *reader, size_t count)
{
    return reader->filled - reader->at >= count || refill(reader, count);
}

static enum next next_record(struct recording_reader *reader, struct record *record)
{
    size_t head = 0, head_bytes = 0;
    for (uint8_t byte = 0x80; byte & 0x80; head_bytes++) {
        if (head_bytes == MAX_HEAD_BYTES)
            return NEXT_DAMAGE;
        if (!have(reader, head_bytes + 1))
            return NEXT_NOTHING;
        byte = reader->buffer[reader->at + head_bytes];
        head |= (size_t)(byte & 0x7f) << 7 * head_bytes;
    }
    if (head == 0) {
        if (!have(reader, SYNC_MARK_BYTES))
            return NEXT_NOTHING;
        if (memcmp(reader->buffer + reader->at, SYNC_MARK, SYNC_MARK_BYTES) != 0)
            return NEXT_DAMAGE;
        reader->at += SYNC_MARK_BYTES;
        reader->checksum = 0;
        return NEXT_SYNC;
    }
    *record = (struct record){.length = head >> 1, .is_event = head & 1};
    if (!record->length || record->length > MAX_RECORD_BYTES)
        return NEXT_DAMAGE;
    size_t checked = head_bytes + record->length;
    if (!have(reader, checked + CHECKSUM_BYTES))
        return NEXT_NOTHING;
    const uint8_t *bytes = reader->buffer + reader->at;
    uint32_t stored;
    memcpy(&stored, bytes + checked, sizeof stored);
    reader->checksum = record_checksum(reader->checksum, bytes, checked);
    if (reader->checksum != le32toh(stored))
        return NEXT_DAMAGE;
    record->payload = bytes + head_bytes;
    reader->at += checked + CHECKSUM_BYTES;
    return NEXT_RECORD;
}

static bool skip_to_sync(struct recording_reader *reader, bool *gave_up)
{
    uint64_t last = reader->consumed + reader->at + ((uint64_t)RECORDING_MAX_DAMAGE_MIB << 20);
    while (have(reader, SYNC_MARK_BYTES) && !(*gave_up = reader->consumed + reader->at > last)) {
        const uint8_t *mark = memmem(reader->buffer + reader->at, reader->filled - reader->at,
                                     SYNC_MARK, SYNC_MARK_BYTES);
        if (mark) {
            reader->at = (size_t)(mark - reader->buffer);
            return true;
        }
        reader->at = reader->filled - (SYNC_MARK_BYTES - 1);
    }
    return false;
}

static json_object *parse_event(const struct record *record)
{
    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return NULL;
    json_object *event =
        json_tokener_parse_ex(tokener, (const char *)record->payload + 1, (int)record->length - 1);
    json_tokener_free(tokener);
    return event;
}

static bool play_source(struct recording_reader *reader, json_object *event,
                        const struct sink *sink)
{
    unsigned source;
    struct catalog catalog;
    bool sound = event_to_source(event, &source, &catalog);
    if (sound && !(reader->declared >> source & 1) &&
        (sound = codec_add_source(reader->codec, source, &catalog) == 0)) {
        reader->declared |= UINT64_C(1) << source;
        sink->source(sink->self, source, &catalog);
    }
    catalog_clear(&catalog);
    return sound;
}

static bool play_rank(struct recording_reader *reader, json_object *event,
                      struct recording_outcome *outcome)
{
    struct rank_info rank, *slot = NULL;
    event_to_rank(event, &rank);
    for (size_t i = 0; !slot && i < reader->rank_count; i++)
        slot = reader->ranks[i].rank == rank.rank ? &reader->ranks[i] : NULL;
    if (!slot && !(slot = ARRAY_ADD(reader->ranks, reader->rank_count)))
        return false;
    *slot = rank;
    outcome->ranks = reader->ranks;
    outcome->rank_count = reader->rank_count;
    return true;
}

static bool play_start(struct recording_reader *reader, json_object *event, const struct sink *sink)
{
    int64_t time_ns;
    if ((reader->started = event_to_time(event, &time_ns)))
        sink->start(sink->self, time_ns);
    return reader->started;
}

static bool play_stop(json_object *event, const struct sink *sink, struct run_end *end)
{
    if (!event_to_end(event, end))
        return false;
    sink->stop(sink->self, end->time_ns);
    return true;
}

/* Knowing a source's event again saves parsing it. */
static bool is_repeated(const struct recording_reader *reader, const struct record *record)
{
    for (size_t i = 0; i < reader->declarations.count; i++) {
        const char *text = reader->declarations.items[i];
        if (strlen(text) == record->length && memcmp(text, record->payload, record->length) == 0)
            return true;
    }
    return false;
}

static void remember(struct recording_reader *reader, const struct record *record)
{
    char *text = reader->declarations.count < MAX_SOURCES
                     ? strndup((const char *)record->payload, record->length)
                     : NULL;
    if (text)
        text_list_add(&reader->declarations, text);
    free(text);
}

/* Events are repeated, in case damage has taken the first. */
static bool play_event(struct recording_reader *reader, const struct record *record,
                       const struct sink *sink, struct recording_outcome *outcome)
{
    int type = record->payload[0];
    if (type == EVENT_NAME || type == EVENT_MARKS || type == EVENT_LOSS)
        return !sink->marks ||
               (reader->started &&
                mark_decoder_play(&reader->marks, record->payload, record->length, sink));
    bool wanted = (type == EVENT_SOURCE && !is_repeated(reader, record)) || type == EVENT_RANK ||
                  (type == EVENT_START && !reader->started) ||
                  ((type == EVENT_STOP || type == EVENT_END) && !outcome->end.known);
    outcome->complete |= type == EVENT_END;
    if (!wanted)
        return true;
    json_object *event = parse_event(record);
    bool sound = event && (type == EVENT_SOURCE  ? play_source(reader, event, sink)
                           : type == EVENT_RANK  ? play_rank(reader, event, outcome)
                           : type == EVENT_START ? play_start(reader, event, sink)
                                                 : play_stop(event, sink, &outcome->end));
    json_object_put(event);
    if (sound && type == EVENT_SOURCE)
        remember(reader, record);
    return sound;
}

static bool play_samples(struct recording_reader *reader, const struct record *record,
                         const struct sink *sink)
{
    struct sample samples[MAX_SOURCES];
    int64_t time_ns;
    size_t count = codec_decode(reader->codec, record->payload, record->length, &time_ns, samples);
    if (!count || (uint64_t)time_ns > MAX_TIME_NS)
        return false;
    sink->samples(sink->self, time_ns, samples, count);
    return true;
}

int recording_reader_replay(struct recording_reader *reader, const struct sink *sink,
                            struct recording_outcome *outcome, struct error *err)
{
    *outcome = (struct recording_outcome){0};
    while (!outcome->complete) {
        uint64_t position = reader->consumed + reader->at;
        struct record record;
        enum next next = next_record(reader, &record);
        if (next == NEXT_SYNC) {
            codec_reset(reader->codec);
            continue;
        }
        if (next == NEXT_RECORD && (record.is_event ? play_event(reader, &record, sink, outcome)
                                                    : play_samples(reader, &record, sink)))
            continue;
        /* A record that runs past the end is a torn tail, unless something follows it after all. */
        bool resumes = skip_to_sync(reader, &outcome->gave_up);
        if ((resumes || next != NEXT_NOTHING) && !outcome->damaged_places++)
            outcome->first_damage_at = position;
        if (!resumes)
            break;
    }
    return reader->failure ? error_set(err, reader->failure, "%s", strerror(-reader->failure)) : 0;
}

bool recording_is_one(int fd)
{
    char magic[RECORDING_MAGIC_BYTES];
    return pread(fd, magic, sizeof magic, 0) == sizeof magic &&
           memcmp(magic, RECORDING_MAGIC, sizeof magic - 1) == 0 &&
           (unsigned char)magic[sizeof magic - 1] < '\t';
}

static int read_header(struct recording_reader *reader, struct run_info *info, struct error *err)
{
    bool whole = have(reader, RECORDING_MAGIC_BYTES);
    if (reader->failure)
        return error_set(err, reader->failure, "%s", strerror(-reader->failure));
    if (whole && memcmp(reader->buffer, RECORDING_MAGIC, RECORDING_MAGIC_BYTES - 1) != 0)
        return error_set(err, -EBADMSG, "not a jobwatt recording, or its start is damaged");
    if (whole && reader->buffer[RECORDING_MAGIC_BYTES - 1] != RECORDING_VERSION)
        return error_set(err, -EPROTO, "the recording has format %d, which needs a later jobwatt",
                         reader->buffer[RECORDING_MAGIC_BYTES - 1]);
    struct record record;
    reader->at = whole ? RECORDING_MAGIC_BYTES : 0;
    enum next next = whole ? next_record(reader, &record) : NEXT_NOTHING;
    if (next == NEXT_NOTHING)
        return error_set(err, -ENODATA, "the recording is cut off within its header");
    bool sound = next == NEXT_RECORD && record.is_event && record.payload[0] == EVENT_HEADER;
    json_object *event = sound ? parse_event(&record) : NULL;
    sound = event && event_to_header(event, info);
    json_object_put(event);
    return sound ? 0 : error_set(err, -EBADMSG, "the recording's header is damaged");
}

int recording_reader_open(const struct recording_input *input, struct run_info *info,
                          struct recording_reader **result, struct error *err)
{
    struct recording_reader *reader = calloc(1, sizeof *reader);
    if (!reader || !(reader->codec = codec_create())) {
        free(reader);
        return error_no_memory(err);
    }
    reader->input = *input;
    int rc = read_header(reader, info, err);
    if (rc < 0)
        recording_reader_destroy(reader);
    else
        *result = reader;
    return rc;
}

void recording_reader_destroy(struct recording_reader *reader)
{
    if (!reader)
        return;
    codec_destroy(reader->codec);
    free(reader->buffer);
    free(reader->ranks);
    text_list_clear(&reader->declarations);
    mark_decoder_clear(&reader->marks);
    free(reader);
}

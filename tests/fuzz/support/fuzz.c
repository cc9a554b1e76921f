#include "support/fuzz.h"

#include <ctype.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"

#define MOST_PARTS 256
#define SHOWN_BYTES 2000

static struct {
    FILE *stream;
    char *text;
    size_t size;
} transcript;

static char scratch[PATH_MAX], input_folder[PATH_MAX + 8];
static int first_folder_fd; /* libFuzzer's own paths start there */

size_t transcript_mark(void)
{
    if (transcript.stream)
        fflush(transcript.stream);
    return transcript.size;
}

const char *transcript_since(size_t mark)
{
    return transcript_mark() ? transcript.text + mark : "";
}

void fuzz_fail(const char *format, ...)
{
    size_t size = transcript_mark();
    dprintf(STDERR_FILENO,
            "%s\nCheck failed: ", transcript_since(size > SHOWN_BYTES ? size - SHOWN_BYTES : 0));
    va_list args;
    va_start(args, format);
    vdprintf(STDERR_FILENO, format, args);
    va_end(args);
    dprintf(STDERR_FILENO, "\n");
    abort();
}

size_t input_size_without_expectations(const uint8_t *data, size_t size)
{
    static const char line[] = "\n-- expect --\n";
    const uint8_t *found = size ? memmem(data, size, line, sizeof line - 1) : NULL;
    return found ? (size_t)(found + 1 - data) : size;
}

bool part_is(const struct part *part, const char *name)
{
    return strcmp(part->name, name) == 0;
}

const char *input_text(const struct input *input, const char *name)
{
    EACH_PART (part, input) {
        if (part_is(part, name))
            return part->data;
    }
    return NULL;
}

/* Coverage of these loops would only reward long inputs. */
#ifdef __clang__
#define UNWATCHED __attribute__((no_sanitize("coverage")))
#else
#define UNWATCHED
#endif

UNWATCHED static void fill_part(struct part *part, const uint8_t *at, const uint8_t *end)
{
    char *data = malloc((size_t)(end - at) + 1);
    CHECK(data);
    while (at < end) {
        if (*at == '%' && end - at > 1 && at[1] == '\n') {
            at += 2;
        } else if (*at == '%' && end - at > 2 && isxdigit(at[1]) && isxdigit(at[2])) {
            data[part->size++] = (char)strtol((char[]){(char)at[1], (char)at[2], 0}, NULL, 16);
            at += 3;
        } else {
            data[part->size++] = (char)*at++;
        }
    }
    data[part->size] = '\0';
    part->data = realloc(data, part->size + 1);
    CHECK(part->data);
}

UNWATCHED static void split(const uint8_t *at, const uint8_t *end, struct input *input)
{
    const uint8_t *body = NULL;
    for (const uint8_t *stop; at < end && (stop = memchr(at, '\n', (size_t)(end - at)));
         at = stop + 1) {
        if (stop - at < 7 || at[0] != '-' || memcmp(at, "-- ", 3) != 0 ||
            memcmp(stop - 3, " --", 3) != 0 || input->count == MOST_PARTS)
            continue;
        if (body)
            fill_part(&input->parts[input->count - 1], body, at);
        struct part *part = ARRAY_ADD(input->parts, input->count);
        CHECK(part);
        snprintf(part->name, sizeof part->name, "%.*s", (int)(stop - at - 6), at + 3);
        body = stop + 1;
    }
    if (body)
        fill_part(&input->parts[input->count - 1], body, end);
}

void scratch_write(const char *name, const void *data, size_t size)
{
    if (name[0] == '/' || strstr(name, ".."))
        return;
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    for (const char *slash = name; fd < 0 && (slash = strchr(slash, '/')); slash++) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - name), name);
        mkdir(folder, 0700);
    }
    if (fd < 0 && (fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return;
    CHECK(write(fd, data, size) == (ssize_t)size);
    close(fd);
}

void scratch_write_parts(const struct input *input)
{
    EACH_PART (part, input)
        scratch_write(part->name, part->data, part->size);
}

const char *scratch_lasting_folder(void)
{
    return scratch;
}

static int remove_inner(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    return walk->level ? remove(path) : 0;
}

static void remove_scratch(void)
{
    nftw(scratch, remove_inner, 16, FTW_DEPTH | FTW_PHYS);
    rmdir(scratch);
}

static void set_up(void)
{
    const char *top = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/jobwatt-fuzz.XXXXXX", top ? top : "/tmp");
    CHECK(mkdtemp(scratch));
    snprintf(input_folder, sizeof input_folder, "%s/input", scratch);
    CHECK(mkdir(input_folder, 0700) == 0);
    CHECK((first_folder_fd = open(".", O_PATH | O_CLOEXEC)) >= 0);
    atexit(remove_scratch);
    /* A zone with summer time, which needs no tzdata. */
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    setenv("HOME", scratch, 1);
    tzset();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!scratch[0])
        set_up();
    CHECK(chdir(input_folder) == 0);
    struct input input = {0};
    split(data, data + input_size_without_expectations(data, size), &input);
    FILE *out = stdout, *errors = stderr;
    free(transcript.text);
    transcript.stream = open_memstream(&transcript.text, &transcript.size);
    CHECK(transcript.stream);
    stdout = stderr = transcript.stream;
    if (input.count)
        fuzz_target(&input);
    stdout = out;
    stderr = errors;
    fclose(transcript.stream);
    transcript.stream = NULL;
    for (size_t i = 0; i < input.count; i++)
        free(input.parts[i].data);
    free(input.parts);
    CHECK(nftw(input_folder, remove_inner, 16, FTW_DEPTH | FTW_PHYS) == 0);
    CHECK(fchdir(first_folder_fd) == 0);
    return 0;
}

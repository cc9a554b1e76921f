#include "cli/naming.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/clock.h"
#include "cli/folder.h"

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static bool is_interpreter(const char *program)
{
    static const char *const names[] = {"python", "pypy",    "bash",  "sh",   "zsh",
                                        "dash",   "perl",    "ruby",  "node", "lua",
                                        "julia",  "Rscript", "octave"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const char *version = text_after(program, names[i]);
        if (version && version[strspn(version, "0123456789.")] == '\0')
            return true;
    }
    return false;
}

void naming_app(char *const *argv, char *app, size_t size)
{
    text_copy(app, size, last_part(argv[0]));
    if (!is_interpreter(app))
        return;
    for (char *const *arg = argv + 1; *arg; arg++) {
        const char *word = *arg;
        bool is_flag = word[0] == '-' && word[1] != '-';
        if (strcmp(word, "-m") == 0 && arg[1]) {
            text_copy(app, size, arg[1]);
            return;
        }
        /* Code on the command line has no name. */
        int last = is_flag ? word[strlen(word) - 1] : '\0';
        bool is_shell = strstr(app, "sh");
        if (last == 'c' || (last == 'e' && !is_shell && strlen(word) <= 4))
            return;
        if (arg[1] &&
            (strcmp(word, "-X") == 0 || strcmp(word, "-W") == 0 || (last == 'o' && is_shell)))
            arg++;
        if (word[0] == '-' || !word[0])
            continue;
        text_copy(app, size, last_part(word));
        char *dot = strrchr(app, '.');
        if (dot && dot != app)
            *dot = '\0';
        return;
    }
}

void naming_run_id(const struct source_context *context, char *run_id, size_t size)
{
    const char *job = source_job_id(context);
    if (job) {
        text_copy(run_id, size, job);
        return;
    }
    int64_t unix_ns = clock_unix_ns();
    time_t seconds = unix_ns / NS_PER_S;
    struct tm parts;
    size_t length = strftime(run_id, size, "%Y%m%d-%H%M%S", localtime_r(&seconds, &parts));
    snprintf(run_id + length, size - length, ".%03d", (int)(unix_ns % NS_PER_S / NS_PER_MS));
}

static void append(char *line, size_t size, size_t *used, const char *text, size_t length)
{
    length = length < size - 1 - *used ? length : size - 1 - *used;
    memcpy(line + *used, text, length);
    line[ *used += length] = '\0';
}

void naming_command(char *const *argv, char *line, size_t size)
{
    size_t used = 0;
    for (char *const *arg = argv; *arg; arg++) {
        bool quoted = !**arg || strpbrk(*arg, " \t\n'\"\\$`|&;<>(){}[]*?!#~");
        append(line, size, &used, " ", arg != argv);
        append(line, size, &used, "'", quoted);
        for (const char *at = *arg; *at && used + 1 < size; at++)
            append(line, size, &used,
                   *at == '\''   ? "'\\''"
                   : *at == '\n' ? " "
                                 : at,
                   *at == '\'' ? 4 : 1);
        append(line, size, &used, "'", quoted);
    }
    text_copy(line, size, line);
}

void naming_file(const char *name, char file[NAMING_FILE_BYTES])
{
    text_copy(file, NAMING_FILE_BYTES, name[0] ? name : "_");
    for (char *at = file; *at; at++) {
        if (*at == '/' || (*at == '.' && at == file))
            *at = '_';
    }
    /* A folder must not pass for a recording. */
    if (folder_is_recording_name(file))
        *strrchr(file, '.') = '_';
}

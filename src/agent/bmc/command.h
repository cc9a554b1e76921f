/* Runs a configured command without a shell, within a time limit, and keeps what it prints. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Points into itself, so it is not to be copied. */
struct command {
    char *argv[65];
    char words[4096];
    pid_t survivor; /* a run that could not be killed; no other starts while it lives */
};

struct command_output {
    char text[8192]; /* standard output and error together */
    int status;      /* as from waitpid */
};

/* Splits at blanks; single or double quotes keep a word together. Errors do not quote the line. */
int command_parse(struct command *command, const char *line, struct error *err);

/* 0 if it ran to its end, whatever its status. Whatever it left in its process group is killed. */
int command_run(struct command *command, int64_t timeout_ns, struct command_output *output,
                struct error *err);

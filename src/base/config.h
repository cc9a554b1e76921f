/* Options, each with a flag, a JOBWATT_* variable and a key in the configuration files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum option_type {
    OPTION_TEXT,
    OPTION_SWITCH,
    OPTION_NUMBER,
    OPTION_INTEGER
};

struct option_spec {
    const char *key; /* carbon_intensity: --carbon-intensity, JOBWATT_CARBON_INTENSITY */
    enum option_type type;
    unsigned commands;    /* which of the program's commands have the flag */
    const char *argument; /* its name in the help */
    const char *fallback; /* NULL: unset */
    const char *help;
    double min, max; /* of a number; for a text, max is its length in bytes */
    char letter;
    bool is_path;   /* a leading ~/ is the home folder, as in a shell */
    bool recorded;  /* reports depend on it, so a recording keeps it */
    bool personal;  /* never taken from ./jobwatt.ini, which someone else may have written */
    bool is_input;  /* a relative path in a configuration file starts from that file's folder */
    bool repeats;   /* a flag only, with no variable or key; its values are kept, a line each */
    bool is_policy; /* what the system's file says of it stands, whatever a user sets */
};

/* Later ones win. Recordings hold these numbers. */
enum origin {
    ORIGIN_DEFAULT,
    ORIGIN_SYSTEM_FILE,
    ORIGIN_USER_FILE,
    ORIGIN_LOCAL_FILE,
    ORIGIN_VARIABLE,
    ORIGIN_FLAG,
};

struct setting {
    char *text;    /* NULL if unset */
    double number; /* NAN if unset or text; a switch is 0 or 1 */
    enum origin origin;
    char *place; /* "--pue", "JOBWATT_PUE" or "./jobwatt.ini:3" */
};

struct config {
    const struct option_spec *specs;
    size_t count;
    struct setting *settings; /* one for each spec */
    /*
     * "agent" or "server"; NULL in jobwatt. A daemon alone reads the section of its name, passes
     * over jobwatt's keys elsewhere, and ignores ./jobwatt.ini.
     */
    const char *daemon;
    const char *key_advice; /* for an unknown key, in a file that holds no options; else NULL */
};

#define CONFIG_MAX_TEXT 4095
#define CONFIG_NO_INPUT "none" /* in place of an input's path, undoes a lower place's setting */

/* Sets the defaults. Clear the configuration even after a failure. */
int config_init(struct config *config, const struct option_spec *specs, size_t count,
                struct error *err);
void config_clear(struct config *config);

/* Case does not matter, and '-' is '_'. -1 if there is no such key. */
int config_find(const struct config *config, const char *key);

/* Checks the text, and keeps it unless the present value has a later origin. -EINVAL if it is bad.
 */
int config_set(struct config *config, size_t index, const char *text, enum origin origin,
               const char *place, struct error *err);

/* A file that does not exist is an empty one. */
int config_read_file(struct config *config, const char *path, enum origin origin,
                     struct error *err);

/* Reads the system's, the user's and the folder's files, and the variables. */
int config_read_surroundings(struct config *config, struct error *err);

/*
 * Reads the flags of one command, a bit of option_spec.commands, from argv[1] on. Operands may
 * stand between flags unless they are a command line. Returns the index of the first operand, once
 * argv is in order; sets *help for -h and --help.
 */
int config_read_flags(struct config *config, unsigned command, bool operands_are_command, int argc,
                      char **argv, bool *help, struct error *err);

#define CONFIG_NAME_BYTES 64
const char *config_flag_name(const struct option_spec *spec, char name[CONFIG_NAME_BYTES]);
const char *config_variable_name(const struct option_spec *spec, char name[CONFIG_NAME_BYTES]);

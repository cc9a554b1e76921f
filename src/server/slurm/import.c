/* jobwatt-server import-sacct */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/footprint.h"
#include "base/textfile.h"
#include "server/commands.h"
#include "server/log.h"
#include "server/slurm/intake.h"

#define MOST_FILE_BYTES ((size_t)4096 << 20)
#define MOST_PROBLEMS 100

struct import {
    struct slurm_intake intake;
    const char *name;
    struct text_list remarks;
};

static void print_problem(void *self, uint32_t line, const char *text)
{
    const struct import *import = self;
    if (import->intake.problems <= MOST_PROBLEMS)
        server_log("%s, line %u: %s", import->name, line, text);
}

static void keep_remark(void *self, const char *text)
{
    text_list_add(&((struct import *)self)->remarks, text);
}

static void print_part(size_t jobs, const char *what, double joules)
{
    if (jobs)
        printf("  %zu with %s: %.*f kWh\n", jobs, what, joules < JOULES_PER_KWH ? 6 : 3,
               joules / JOULES_PER_KWH);
}

static void print_summary(const struct import *import)
{
    const struct slurm_intake *intake = &import->intake;
    size_t without = intake->jobs - intake->measured - intake->modelled;
    printf("Imported %zu job%s.\n", intake->jobs, intake->jobs == 1 ? "" : "s");
    print_part(intake->measured, "Slurm's energy", intake->measured_j);
    print_part(intake->modelled, "modelled energy", intake->modelled_j);
    if (without)
        printf("  %zu with no energy\n", without);
    for (size_t i = 0; intake->jobs && i < import->remarks.count; i++)
        puts(import->remarks.items[i]);
}

static int import_text(struct import *import, const char *text, struct error *err)
{
    const struct setting *settings = import->intake.setup->settings;
    struct sacct_options options = {settings[SLURM_COLUMNS].text, settings[SLURM_DELIMITER].text};
    if (options.delimiter && strcmp(options.delimiter, "\\t") == 0)
        options.delimiter = "\t";
    struct error cause;
    int rc = slurm_intake_read(&import->intake, text, &options, &cause);
    if (import->intake.problems > MOST_PROBLEMS)
        server_log("%s: and %zu more such lines", import->name,
                   import->intake.problems - MOST_PROBLEMS);
    if (rc < 0)
        return error_set(err, rc, "%s: %s", import->name, cause.text);
    if (import->intake.problems && !import->intake.jobs)
        return error_set(err, -EBADMSG, "%s: no job could be read%s", import->name,
                         options.columns ? "; do --columns match the file?" : "");
    print_summary(import);
    return 0;
}

int command_import_sacct(const struct module_setup *setup, char **operands)
{
    bool piped = strcmp(operands[0], "-") == 0;
    struct import import = {
        {.setup = setup, .problem = print_problem, .remark = keep_remark, .self = &import},
        piped ? "standard input" : operands[0]};
    struct error err;
    char *text;
    size_t length;
    int rc =
        textfile_read(piped ? "/dev/stdin" : operands[0], MOST_FILE_BYTES, &text, &length, &err);
    if (rc == 0)
        rc = store_open(setup->data, &import.intake.store, &err);
    if (rc == 0)
        rc = import_text(&import, text, &err);
    store_close(import.intake.store);
    text_list_clear(&import.remarks);
    free(text);
    return command_status(rc, &err);
}

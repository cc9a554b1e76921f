/* "jobwatt perun": perun's command line, on jobwatt's machinery. */
#pragma once

#include "cli/options.h"
#include "cli/perun/settings.h"

/* argv[0] is "perun". Returns the exit status. */
int command_perun(int argc, char **argv);

/* What the subcommands are given. */
struct perun_call {
    struct perun_settings settings;
    struct config config; /* jobwatt's own, with perun's settings laid over it */
    char **operands;
    struct text_list callback_files;
    bool is_binary, by_rank, active, defaults;
    const char *export_id;
};

int perun_monitor(struct perun_call *call);
int perun_sensors(struct perun_call *call);
int perun_metadata(struct perun_call *call);

/* For the Python package: rounds of its own process, and readings for live callbacks. */
int perun_attach(struct perun_call *call);
int perun_live(struct perun_call *call);

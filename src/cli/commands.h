/* The subcommands. Each gets its options and operands, and returns the exit status. */
#pragma once

#include "cli/options.h"
#include "report/report.h"

int command_run(const struct config *config, char **argv);
int command_report(const struct config *config, char **operands);
int command_sensors(const struct config *config, char **operands);
int command_compare(const struct config *config, char **operands);
int command_repeat(const struct config *config, char **argv);
int command_mark(const struct config *config, char **operands);
int command_attach(const struct config *config, char **operands);
int command_series(const struct config *config, char **operands);
int command_calibrate(const struct config *config, char **operands);
int command_net_collect(const struct config *config, char **operands);
int command_net_diff(const struct config *config, char **operands);
int command_when(const struct config *config, char **operands);
int command_config(const struct config *config, char **operands);

/* One line on standard error. Returns the status. */
int complain(int status, const char *format, ...) PRINTF_LIKE(2, 3);

/* Flushes standard output. Returns the status, or a failure if the output was lost. */
int finish_output(int status);

/* Whether it is a terminal that can do more than print lines. */
bool can_draw(int fd);

/* What --format names; NULL after complaining. */
const struct report_format *chosen_format(const struct config *config);

/* For commands that have text and JSON only. False after complaining. */
bool chosen_format_is_json(const struct config *config, bool *json);

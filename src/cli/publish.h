/* The report at the end of a run. */
#pragma once

#include "cli/session.h"
#include "report/report.h"

/*
 * Reports on the session's whole folder: saves report.txt and any --format, and prints the text on
 * standard error if `print` and not --quiet. The session has stopped, or been closed.
 */
void publish_run(struct session *session, bool print);

/*
 * Has publish_run end with this call, in whichever process comes to make the report: a parallel
 * job's is forked from a rank. The report is NULL if none could be made.
 */
void publish_set_sequel(void (*sequel)(const struct report *report, void *context), void *context);

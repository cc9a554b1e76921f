/* The report at the end of a run. */
#pragma once

#include "cli/session.h"

/*
 * Reports on the session's whole folder: saves report.txt and any --format, and prints the text on
 * standard error if `print` and not --quiet. The session has stopped, or been closed, and its
 * format has passed chosen_format.
 */
void publish_run(struct session *session, bool print);

/* Warnings that many hosts may share, each said once. */
#pragma once

#include "report/report.h"

/* Room for a list of hosts or numbers within a sentence. */
#define LIST_TEXT 400

/* Adds "HOSTS predicate", unless there are none. Clears the list. */
void warn_of_hosts(struct report *report, struct text_list *hosts, const char *predicate);

/* Adds the hosts' own warnings, saying where and in which rounds they arose. */
int warnings_gather(struct report *report);

/* Lists of hosts as Slurm writes them (n[01-04,7],m2), and lists of numbers (0-3,7). */
#pragma once

#include "base/text.h"

#define HOSTLIST_MOST_NAMES 200000

/* -EINVAL if it is malformed or has too many names; the list is then empty. */
int hostlist_expand(const char *text, struct text_list *names);

/*
 * Each takes its items sorted and without repeats, and returns text, which has at least 64 bytes.
 * What does not fit is counted: "n[1-4] and 7 more".
 */
const char *hostlist_fold(char *text, size_t size, const struct text_list *names);

struct number_list {
    unsigned *items;
    size_t count;
};

const char *number_list_fold(char *text, size_t size, const struct number_list *numbers);

int number_list_add(struct number_list *numbers, unsigned number);
void number_list_clear(struct number_list *numbers);

/* Each sorts, and drops repeats. */
void hostlist_settle(struct text_list *names);
void number_list_settle(struct number_list *numbers);

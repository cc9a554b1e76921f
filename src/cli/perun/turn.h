/*
 * Taking turns at replacing a file, on any number of hosts, with nothing but rename(2): file locks
 * fail, or silently do nothing, on some NFS and Lustre mounts.
 *
 * The turn is a folder beside the file, holding a folder named after its owner, in which the owner
 * writes the draft. Taking the turn from an owner that seems dead removes that folder. An owner
 * that was only slow then finds its draft gone, and so can never overwrite a later one's work.
 */
#pragma once

#include <limits.h>

struct turn {
    char folder[PATH_MAX], own[PATH_MAX], draft[PATH_MAX];
};

/* Waits for it. Fails with a negated errno. */
int turn_take(struct turn *turn, const char *path);

/* Puts the draft in the file's place. -ENOENT if the turn was lost: take it again, and start over.
 */
int turn_commit(const struct turn *turn, const char *path);

void turn_give_up(const struct turn *turn);

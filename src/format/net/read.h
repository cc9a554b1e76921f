/* Snapshots of NICs in files. Each reader fills a snapshot that the caller clears in any case. */
#pragma once

#include <json-c/json.h>

#include "base/text.h"
#include "channel/snapshot.h"

#define NET_FILE_MOST_BYTES (64U << 20)

/* The whole text is one JSON value, which the caller releases. The error names the file. */
int net_json_parse(const char *text, size_t length, const char *path, json_object **root,
                   struct error *err);

/* NULL if it is not there, or of another type. */
json_object *net_json_get(json_object *object, const char *key, json_type type);

/* Ours, or net-prof's. */
int snapshot_from_json(const char *text, size_t length, const char *path, struct snapshot *snapshot,
                       struct error *err);

/* A name on each line, alone or at the end of "ls -l". */
int net_names_read(const char *path, struct text_list *names, struct error *err);

/* Orders names as a shell does in most locales: as if they had no underscores. */
void net_names_sort(struct text_list *names);

/* Whether the text begins like a dump of Cassini's files. */
bool net_text_is_dump(const char *text);

/* The lines of each NIC in turn, in the order of the names. */
int snapshot_from_dump(const char *text, const char *path, const struct text_list *names,
                       struct snapshot *snapshot, struct error *err);

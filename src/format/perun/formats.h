/* perun's formats besides HDF5. A writer's failures are the stream's and the tree's. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "format/perun/layout.h"

int perun_json_read(struct perun_tree *tree, const char *path, struct perun_item **root,
                    struct error *err);

/* The application has one run, with its sensors' readings but no metrics, regions or settings. */
int perun_csv_read(struct perun_tree *tree, const char *path, struct perun_item **app,
                   struct error *err);

/* One line, of any node and all below it. */
void perun_json_write(struct perun_tree *tree, const struct perun_item *node, FILE *out);

/* These show one of an application's runs. */
void perun_csv_write(struct perun_tree *tree, const struct perun_item *run, FILE *out);
void perun_bench_write(const struct perun_item *app, const struct perun_item *run, FILE *out);
void perun_text_write(const struct perun_item *app, const struct perun_item *run, FILE *out);

/* A descriptor's attributes, and their keys in JSON. */
#define PERUN_DESCRIPTOR_KEYS 6
extern const char *const perun_descriptor_keys[PERUN_DESCRIPTOR_KEYS][2];
/* A sensor's datasets, and the keys of their descriptors. */
#define PERUN_RAW_KEYS 3
extern const char *const perun_raw_keys[PERUN_RAW_KEYS][2];
#define PERUN_FIGURE_KEYS 6
extern const char *const perun_figure_keys[PERUN_FIGURE_KEYS];

/* As Python prints a float: the fewest digits that give it back, and never like an integer. */
#define PERUN_NUMBER_BYTES 40
const char *perun_spell_real(char text[PERUN_NUMBER_BYTES], double value, bool as_float32);
const char *perun_spell(char text[PERUN_NUMBER_BYTES], enum perun_type type,
                        union perun_value value, bool as_float32);

/* What a prefix such as "k" stands for; NAN if it is none. */
double perun_prefix_factor(const char *symbol);
/* The largest prefix that is below the value. */
const char *perun_prefix_for(double value);

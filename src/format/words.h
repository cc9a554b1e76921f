/* Column names as words, so that "CPU0 Power (W)", cpu0_power_w and cpu0PowerW are alike. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct words {
    char text[256]; /* lower case, one space between words: "cpu 0 power w" */
};

void words_split(struct words *words, const char *text);
void words_append(struct words *words, const char *text);

/* Steps through the words: while (words_next(&cursor, &word)). The cursor starts at words.text. */
bool words_next(const char **cursor, struct words *word);

/* Choices are words or phrases with bars between them: "time|time stamp". */
bool words_are(const struct words *words, const char *choices);
bool words_begin(const struct words *words, const char *choices);
bool words_have(const struct words *words, const char *choices);

/* How much a name says "time": 2 for timestamp, 1 for seconds, 0 for cpu_time or power. */
int words_mean_time(const struct words *words);

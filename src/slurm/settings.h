/* The plugin's arguments in plugstack.conf. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "analysis/result.h"
#include "base/error.h"

#define ALL_COMPONENTS ((1U << COMPONENT_COUNT) - 1)

struct settings {
    char socket[PATH_MAX], agent[PATH_MAX], sstat[PATH_MAX];
    unsigned components; /* 1 << each, that Slurm is told of */
    bool modelled;       /* also if they are not measured */
    bool report;
};

extern const struct settings usual_settings;

/* The usual ones, but with the agent that was installed with this plugin, wherever that is now. */
void settings_init(struct settings *settings);

/* One KEY=VALUE. After -EINVAL nothing has changed. */
int settings_take(struct settings *settings, const char *argument, struct error *err);

/* False, with the value untouched, unless the text is yes or no. */
bool settings_read_switch(const char *text, bool *value);

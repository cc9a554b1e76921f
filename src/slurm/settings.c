#include "slurm/settings.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

const struct settings usual_settings = {"/run/jobwatt/agent.sock", AGENT_PROGRAM, SSTAT_PROGRAM,
                                        ALL_COMPONENTS, .report = true};

void settings_init(struct settings *settings)
{
    *settings = usual_settings;
    Dl_info self;
    char folder[PATH_MAX], way[PATH_MAX + sizeof AGENT_FROM_PLUGIN], agent[PATH_MAX];
    if (!dladdr(&usual_settings, &self) || !realpath(self.dli_fname, folder))
        return;
    char *end = strrchr(folder, '/');
    *end = '\0';
    /* From a copy in some other folder, the way could lead root to anybody's program. */
    size_t length = strlen(PLUGIN_FOLDER);
    if (strlen(folder) < length || strcmp(end - length, PLUGIN_FOLDER) != 0)
        return;
    snprintf(way, sizeof way, "%s/%s", folder, AGENT_FROM_PLUGIN);
    if (realpath(way, agent))
        memcpy(settings->agent, agent, strlen(agent) + 1);
}

bool settings_read_switch(const char *text, bool *value)
{
    if (strcasecmp(text, "yes") != 0 && strcasecmp(text, "no") != 0)
        return false;
    *value = strcasecmp(text, "yes") == 0;
    return true;
}

static bool read_components(const char *list, unsigned *components)
{
    unsigned chosen = 0;
    do {
        size_t length = strcspn(list, ",");
        int i = 0;
        while (i < COMPONENT_COUNT && (strlen(component_names[i]) != length ||
                                       strncasecmp(list, component_names[i], length) != 0))
            i++;
        if (i == COMPONENT_COUNT)
            return false;
        chosen |= 1U << i;
        list += length;
    } while (*list++);
    *components = chosen;
    return true;
}

static bool read_path(const char *text, char path[PATH_MAX])
{
    return text[0] == '/' && strlen(text) < PATH_MAX && snprintf(path, PATH_MAX, "%s", text);
}

int settings_take(struct settings *settings, const char *argument, struct error *err)
{
    const char *value, *wanted = NULL;
    if ((value = text_after(argument, "socket=")))
        wanted = read_path(value, settings->socket) ? NULL : "an absolute path";
    else if ((value = text_after(argument, "agent=")))
        wanted = read_path(value, settings->agent) ? NULL : "an absolute path";
    else if ((value = text_after(argument, "sstat=")))
        wanted = read_path(value, settings->sstat) ? NULL : "an absolute path";
    else if ((value = text_after(argument, "components=")))
        wanted =
            read_components(value, &settings->components) ? NULL : "some of cpu,dram,gpu,other";
    else if ((value = text_after(argument, "modelled=")))
        wanted = settings_read_switch(value, &settings->modelled) ? NULL : "yes or no";
    else if ((value = text_after(argument, "report=")))
        wanted = settings_read_switch(value, &settings->report) ? NULL : "yes or no";
    else
        wanted = "one of socket=, agent=, sstat=, components=, modelled= and report=";
    return wanted ? error_set(err, -EINVAL, "\"%.100s\" needs %s", argument, wanted) : 0;
}

/* sacct's text or JSON, through import-sacct into the store and out of the API. */
#include <stdlib.h>
#include <string.h>

#include "server/options.h"
#include "server/slurm/settings.h"
#include "support/site.h"

static char *option(const struct input *input, const char *name)
{
    const char *text = input_text(input, name);
    return text && *text ? (char *)text : NULL;
}

void fuzz_target(const struct input *input)
{
    site_reset();
    scratch_write_parts(input);
    struct module_setup setup = server_module_setup(site_config(), &slurm_module);
    struct setting settings[SLURM_OPTION_COUNT];
    setup.settings = memcpy(settings, setup.settings, sizeof settings);
    settings[SLURM_COLUMNS].text = option(input, "columns");
    settings[SLURM_DELIMITER].text = option(input, "delimiter");
    char *operands[] = {"sacct", NULL};
    if (command_import_sacct(&setup, operands) != 0)
        return;
    site_get("/usage?" ALL_TIME);
    site_get("/jobs.csv?" ALL_TIME);
    site_get("/jobs/7");
    if (!input_text(input, "again"))
        return;
    site_age();
    CHECK(command_import_sacct(&setup, operands) == 0);
    site_get("/waste?" ALL_TIME);
}

/* What a BMC says by Redfish, what a DCMI command prints, and dcgm-exporter's page. */
#include <sched.h>

#include "agent/bmc/bmc.h"
#include "source/gpu/dcgm.h"
#include "support/checks.h"
#include "support/outside.h"
#include "support/sources.h"

static void log_line(void *self, const char *line)
{
    (void)self;
    check_text(line);
    puts(line);
}

static void read_bmc(const struct source_ops *ops, struct bmc_settings settings)
{
    struct bmc_context context = {{{"sys", "proc", "dev"}}, settings, log_line};
    struct opened_source source;
    opened_begin(&source, ops, &context.base);
    opened_read(&source);
    if (ops == &source_redfish)
        opened_read(&source);
    opened_end(&source);
}

static void read_exporter(void)
{
    struct dcgm *dcgm = dcgm_create(OUTSIDE_URL "/metrics");
    struct dcgm_view view = {.has_renewed = true};
    double figures[GPU_FIGURES];
    gpu_figures_clear(figures);
    /* The page is fetched on a thread of its own. */
    while (dcgm_read(dcgm, &view, "GPU-1", -1, figures) == GPU_PROFILING_NO_ANSWER)
        sched_yield();
    for (int i = 0; i < GPU_FIGURES; i++)
        printf("%g ", figures[i]);
    dcgm_destroy(dcgm);
}

void fuzz_target(const struct input *input)
{
    outside_answer_from(input);
    scratch_write_parts(input);
    if (input_text(input, "/metrics"))
        read_exporter();
    else if (input_text(input, "dcmi"))
        read_bmc(&source_dcmi, (struct bmc_settings){.dcmi_command = "cat dcmi"});
    else
        read_bmc(&source_redfish,
                 (struct bmc_settings){.redfish_url = OUTSIDE_URL,
                                       .redfish_credentials_file =
                                           input_text(input, "login") ? "login" : NULL,
                                       .redfish_chassis = input_text(input, "chassis")});
}

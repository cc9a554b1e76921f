/* Job details and membership from Slurm. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "server/slurm/poll.h"

#define FOR_BOTH (FOR_SERVE | FOR_IMPORT)
#define POLLS_FOR_MEMBERS 5

static const struct option_spec options[SLURM_OPTION_COUNT] = {
    [SLURM_ON] = {"slurm", OPTION_SWITCH, FOR_SERVE, NULL, "no",
                  "poll sacct for jobs, and sacctmgr for the members of projects"},
    [SLURM_CLUSTERS] = {"slurm_clusters", OPTION_TEXT, FOR_SERVE, "NAMES", NULL,
                        "whose jobs, with commas between, or all; by default the local cluster's",
                        .max = 1023},
    [SLURM_PERIOD] = {"slurm_period", OPTION_NUMBER, FOR_SERVE, "SECONDS", "60",
                      "between polls; sacctmgr is asked a fifth as often", 0.01, DAY_S},
    [SLURM_HISTORY] = {"slurm_history", OPTION_NUMBER, FOR_SERVE, "DAYS", "30",
                       "how far back the first poll begins", 0, 7300},
    [SLURM_TIMEOUT] = {"slurm_timeout", OPTION_NUMBER, FOR_SERVE, "SECONDS", "120",
                       "that sacct or sacctmgr may take", 0.1, DAY_S},
    [SLURM_SACCT] = {"sacct", OPTION_TEXT, FOR_SERVE, "PROGRAM", "sacct", "where sacct is",
                     .is_path = true},
    [SLURM_SACCTMGR] = {"sacctmgr", OPTION_TEXT, FOR_SERVE, "PROGRAM", "sacctmgr",
                        "where sacctmgr is; or none, to do without projects", .is_path = true},
    [SLURM_COMMENT] = {"slurm_comment", OPTION_SWITCH, FOR_SERVE, NULL, "no",
                       "replace finished jobs' AdminComment with their GPU memory and utilisation"},
    [SLURM_COLUMNS] = {"columns", OPTION_TEXT, FOR_IMPORT, "A,B,...", NULL,
                       "as given to sacct's --format, if the file has no header"},
    [SLURM_DELIMITER] = {"delimiter", OPTION_TEXT, FOR_IMPORT, "TEXT", NULL,
                         "as given to sacct, if it is not found by itself", .max = 31},
    [SLURM_NO_ENERGY] =
        {"no_slurm_energy", OPTION_SWITCH, FOR_BOTH, NULL, "no",
         "pass over Slurm's energy, which is the whole node's even if jobs share it"},
    [SLURM_NO_MODEL] = {"no_model", OPTION_SWITCH, FOR_BOTH, NULL, "no",
                        "do not estimate the energy of jobs that nothing measured"},
    [SLURM_CPU_WATTS] = {"cpu_watts", OPTION_NUMBER, FOR_BOTH, "WATTS", "3.5",
                         "for the model: the power of one of Slurm's CPUs at full load", 0.01,
                         1000},
    [SLURM_GPU_WATTS] = {"gpu_watts", OPTION_NUMBER, FOR_BOTH, "WATTS", "250",
                         "for the model: the mean power of a GPU that a job holds", 0.1, 10000},
};

static int start(const struct module_setup *setup, struct site *site, void **state,
                 struct error *err)
{
    const struct setting *settings = setup->settings;
    bool polls = settings[SLURM_ON].number || settings[SLURM_CLUSTERS].text;
    bool has_sacctmgr = strcmp(settings[SLURM_SACCTMGR].text, CONFIG_NO_INPUT) != 0;
    if (settings[SLURM_COMMENT].number && (!polls || !has_sacctmgr))
        return error_set(err, -EINVAL, "%s needs --slurm, and sacctmgr",
                         settings[SLURM_COMMENT].place);
    if (!polls)
        return 0;
    struct slurm_poll *poll = *state = calloc(1, sizeof *poll);
    if (!poll)
        return error_no_memory(err);
    poll->setup = *setup;
    double period_s = settings[SLURM_PERIOD].number;
    int rc = site_add_task(site, &(struct task){"sacct", period_s, poll_jobs, poll}, err);
    if (rc == 0 && settings[SLURM_COMMENT].number)
        rc = site_add_task(site, &(struct task){"comments", period_s, write_comments, poll}, err);
    if (rc < 0 || !has_sacctmgr)
        return rc;
    struct task members = {"sacctmgr", period_s * POLLS_FOR_MEMBERS, poll_members, poll};
    return site_add_task(site, &members, err);
}

const struct module slurm_module = {options, SLURM_OPTION_COUNT, start, free};

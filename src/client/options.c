#include <string.h>

#include "client/client.h"
#include "report/stacks.h"
#include "report/when.h"

#define ASKING (FOR_JOBS | FOR_JOB | FOR_USAGE | FOR_TOP | FOR_AUDIT | FOR_WASTE)
#define EVERY (ASKING | FOR_WHEN | FOR_UPLOAD | FOR_WEB)
#define FILTERED (FOR_JOBS | FOR_USAGE | FOR_TOP | FOR_WASTE)
#define PERIODS (FOR_JOBS | FOR_JOB | FOR_USAGE | FOR_AUDIT | FOR_WASTE)
#define TABLES (FILTERED | FOR_AUDIT)
/* A variable or a key that is meant for jobwatt run must not filter a list unseen. */
#define FLAG .repeats = true

const struct option_spec client_options[OPT_COUNT] = {
    [OPT_SERVER] = {"server", OPTION_TEXT, EVERY, "URL", "http://127.0.0.1:9780", "the server",
                    .max = 1024},
    [OPT_TOKEN_FILE] = {"token_file", OPTION_TEXT, EVERY, "FILE", NULL,
                        "holds your token; without it, MUNGE tells who you are", .is_path = true},
    [OPT_MUNGE_SOCKET] = {"munge_socket", OPTION_TEXT, EVERY, "PATH", NULL,
                          "munged's socket, if not the usual one", .is_path = true},
    [OPT_CA_FILE] = {"ca_file", OPTION_TEXT, EVERY, "FILE", NULL,
                     "certificates to trust for an https server", .is_path = true},
    [OPT_TIMEOUT] = {"timeout", OPTION_NUMBER, EVERY, "SECONDS", "30", "for each answer", 0.1, 3600,
                     FLAG},
    [OPT_FORMAT] = {"format", OPTION_TEXT, ASKING | FOR_WHEN, "FORMAT", "text",
                    "text, json or csv; for one job, also hdf5 or folded", FLAG},
    [OPT_PROVIDER] = {"provider", OPTION_TEXT, FILTERED | FOR_WHEN | FOR_JOB, "NAME", NULL,
                      "of emission factors; by default the server's choice"},
    [OPT_ALL] = {"all", OPTION_SWITCH, FILTERED | FOR_JOB | FOR_AUDIT, NULL, NULL,
                 "all times, and everybody whom you may see; for one job, every row", .letter = 'a',
                 FLAG},
    [OPT_USERS] = {"users", OPTION_TEXT, FILTERED, "NAMES", NULL, "these users, in place of you",
                   .letter = 'u', FLAG},
    [OPT_ACCOUNTS] = {"accounts", OPTION_TEXT, FILTERED, "NAMES", NULL,
                      "these accounts, with everybody in them whom you may see", .letter = 'A',
                      FLAG},
    [OPT_PARTITIONS] = {"partitions", OPTION_TEXT, FILTERED, "NAMES", NULL, "only these partitions",
                        .letter = 'r', FLAG},
    [OPT_CLUSTERS] = {"clusters", OPTION_TEXT, ASKING, "NAMES", NULL, "only these clusters",
                      .letter = 'M', FLAG},
    [OPT_JOBS] = {"jobs", OPTION_TEXT, FOR_JOBS, "IDS", NULL,
                  "these jobs or arrays, whenever they ran", .letter = 'j', FLAG},
    [OPT_STATES] = {"states", OPTION_TEXT, FOR_JOBS, "STATES", NULL,
                    "only these, such as FAILED,TIMEOUT or F,TO", .letter = 's', FLAG},
    [OPT_NAME] = {"name", OPTION_TEXT, FOR_JOBS, "NAME", NULL, "only jobs of this name", FLAG},
    [OPT_NODES] = {"nodes", OPTION_TEXT, FOR_JOB | FOR_AUDIT, "NAMES", NULL,
                   "only these nodes; for one job, in its curves and stacks", .letter = 'N', FLAG},
    [OPT_FROM] = {"from", OPTION_TEXT, PERIODS, "TIME", NULL,
                  "ISO 8601, Unix seconds, today, yesterday or now-7days", .letter = 'S', FLAG},
    [OPT_TO] = {"to", OPTION_TEXT, PERIODS, "TIME", NULL, "the end of the period, likewise",
                .letter = 'E', FLAG},
    [OPT_STARTTIME] = {"starttime", OPTION_TEXT, PERIODS, "TIME", NULL, "the same as --from", FLAG},
    [OPT_ENDTIME] = {"endtime", OPTION_TEXT, PERIODS, "TIME", NULL, "the same as --to", FLAG},
    [OPT_FIELDS] = {"fields", OPTION_TEXT, TABLES, "NAMES", NULL,
                    "the columns; +NAMES adds to the usual ones, and help lists them",
                    .letter = 'o', FLAG},
    [OPT_LONG] = {"long", OPTION_SWITCH, FOR_JOBS | FOR_USAGE, NULL, NULL, "more columns",
                  .letter = 'l', FLAG},
    [OPT_NOHEADER] = {"noheader", OPTION_SWITCH, TABLES, NULL, NULL, "only the rows", .letter = 'n',
                      FLAG},
    [OPT_SORT] = {"sort", OPTION_TEXT, FOR_JOBS, "KEY", "start",
                  "or runtime, energy, name, user, account, partition, state; -KEY for falling",
                  FLAG},
    [OPT_BY] = {"by", OPTION_TEXT, FOR_USAGE, "GROUPS", NULL,
                "of user, account, partition, cluster, and hour, day, week, month or year; by "
                "default account,user",
                FLAG},
    [OPT_ATTEMPT] = {"attempt", OPTION_INTEGER, FOR_JOB, "N", NULL,
                     "this one, in place of the latest", 1, 1e15, FLAG},
    [OPT_WEIGHT] = {"weight", OPTION_TEXT, FOR_JOB, "WEIGHT", "time", STACKS_WEIGHT_HELP, FLAG},
    [OPT_PROFILE_CURVES] = {"profile_curves", OPTION_SWITCH, FOR_JOB, NULL, NULL,
                            "with --series: the profilers' curves, in place of the others", FLAG},
    [OPT_SERIES] = {"series", OPTION_SWITCH, FOR_JOB, NULL, NULL,
                    "print its curves, as CSV or JSON", FLAG},
    [OPT_OUTPUT] = {"output", OPTION_TEXT, FOR_JOB, "FILE", NULL, "write the HDF5 to this file",
                    .letter = 'o', .is_path = true, FLAG},
    [OPT_STEP] = {"step", OPTION_INTEGER, FOR_JOB, "SECONDS", NULL,
                  "between the points of a series; by default as stored, up to 10,000 points", 1,
                  1e8, FLAG},
    [OPT_WATCH] = {"watch", OPTION_SWITCH, FOR_JOB, NULL, NULL, "follow it until it ends", FLAG},
    [OPT_ONCE] = {"once", OPTION_SWITCH, FOR_TOP, NULL, NULL, "print once, as without a terminal",
                  FLAG},
    [OPT_INTERVAL] = {"interval", OPTION_NUMBER, FOR_JOB | FOR_TOP, "SECONDS", "5",
                      "between updates", 0.1, 3600, FLAG},
    [OPT_VALID] = {"valid", OPTION_INTEGER, FOR_WEB, "SECONDS", "300", "how long the link may wait",
                   1, 3600, FLAG},
    [OPT_WEB_URL] = {"web_url", OPTION_TEXT, FOR_WEB, "URL", NULL,
                     "where your browser finds the server, as through a tunnel", .max = 1024, FLAG},
    [OPT_RANK_BY] = {"by", OPTION_TEXT, FOR_WASTE, "GROUPS", NULL,
                     "of kind, user, account, partition and cluster, or job alone; by default kind",
                     FLAG},
    [OPT_KINDS] = {"kinds", OPTION_TEXT, FOR_WASTE, "KINDS", NULL,
                   "only these kinds of advice, such as idle_gpu,failed", FLAG},
    [OPT_WORST] = {"worst", OPTION_INTEGER, FOR_WASTE, "N", NULL,
                   "how many jobs to list; by default 10", 0, 100, FLAG},
    [OPT_HOURS] = WHEN_OPTIONS(FOR_WHEN),
};

const char *client_text(const struct client *client, enum client_option option)
{
    const char *text = client->config->settings[option].text;
    const char *last = text && client_options[option].repeats ? strrchr(text, '\n') : NULL;
    return last ? last + 1 : text;
}

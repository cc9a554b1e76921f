#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/config_help.h"
#include "base/table.h"
#include "cli/commands.h"
#include "cli/perun/command.h"
#include "cli/remote.h"
#include "report/when.h"

static const struct command {
    const char *name, *operands, *summary;
    enum command_bit bit;
    int most_operands; /* -1: they are a command line */
    int (*run)(const struct config *config, char **operands);
} commands[] = {
    {"run", " -- COMMAND...", "Run a command and report what it used and cost.", FOR_RUN, -1,
     command_run},
    {"report", " [PATH...]",
     "Report on a run, the latest run below a folder, a power log, or perun's file.", FOR_REPORT,
     INT_MAX, command_report},
    {"compare", " BEFORE AFTER", "Show the change in time and energy from one run to another.",
     FOR_COMPARE, 2, command_compare},
    {"repeat", " -- LAUNCHER... jobwatt run -- COMMAND...",
     "Repeat a parallel job, as the rounds of one run.", FOR_REPEAT, -1, command_repeat},
    {"mark", " begin|end NAME", "Mark a region of a shell script.", FOR_MARK, 2, command_mark},
    {"attach", " PID", "Measure a running process until standard input ends.", FOR_ATTACH, 1,
     command_attach},
    {"series", " [PATH]", "Print a run's readings over time, as CSV.", FOR_SERIES, 1,
     command_series},
    {"calibrate", " PATH --meter FILE -o MODEL", "Fit a model of a node's power at the wall.",
     FOR_CALIBRATE, 1, command_calibrate},
    {"net collect", " [DIR] -o FILE", "Take a snapshot of the NICs' counters.", FOR_NET_COLLECT, 1,
     command_net_collect},
    {"net diff", " BEFORE AFTER", "Show what the NICs did between two snapshots.", FOR_NET_DIFF, 2,
     command_net_diff},
    {"when", "", WHEN_SUMMARY, FOR_WHEN, 0, command_when},
    {"sensors", "", "List what can be measured here, what cannot, and why.", FOR_SENSORS, 0,
     command_sensors},
    {"config", "", "Show every setting and where it comes from.", FOR_CONFIG, 0, command_config},
};

static void print_overview(void)
{
    puts("Usage: jobwatt COMMAND [OPTION...]\n"
         "Tells what a job used and cost: energy, carbon, money and GPUs.\n");
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        paragraph_print(stdout, 14, "  %-11s %s", commands[i].name, commands[i].summary);
    remote_print_commands();
    puts("  perun       Take perun's subcommands and flags, and write its files.");
    puts("\nFor example: jobwatt run -- python train.py\n"
         "See also jobwatt COMMAND --help, and jobwatt --version.");
}

static void narrow_formats(enum command_bit bit, struct option_spec *format)
{
    if (bit == FOR_COMPARE || bit == FOR_SENSORS || bit == FOR_WHEN) {
        format->help = "text or json";
    } else if (bit == FOR_NET_DIFF) {
        format->help = "text, json, csv or html";
    } else if (bit == FOR_NET_COLLECT) {
        format->help = "json, or net-prof for that tool's layout";
        format->fallback = "json";
    }
}

static void print_help(const struct command *command)
{
    printf("Usage: jobwatt %s [OPTION...]%s\n%s\n\n", command->name, command->operands,
           command->summary);
    struct option_spec specs[OPT_COUNT];
    memcpy(specs, option_specs, sizeof specs);
    narrow_formats(command->bit, &specs[OPT_FORMAT]);
    if (command->bit == FOR_WHEN) {
        specs[OPT_SERVER].help = "ask this server for its forecast";
        specs[OPT_CARBON_FILE].help =
            "intensities that reach into the future, in place of a server";
    }
    config_print_flags(specs, OPT_COUNT, command->bit);
    puts("\nDefaults are in brackets. Each option, such as --rated-power, is also a\n"
         "variable (JOBWATT_RATED_POWER) and a key (rated_power) in ./jobwatt.ini,\n"
         "~/.config/jobwatt/config.ini or /etc/jobwatt/config.ini. The first of these\n"
         "that is set wins.");
    if (command->bit == FOR_REPORT)
        puts("A run keeps the factors that it was made with, unless they are given again.");
}

static int dispatch(const struct command *command, int argc, char **argv)
{
    struct config config;
    struct error err;
    bool help = false;
    int rc = config_init(&config, option_specs, OPT_COUNT, &err);
    int first = rc < 0 ? rc
                       : config_read_flags(&config, command->bit, command->most_operands < 0, argc,
                                           argv, &help, &err);
    rc = first < 0 || help ? first : config_read_surroundings(&config, &err);

    int status = EXIT_SUCCESS;
    if (rc < 0)
        status = complain(rc == -EINVAL ? EXIT_USAGE : EXIT_FAILURE, "%s", err.text);
    else if (help)
        print_help(command);
    else if (command->most_operands >= 0 && argc - first > command->most_operands)
        status = complain(EXIT_USAGE, "unexpected argument \"%s\"; see jobwatt %s --help",
                          argv[first + command->most_operands], command->name);
    else
        status = command->run(&config, argv + first);
    config_clear(&config);
    return status;
}

/* A command's name has one word or two. 0 if these are not its words. */
static int words_matched(const char *name, char **words)
{
    size_t length = strcspn(name, " ");
    if (strncmp(words[0], name, length) != 0 || words[0][length])
        return 0;
    if (!name[length])
        return 1;
    return words[1] && strcmp(words[1], name + length + 1) == 0 ? 2 : 0;
}

static int choose(int argc, char **argv)
{
    if (argc > 0 && strcmp(basename(argv[0]), "perun") == 0)
        return command_perun(argc, argv);
    if (argc > 1 && strcmp(argv[1], "perun") == 0)
        return command_perun(argc - 1, argv + 1);
    if (argc < 2)
        return complain(EXIT_USAGE, "no command given; see jobwatt --help");
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        int words = words_matched(commands[i].name, argv + 1);
        if (words)
            return dispatch(&commands[i], argc - words, argv + words);
    }
    if (remote_has_command(argv[1]))
        return remote_exec(argv);
    if (strcmp(argv[1], "net") == 0)
        return complain(EXIT_USAGE, "net needs collect or diff; see jobwatt --help");
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0)
        puts("jobwatt " JOBWATT_VERSION);
    else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
             strcmp(argv[1], "help") == 0)
        print_overview();
    else
        return complain(EXIT_USAGE, "unknown %s \"%.60s\"; see jobwatt --help",
                        argv[1][0] == '-' ? "option" : "command", argv[1]);
    return EXIT_SUCCESS;
}

/* Else a recording could become "standard error". The wrapped command still finds them closed. */
static void occupy_closed_streams(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
    }
}

int main(int argc, char **argv)
{
    occupy_closed_streams();
    return finish_output(choose(argc, argv));
}

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/daemon.h"
#include "agent/hook.h"
#include "agent/log.h"
#include "agent/options.h"
#include "agent/stand_in.h"
#include "base/config_help.h"

static void print_help(enum agent_command command)
{
    puts("Usage: jobwatt-agent [OPTION...]\n"
         "       jobwatt-agent job-start | job-end [--socket PATH]\n"
         "Accounts for every job on this node. Slurm's Prolog and Epilog call job-start\n"
         "and job-end, which return at once and always succeed.\n");
    config_print_flags(agent_option_specs, AGENT_OPTIONS, command);
    puts("\nDefaults are in brackets. Each option, such as --push-period, is also a\n"
         "variable (JOBWATT_PUSH_PERIOD) and a key (push_period) under [agent] in\n"
         "~/.config/jobwatt/config.ini or /etc/jobwatt/config.ini.");
}

/* 1 if the help was asked for, and has been printed. */
static int read_options(struct config *config, enum agent_command command, int argc, char **argv,
                        struct error *err)
{
    bool help = false;
    int rc = config_init(config, agent_option_specs, AGENT_OPTIONS, err);
    config->daemon = "agent";
    int first = rc < 0 ? rc : config_read_flags(config, command, false, argc, argv, &help, err);
    if (first >= 0 && help)
        print_help(command);
    else if (first >= 0 && first < argc)
        return error_set(err, -EINVAL, "unexpected argument \"%.60s\"; see jobwatt-agent --help",
                         argv[first]);
    return first < 0 ? first : help;
}

/* A Prolog that fails drains the node, so nothing that goes wrong here is more than a line. */
static void run_hook(int argc, char **argv)
{
    struct config config;
    struct error err;
    const char *verb = argv[0];
    int rc = read_options(&config, FOR_HOOK, argc, argv, &err);
    if (rc == 0 && config_read_surroundings(&config, &err) < 0)
        log_line("%s", err.text);
    if (rc < 0 || (rc == 0 && hook_run(agent_text(&config, AGENT_SOCKET), verb, &err) < 0))
        log_line("%s", err.text);
    config_clear(&config);
}

/* Moves job-start or job-end to the front: with the options first, it must not fail either. */
static bool find_verb(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *word = argv[i];
        if (strcmp(word, "job-start") != 0 && strcmp(word, "job-end") != 0)
            continue;
        for (; i > 1; i--)
            argv[i] = argv[i - 1];
        argv[1] = word;
        return true;
    }
    return false;
}

int main(int argc, char **argv)
{
    if (find_verb(argc, argv)) {
        signal(SIGPIPE, SIG_IGN);
        run_hook(argc - 1, argv + 1);
        return EXIT_SUCCESS;
    }
    if (argc > 1 && (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0))
        return puts("jobwatt-agent " JOBWATT_VERSION) < 0;
    static struct config config;
    struct error err;
    int stands_in = argc > 1 && strcmp(argv[1], "stand-in") == 0;
    int rc = read_options(&config, FOR_DAEMON, argc - stands_in, argv + stands_in, &err);
    if (rc == 0 && (rc = config_read_surroundings(&config, &err)) == 0)
        rc = stands_in ? stand_in_run(&config, &err) : daemon_run(&config, &err);
    if (rc < 0)
        log_line("%s", err.text);
    /* Threads may be inside a vendor's library or a transfer, which exit handlers would pull away.
     */
    fflush(stdout);
    _exit(rc >= 0 ? EXIT_SUCCESS : rc == -EINVAL ? EXIT_USAGE : EXIT_FAILURE);
}

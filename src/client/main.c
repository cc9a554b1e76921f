/* jobwatt runs this program for the commands that need a server. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/config_help.h"
#include "base/table.h"
#include "client/link.h"
#include "report/when.h"

static const struct command {
    const char *name, *operands, *summary;
    enum client_command bit;
    int least_operands, most_operands;
    int (*run)(struct client *client, char **operands);
} commands[] = {
    {"jobs", "", "List jobs with what they used; by default yours, since midnight.", FOR_JOBS, 0, 0,
     command_jobs},
    {"job", " ID", "Show one job by node, GPU and step, with its curves.", FOR_JOB, 1, 1,
     command_job},
    {"usage", "", "Add up what was used; by default by you, in the last 90 days.", FOR_USAGE, 0, 0,
     command_usage},
    {"top", "", "Follow the running jobs that you may see.", FOR_TOP, 0, 0, command_top},
    {"audit", "", "Show for each node that jobs + idle + system is the meter.", FOR_AUDIT, 0, 0,
     command_audit},
    {"web", " [ID]",
     "Print a link that signs you in to the dashboards, at that job if one is given.", FOR_WEB, 0,
     1, command_web},
    {"waste", "", "Rank what advice has at stake; by default yours, in the last 90 days.",
     FOR_WASTE, 0, 0, command_waste},
    {"when", "", WHEN_SUMMARY, FOR_WHEN, 0, 0, command_when},
    {"upload", " [FILE]", "Send a run's JSON report, from a file or standard input.", FOR_UPLOAD, 0,
     1, command_upload},
};

static void print_help(const struct command *command)
{
    printf("Usage: jobwatt %s [OPTION...]%s\n%s\n\n", command->name, command->operands,
           command->summary);
    config_print_flags(client_options, OPT_COUNT, command->bit);
    puts("\nDefaults are in brackets, and lists have commas. The server, the token file, the\n"
         "socket, the certificates and the provider are also variables (JOBWATT_SERVER)\n"
         "and keys (server) in ~/.config/jobwatt/config.ini or /etc/jobwatt/config.ini.");
}

static int choose_format(struct client *client, const struct command *command)
{
    static const char *const names[] = {"text", "json", "csv", "hdf5", "folded"};
    size_t count = command->bit == FOR_JOB ? ARRAY_LENGTH(names) : FORMAT_HDF5;
    const char *name = client_text(client, OPT_FORMAT);
    for (client->format = 0; client->format < count; client->format++) {
        if (strcmp(name, names[client->format]) == 0)
            return 0;
    }
    return error_set(&client->err, -EINVAL,
                     "--format must be text, json%s, not \"%.60s\"; --fields chooses columns",
                     count > FORMAT_HDF5 ? ", csv, hdf5 or folded" : " or csv", name);
}

static int dispatch(const struct command *command, struct config *config, struct client *client,
                    int argc, char **argv)
{
    bool help = false;
    int first = config_read_flags(config, command->bit, false, argc, argv, &help, &client->err);
    if (first >= 0 && help)
        print_help(command);
    if (first < 0 || help)
        return first < 0 ? first : 0;
    if (argc - first > command->most_operands)
        return error_set(&client->err, -EINVAL,
                         "unexpected argument \"%.60s\"; see jobwatt %s --help",
                         argv[first + command->most_operands], command->name);
    if (argc - first < command->least_operands || (argc > first && !argv[first][0]))
        return error_set(&client->err, -EINVAL, "%s needs%s", command->name, command->operands);
    /* Like a daemon, it passes over jobwatt's other keys, and never reads ./jobwatt.ini. */
    config->daemon = "client";
    int rc = config_read_surroundings(config, &client->err);
    if (rc == 0)
        rc = choose_format(client, command);
    return rc < 0 ? rc : command->run(client, argv + first);
}

int main(int argc, char **argv)
{
    const struct command *command = NULL;
    for (size_t i = 0; argc > 1 && i < ARRAY_LENGTH(commands); i++)
        command = strcmp(argv[1], commands[i].name) == 0 ? &commands[i] : command;
    struct config config = {0};
    struct client client = {&config};
    int rc = command ? config_init(&config, client_options, OPT_COUNT, &client.err)
                     : error_set(&client.err, -EINVAL,
                                 "this program is run by jobwatt; see jobwatt --help");
    if (command && rc == 0)
        rc = dispatch(command, &config, &client, argc - 1, argv + 1);
    link_close(&client);
    config_clear(&config);
    if (rc == 0 && (fflush(stdout) != 0 || ferror(stdout)))
        rc = error_set(&client.err, -EIO, "cannot write to standard output: %s", strerror(errno));
    if (rc < 0)
        fprintf(stderr, "jobwatt: %s\n", client.err.text);
    return rc == 0 ? EXIT_SUCCESS : rc == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}

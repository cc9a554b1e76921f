#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/config_help.h"
#include "base/table.h"
#include "server/commands.h"
#include "server/place.h"

static int import_sacct(const struct config *config, char **operands)
{
    struct module_setup setup = server_module_setup(config, &slurm_module);
    return command_import_sacct(&setup, operands);
}

static const struct command {
    const char *name, *operands, *summary;
    enum server_command bit;
    int least_operands, most_operands;
    int (*run)(const struct config *config, char **operands);
} commands[] = {
    {"", "", "Keep what agents and Slurm tell of jobs, and answer questions about them.", FOR_SERVE,
     0, 0, command_serve},
    {"import-sacct", " FILE", "Load job history from the output of sacct -P or sacct --json.",
     FOR_IMPORT, 1, 1, import_sacct},
    {"token", " add NAME | list | revoke NUMBER", "Make, list and revoke tokens.", FOR_TOKEN, 1, 2,
     command_token},
    {"backup", " FILE", "Copy the database, also while the server runs.", FOR_BACKUP, 1, 1,
     command_backup},
    {"move", "", "Take the database in --data to PostgreSQL, at --database, and verify it.",
     FOR_MOVE, 0, 0, command_move},
};

static void print_help(const struct command *command, const struct config *config)
{
    printf("Usage: jobwatt-server%s%s%s [OPTION...]\n%s\n\n", command->name[0] ? " " : "",
           command->name, command->operands, command->summary);
    config_print_flags(config->specs, config->count, command->bit);
    puts("\nDefaults are in brackets. Each option, such as --thin-after, is also a variable\n"
         "(JOBWATT_THIN_AFTER) and a key (thin_after) under [server] in\n"
         "~/.config/jobwatt/config.ini or /etc/jobwatt/config.ini.");
    if (command == commands)
        puts("\nOther commands, each with its --help:");
    for (size_t i = 1; command == commands && i < ARRAY_LENGTH(commands); i++)
        paragraph_print(stdout, 16, "  %-13s %s", commands[i].name, commands[i].summary);
}

static int settle_data_folder(struct config *config, struct error *err)
{
    const char *home = getenv("HOME");
    bool at_home = geteuid() != 0 && home && home[0];
    return config_set(config, SERVER_DATA,
                      at_home ? "~/.local/share/jobwatt-server" : "/var/lib/jobwatt-server",
                      ORIGIN_DEFAULT, "default", err);
}

/* A URL may hold a password. */
static int refuse_argument(const char *text, struct error *err)
{
    if (strstr(text, "://"))
        return error_set(err, -EINVAL, "a URL goes after an option, such as --database");
    return error_set(err, -EINVAL, "unexpected argument \"%.60s\"; see jobwatt-server --help",
                     text);
}

static int dispatch(const struct command *command, struct config *config, int argc, char **argv)
{
    struct error err;
    bool help = false;
    int first = config_read_flags(config, command->bit, false, argc, argv, &help, &err);
    if (first >= 0 && help) {
        print_help(command, config);
        return EXIT_SUCCESS;
    }
    int rc = first < 0 ? first : settle_data_folder(config, &err);
    if (rc == 0 && argc - first > command->most_operands)
        rc = refuse_argument(argv[first + command->most_operands], &err);
    if (rc == 0 && argc - first < command->least_operands)
        rc = error_set(&err, -EINVAL, "%s needs%s", command->name, command->operands);
    if (rc == 0)
        rc = config_read_surroundings(config, &err);
    if (rc == 0)
        rc = place_check(config, command->bit, &err);
    return rc < 0 ? command_status(rc, &err) : command->run(config, argv + first);
}

/* The command may follow the options, as in --data DIR backup FILE. It is moved to the front. */
static const struct command *find_command(int argc, char **argv)
{
    for (int at = 1; at < argc; at++) {
        bool is_value = strncmp(argv[at - 1], "--", 2) == 0 && !strchr(argv[at - 1], '=');
        for (size_t i = 1; !is_value && i < ARRAY_LENGTH(commands); i++) {
            if (strcmp(argv[at], commands[i].name) != 0)
                continue;
            memmove((void *)(argv + 2), (void *)(argv + 1), (size_t)(at - 1) * sizeof *argv);
            argv[1] = argv[0];
            return &commands[i];
        }
    }
    return commands;
}

int main(int argc, char **argv)
{
    if (argc == 2 && (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0))
        return puts("jobwatt-server " JOBWATT_VERSION) < 0;
    const struct command *command = find_command(argc, argv);
    int skipped = command != commands;
    size_t count;
    struct option_spec *specs = server_option_specs(&count);
    struct config config = {0};
    struct error err;
    int rc = specs ? config_init(&config, specs, count, &err) : error_no_memory(&err);
    config.daemon = "server";
    int status = rc < 0 ? command_status(rc, &err)
                        : dispatch(command, &config, argc - skipped, argv + skipped);
    config_clear(&config);
    free(specs);
    if (fflush(stdout) != 0)
        return command_status(error_set(&err, -EIO, "cannot write to standard output"), &err);
    return status;
}

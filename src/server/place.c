#include "server/place.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "server/store/db/sqlite.h"

static bool has_password(const char *url)
{
    const char *user = strstr(url, "://") + 3;
    size_t length = strcspn(user, "@");
    return (user[length] && memchr(user, ':', length)) || strstr(url, "password=");
}

static bool is_on_show(const struct setting *setting)
{
    if (setting->origin == ORIGIN_FLAG || setting->origin == ORIGIN_VARIABLE)
        return setting->origin == ORIGIN_FLAG;
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%.*s", (int)(strrchr(setting->place, ':') - setting->place),
             setting->place);
    return stat(path, &status) == 0 && status.st_mode & S_IROTH;
}

static int check_url(const struct setting *url, struct error *err)
{
    if (!db_is_url(url->text))
        return error_set(err, -EINVAL, "%s: it must begin with postgresql://", url->place);
    if (has_password(url->text) && is_on_show(url))
        return error_set(err, -EINVAL,
                         "%s: every user can read a password there; put it in a file that "
                         "?passfile= names, or the URL in JOBWATT_DATABASE",
                         url->place);
    return 0;
}

int place_check(const struct config *config, enum server_command command, struct error *err)
{
    const char *folder = server_text(config, SERVER_DATA);
    bool in_folder = server_store_place(config) == folder;
    if (strstr(folder, "://"))
        return error_set(err, -EINVAL, "--data names a folder; a URL goes after --database");
    int rc = in_folder ? 0 : check_url(&config->settings[SERVER_DATABASE], err);
    if (rc < 0)
        return rc;
    if (in_folder && command == FOR_MOVE)
        return error_set(err, -EINVAL, "move needs --database, with PostgreSQL's URL");
    bool has_own = sqlite_folder_has(folder, SQLITE_FILE);
    if (!has_own && (in_folder || command == FOR_MOVE) &&
        sqlite_folder_has(folder, SQLITE_MOVED_FILE))
        return error_set(err, -EEXIST,
                         "the database of %s has been moved to PostgreSQL, which --database names; "
                         "to go back, rename " SQLITE_MOVED_FILE " to " SQLITE_FILE,
                         folder);
    if (has_own && !in_folder && command != FOR_MOVE)
        return error_set(err, -EEXIST,
                         "%s has a database of its own; take it to PostgreSQL by jobwatt-server "
                         "move, use it by --database none, or name another --data",
                         folder);
    return 0;
}

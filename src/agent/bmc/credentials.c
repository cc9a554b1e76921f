#include "agent/bmc/credentials.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/textfile.h"

#define MAX_FILE_BYTES 4096

static bool parse(char *text, struct credentials *credentials)
{
    char *password = text_trim(text);
    if (strchr(password, '\n'))
        return false;
    const char *user = strsep(&password, ":");
    if (!password || !user[0] || strlen(user) >= sizeof credentials->user ||
        strlen(password) >= sizeof credentials->password)
        return false;
    *credentials = (struct credentials){0};
    memcpy(credentials->user, user, strlen(user));
    memcpy(credentials->password, password, strlen(password));
    return true;
}

int credentials_read(const char *path, struct credentials *credentials, struct error *err)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return error_set(err, -ENOKEY, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(err, -ENOKEY, "%s is not a plain file", path);
    if (status.st_mode & (S_IROTH | S_IWOTH))
        return error_set(err, -ENOKEY, "%s is open to every user, so it is not used; chmod o-rw it",
                         path);
    char *text;
    size_t length;
    if (textfile_read(path, MAX_FILE_BYTES, &text, &length, err) < 0)
        return -ENOKEY;
    bool ok = parse(text, credentials);
    free(text);
    return ok ? 0
              : error_set(err, -ENOKEY,
                          "%s must hold one line, USER:PASSWORD, of at most 255 bytes each", path);
}

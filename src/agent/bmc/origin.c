#include "agent/bmc/origin.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define AUTHORITY_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]%"

/* Reads the scheme, host and port, and returns what follows them; NULL if there is no host. */
static const char *take_origin(const char *url, bool tls_by_default, struct origin *origin)
{
    origin->tls = tls_by_default;
    if (strncasecmp(url, "https://", 8) == 0 || strncasecmp(url, "http://", 7) == 0) {
        origin->tls = url[4] != ':';
        url = strchr(url, '/') + 2;
    }
    size_t length = strspn(url, AUTHORITY_BYTES), kept = length;
    const char *port = origin->tls ? ":443" : ":80";
    if (length > strlen(port) && text_after(url + length - strlen(port), port))
        kept -= strlen(port);
    int written = snprintf(origin->url, sizeof origin->url, "%s://%.*s",
                           origin->tls ? "https" : "http", (int)kept, url);
    return length && written < (int)sizeof origin->url ? url + length : NULL;
}

int origin_parse(const char *setting, struct origin *origin, struct error *err)
{
    if (strchr(setting, '@'))
        return error_set(err, -EINVAL,
                         "--redfish-url holds a user; put USER:PASSWORD in the file that "
                         "--redfish-credentials-file names");
    char url[512], host[256] = "";
    const char *mark = strstr(setting, "{host}");
    if (mark && gethostname(host, sizeof host - 1) == 0)
        snprintf(url, sizeof url, "%.*s%.*s%s", (int)(mark - setting), setting,
                 (int)strcspn(host, "."), host, mark + strlen("{host}"));
    else
        snprintf(url, sizeof url, "%s", setting);
    const char *rest = take_origin(url, true, origin);
    if (rest && text_after(rest, "/redfish/v1"))
        rest += strlen("/redfish/v1");
    if (!rest || (rest[0] && strcmp(rest, "/") != 0))
        return error_set(err, -EINVAL, "--redfish-url is not of the form https://HOST[:PORT]");
    return 0;
}

/* Without a fragment, and with no byte that could end the request line. */
static bool copy_path(const char *from, struct path *path)
{
    size_t length = 0;
    for (const unsigned char *c = (const unsigned char *)from; *c && *c != '#'; c++) {
        if (length + sizeof "%20" > sizeof path->text)
            return false;
        length += (size_t)sprintf(path->text + length, *c <= ' ' || *c > '~' ? "%%%02X" : "%c", *c);
    }
    return true;
}

int origin_resolve(const struct origin *origin, const char *link, struct path *path,
                   struct error *err)
{
    const char *rest = link, *no_scheme = text_after(link, "//");
    if (link[0] != '/' || no_scheme) {
        struct origin other;
        rest = take_origin(no_scheme ? no_scheme : link, origin->tls, &other);
        if (!rest || strcasecmp(other.url, origin->url) != 0)
            rest = "";
    }
    if (rest[0] != '/')
        return error_set(err, -EXDEV, "the BMC points to %.100s, which is not on %s", link,
                         origin->url);
    if (!copy_path(rest, path))
        return error_set(err, -ENAMETOOLONG, "the BMC gives a link of over %zu bytes",
                         sizeof path->text - sizeof "%20");
    return 0;
}

struct resource_id path_id(const struct path *path)
{
    size_t end = strlen(path->text);
    end -= end && path->text[end - 1] == '/';
    const char *slash = memrchr(path->text, '/', end), *begin = slash ? slash + 1 : path->text;
    struct resource_id id;
    snprintf(id.text, sizeof id.text, "%.*s", (int)(path->text + end - begin), begin);
    return id;
}

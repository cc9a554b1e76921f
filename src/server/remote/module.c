#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "server/remote/link.h"
#include "server/remote/remote.h"
#include "server/remote/request.h"
#include "server/remote/send.h"
#include "server/site.h"

enum {
    REMOTE_URL,
    REMOTE_WRITE_URL,
    REMOTE_SECRET,
    REMOTE_PERIOD,
    REMOTE_TIMEOUT
};

static const struct option_spec options[] = {
    [REMOTE_URL] = {"curves_url", OPTION_TEXT, FOR_SERVE, "URL", NULL,
                    "of VictoriaMetrics or Prometheus, to keep finished hours of curves there",
                    .max = 1023, .personal = true},
    [REMOTE_WRITE_URL] = {"curves_write_url", OPTION_TEXT, FOR_SERVE, "URL", NULL,
                          "where it takes remote writes, if not at /api/v1/write below that",
                          .max = 1023, .personal = true},
    [REMOTE_SECRET] = {"curves_secret_file", OPTION_TEXT, FOR_SERVE, "FILE", NULL,
                       "holds USER:PASSWORD or a bearer token for it", INPUT_FILE},
    [REMOTE_PERIOD] = {"curves_period", OPTION_NUMBER, FOR_SERVE, "SECONDS", "300",
                       "between two sendings", 0.01, DAY_S},
    [REMOTE_TIMEOUT] = {"curves_timeout", OPTION_NUMBER, FOR_SERVE, "SECONDS", "10",
                        "that one request to it may take", 0.1, 600},
};

static int check_url(const struct setting *url, struct error *err)
{
    if (!text_after(url->text, "https://") && !text_after(url->text, "http://"))
        return error_set(err, -EINVAL, "%s: it must begin with https:// or http://", url->place);
    const char *host = strchr(url->text, '/') + 2;
    if (memchr(host, '@', strcspn(host, "/")))
        return error_set(err, -EINVAL, "%s: a login goes in --curves-secret-file", url->place);
    return 0;
}

static int check_settings(const struct setting *settings, struct error *err)
{
    char secret[WEB_SECRET_BYTES];
    const struct setting *file = &settings[REMOTE_SECRET];
    int rc = check_url(&settings[REMOTE_URL], err);
    if (rc == 0 && settings[REMOTE_WRITE_URL].text)
        rc = check_url(&settings[REMOTE_WRITE_URL], err);
    if (rc == 0 && file->text && (rc = web_read_secret(file->text, secret, err)) < 0)
        error_format(err, "%s: %s", file->place, err->text);
    if (rc == 0 && (rc = write_request_prepare(err)) < 0)
        error_format(err, "%s: %s", settings[REMOTE_URL].place, err->text);
    return rc;
}

static int start(const struct module_setup *setup, struct site *site, void **state,
                 struct error *err)
{
    const struct setting *settings = setup->settings;
    if (!settings[REMOTE_URL].text && settings[REMOTE_WRITE_URL].text)
        return error_set(err, -EINVAL, "%s needs --curves-url, to read the curves back",
                         settings[REMOTE_WRITE_URL].place);
    int rc = settings[REMOTE_URL].text ? check_settings(settings, err) : 0;
    if (rc < 0 || !settings[REMOTE_URL].text)
        return rc;
    struct remote *remote = *state = site->remote = malloc(sizeof *remote);
    if (!remote)
        return error_no_memory(err);
    *remote = (struct remote){settings[REMOTE_URL].text,
                              settings[REMOTE_WRITE_URL].text,
                              settings[REMOTE_SECRET].text,
                              settings[REMOTE_TIMEOUT].number,
                              &site->stopping,
                              .mutex = PTHREAD_MUTEX_INITIALIZER};
    struct task task = {"remote-curves", settings[REMOTE_PERIOD].number, remote_send, remote};
    return site_add_task(site, &task, err);
}

static void stop(void *state)
{
    link_close(state);
    free(state);
}

const struct module remote_module = {options, ARRAY_LENGTH(options), start, stop};

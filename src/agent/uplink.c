#include "agent/uplink.h"

#include <errno.h>
#include <munge.h>
#include <string.h>

#define SET(option, value) (curl_easy_setopt(handle, option, value) == CURLE_OK)

CURL *uplink_open(const struct config *config, const char *route)
{
    const char *server = agent_text(config, AGENT_SERVER),
               *ca_file = agent_text(config, AGENT_CA_FILE);
    char url[CONFIG_MAX_TEXT + 64];
    int length = (int)strlen(server);
    while (length && server[length - 1] == '/')
        length--;
    snprintf(url, sizeof url, "%.*s%s", length, server, route);
    CURL *handle = curl_easy_init();
    /* A proxy from the environment would see the token go by. */
    if (handle && SET(CURLOPT_URL, url) && SET(CURLOPT_PROXY, "") && SET(CURLOPT_NOSIGNAL, 1L) &&
        SET(CURLOPT_CONNECTTIMEOUT, 10L) && SET(CURLOPT_TIMEOUT, 30L) &&
        SET(CURLOPT_USERAGENT, "jobwatt-agent/" JOBWATT_VERSION) &&
        (!ca_file || SET(CURLOPT_CAINFO, ca_file)))
        return handle;
    curl_easy_cleanup(handle);
    return NULL;
}

int uplink_seal(const struct config *config, const char *text, char **credential, struct error *err)
{
    munge_ctx_t context = munge_ctx_create();
    if (!context)
        return error_no_memory(err);
    if (agent_text(config, AGENT_MUNGE_SOCKET))
        munge_ctx_set(context, MUNGE_OPT_SOCKET, agent_text(config, AGENT_MUNGE_SOCKET));
    munge_err_t status = munge_encode(credential, context, text, (int)strlen(text));
    if (status != EMUNGE_SUCCESS)
        error_format(err, "MUNGE, which is used since there is no --token-file, failed: %s",
                     munge_ctx_strerror(context) ? munge_ctx_strerror(context)
                                                 : munge_strerror(status));
    munge_ctx_destroy(context);
    return status == EMUNGE_SUCCESS ? 0 : -EACCES;
}

#include <errno.h>
#include <string.h>

#include "agent/bmc/chassis.h"
#include "agent/bmc/command.h"
#include "agent/bmc/origin.h"
#include "agent/bmc/status.h"

#define MAX_TIMEOUT_S 300

static int check_redfish(const struct bmc_settings *settings, struct error *err)
{
    const char *auth = settings->redfish_auth;
    if (bmc_is_set(auth) && strcmp(auth, "session") != 0 && strcmp(auth, "basic") != 0)
        return error_set(err, -EINVAL, "--redfish-auth is session or basic, not \"%s\"", auth);
    if (settings->redfish_insecure && bmc_is_set(settings->redfish_ca_file))
        return error_set(err, -EINVAL,
                         "--redfish-insecure turns off the check that --redfish-ca-file is for");
    struct origin origin;
    int rc = origin_parse(settings->redfish_url, &origin, err);
    if (rc == 0 && !origin.tls && !settings->redfish_insecure)
        return error_set(err, -EINVAL,
                         "--redfish-url is not encrypted; use https, or --redfish-insecure");
    struct text_list names = {0};
    if (rc == 0)
        rc = chassis_split_names(settings->redfish_chassis, &names, err);
    text_list_clear(&names);
    return rc;
}

int bmc_check_settings(const struct bmc_settings *settings, struct error *err)
{
    if (settings->timeout_s < 0 || settings->timeout_s > MAX_TIMEOUT_S)
        return error_set(err, -EINVAL, "--bmc-timeout is at most %d seconds", MAX_TIMEOUT_S);
    if (bmc_is_set(settings->dcmi_command)) {
        struct command command;
        int rc = command_parse(&command, settings->dcmi_command, err);
        if (rc < 0)
            return rc;
    }
    return bmc_is_set(settings->redfish_url) ? check_redfish(settings, err) : 0;
}

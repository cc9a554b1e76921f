/*
 * The whole-node meters of a baseboard management controller: IPMI DCMI and Redfish.
 *
 * Each source has one DEVICE_NODE. DCMI's has a METRIC_POWER channel. Redfish's has METRIC_ENERGY
 * and METRIC_POWER, of which one stays invalid if the BMC lacks it; the counter also turns
 * invalid for good if it proves false. Redfish outranks DCMI, and
 * both outrank the node meters of cray_pm and hwmon.
 *
 * A source that is not configured is absent: it starts no thread and contacts nothing. One that is
 * configured opens without waiting for the BMC, so a BMC that comes up later joins then.
 *
 * libcurl is loaded by soname when Redfish is opened.
 */
#pragma once

#include "base/clock.h"
#include "source/source.h"

/* All zero: no BMC. An empty text counts as NULL. The texts outlive the sources. */
struct bmc_settings {
    bool dcmi;                            /* --dcmi: ask the kernel's device, under root.dev */
    const char *dcmi_command;             /* --dcmi-command COMMAND: run this instead */
    const char *redfish_url;              /* --redfish-url URL */
    const char *redfish_credentials_file; /* --redfish-credentials-file FILE: USER:PASSWORD */
    const char *redfish_auth;             /* --redfish-auth session|basic; session if NULL */
    const char *redfish_chassis;          /* --redfish-chassis ID[,ID...] */
    const char *redfish_ca_file;          /* --redfish-ca-file FILE */
    bool redfish_insecure;                /* --redfish-insecure: any certificate, or plain HTTP */
    double timeout_s;                     /* --bmc-timeout SECONDS, for one answer; 15 if 0 */
};

/* The sampler that runs these two sources must be given &context->base as its context. */
struct bmc_context {
    struct source_context base;
    struct bmc_settings settings;
    /*
     * Takes one line, which begins with the source's name, has no final full stop and holds no
     * secret. Called on the sources' threads when a meter is chosen, and when readings stop and
     * resume; repeats are already left out. May be NULL.
     */
    void (*log)(void *self, const char *line);
    void *log_self;
    /* Takes the ids of the chassis, with commas between, before their first reading; or NULL. */
    void (*name_chassis)(void *self, const char *ids);
    void *name_self;
    const struct clock *clock; /* spaces logins and log lines; NULL: the system's */
};

extern const struct source_ops source_dcmi, source_redfish;

/* For start-up: -EINVAL, with the cause, if the settings can never work. Contacts nothing. */
int bmc_check_settings(const struct bmc_settings *settings, struct error *err);

/* Where in a chassis its power and energy are to be read. */
#pragma once

#include "agent/bmc/service.h"

/* The place of one number. */
struct gauge {
    struct path resource;
    char holder[32]; /* a JSON pointer to the object that has the number */
    const char *key; /* NULL if the chassis has no such number */
    double scale;    /* to watts or joules */
};

struct meter {
    struct resource_id chassis;
    struct gauge power, energy;
};

/* The resources that a chassis links to; empty where it has no such link. */
struct meter_links {
    struct path environment, power, sensors;
};

/* -ENODEV, with no error text, if the chassis has neither number. */
int meter_find(struct service *service, const struct meter_links *links, struct meter *meter,
               struct error *err);

/* Watts or joules, from the gauge's resource. -ENODATA unless the number is there and possible. */
int meter_watts(const struct gauge *gauge, struct json_object *resource, double *watts,
                struct error *err);
int meter_joules(const struct gauge *gauge, struct json_object *resource, double *joules,
                 struct error *err);

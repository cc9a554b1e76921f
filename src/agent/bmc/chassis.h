/* Which of a BMC's chassis is the node. */
#pragma once

#include "agent/bmc/meter.h"

#define CHASSIS_MAX_NAMED 4

/* The node draws the sum of these. */
struct node_meters {
    struct meter items[CHASSIS_MAX_NAMED];
    size_t count;
};

/* The setting may be NULL. Clear the names even after a failure. */
int chassis_split_names(const char *setting, struct text_list *names, struct error *err);

/*
 * The meters of the named chassis, or with no names, of the one chassis that is surely the node.
 * -ENODEV if the BMC answered and there is none.
 */
int chassis_find_meters(struct service *service, const struct text_list *names,
                        struct node_meters *meters, struct error *err);

#include "agent/bmc/chassis.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum chassis_kind {
    CHASSIS_SERVER,
    CHASSIS_BLADE,    /* a node in an enclosure that it shares */
    CHASSIS_NOT_NODE, /* many nodes, or a part of one */
};

struct chassis {
    struct resource_id id;
    enum chassis_kind kind;
    const struct chassis *parent;
    bool has_system, candidate;
    struct meter_links links;
};

struct survey {
    struct service *service;
    struct chassis *all, *end;
    struct resource_id system; /* the first that was seen */
    bool several_systems;
};

int chassis_split_names(const char *setting, struct text_list *names, struct error *err)
{
    char *copy = strdup(setting ? setting : ""), *rest = copy;
    int rc = copy ? 0 : -ENOMEM;
    for (char *name; rc >= 0 && (name = strsep(&rest, ","));) {
        if (*(name = text_trim(name)))
            rc = text_list_addf(names, "%s", name);
    }
    free(copy);
    if (rc < 0)
        return error_no_memory(err);
    if (names->count > CHASSIS_MAX_NAMED)
        return error_set(err, -EINVAL, "--redfish-chassis names more than %d chassis",
                         CHASSIS_MAX_NAMED);
    return 0;
}

static enum chassis_kind kind_of(const char *type)
{
    char word[40];
    snprintf(word, sizeof word, " %s ", type);
    if (strstr(" Blade Sled Cartridge ", word))
        return CHASSIS_BLADE;
    if (strstr(" Rack RackGroup Row Pod Zone ImmersionTank PowerStrip HeatExchanger Card Component "
               "Expansion Sidecar StorageEnclosure IPBasedDrive ",
               word))
        return CHASSIS_NOT_NODE;
    return CHASSIS_SERVER;
}

static struct chassis *find_chassis(const struct survey *survey, const char *id)
{
    for (struct chassis *chassis = survey->all; chassis < survey->end; chassis++) {
        if (strcmp(chassis->id.text, id) == 0)
            return chassis;
    }
    return NULL;
}

/* Empty if it is no link. It is only compared, never followed. */
static struct resource_id linked_id(struct json_object *link)
{
    struct path path;
    TEXT_COPY(path.text, json_text(link, "@odata.id"));
    return path_id(&path);
}

static void note_relations(struct survey *survey, struct chassis *chassis,
                           struct json_object *links)
{
    struct chassis *parent =
        find_chassis(survey, linked_id(json_member(links, "ContainedBy")).text);
    if (parent && parent != chassis)
        chassis->parent = parent;
    struct json_object *children = json_member(links, "Contains");
    for (size_t i = 0; i < json_count(children); i++) {
        struct chassis *child =
            find_chassis(survey, linked_id(json_object_array_get_idx(children, i)).text);
        if (child && child != chassis && !child->parent)
            child->parent = chassis;
    }
    struct json_object *systems = json_member(links, "ComputerSystems");
    for (size_t i = 0; i < json_count(systems); i++) {
        struct resource_id system = linked_id(json_object_array_get_idx(systems, i));
        if (!survey->system.text[0])
            survey->system = system;
        survey->several_systems |= strcmp(survey->system.text, system.text) != 0;
        chassis->has_system = true;
    }
}

static int load_chassis(struct survey *survey, struct chassis *chassis, const struct path *path,
                        struct error *err)
{
    struct json_object *json;
    int rc = service_get(survey->service, path, &json, err);
    if (rc < 0)
        return rc;
    chassis->kind = kind_of(json_text(json, "ChassisType"));
    note_relations(survey, chassis, json_member(json, "Links"));
    const char *keys[] = {"EnvironmentMetrics", "Power", "Sensors"};
    struct path *links[] = {&chassis->links.environment, &chassis->links.power,
                            &chassis->links.sensors};
    for (size_t i = 0; rc == 0 && i < ARRAY_LENGTH(keys); i++) {
        rc = service_link(survey->service, json_member(json, keys[i]), links[i], err);
        rc = rc == -ENOENT ? 0 : rc;
    }
    json_object_put(json);
    return rc;
}

static int list_chassis(struct service *service, struct path **paths, size_t *count,
                        struct error *err)
{
    struct json_object *root;
    struct path collection;
    int rc = service_get(service, &SERVICE_ROOT, &root, err);
    if (rc < 0)
        return rc;
    rc = service_link(service, json_member(root, "Chassis"), &collection, err);
    json_object_put(root);
    if (rc == 0)
        rc = service_members(service, &collection, paths, count, err);
    else if (rc == -ENOENT)
        rc = 0;
    return rc == 0 && !*count ? error_set(err, -ENODEV, "the BMC lists no chassis") : rc;
}

/* Any chassis that fails might be the node's, so unless `only` names one, all must load. */
static int take_survey(struct survey *survey, const char *only, struct error *err)
{
    struct path *paths = NULL;
    size_t count = 0;
    int rc = list_chassis(survey->service, &paths, &count, err);
    if (rc == 0 && !(survey->all = calloc(count, sizeof *survey->all)))
        rc = error_no_memory(err);
    if (rc == 0) {
        survey->end = survey->all + count;
        for (size_t i = 0; i < count; i++)
            survey->all[i].id = path_id(&paths[i]);
    }
    for (size_t i = 0; rc == 0 && i < count; i++) {
        if (!only || strcmp(survey->all[i].id.text, only) == 0)
            rc = load_chassis(survey, &survey->all[i], &paths[i], err);
    }
    free(paths);
    return rc;
}

static const struct chassis *candidate_around(const struct survey *survey,
                                              const struct chassis *chassis)
{
    /* Counted, because the BMC's links may form a circle. */
    for (long steps = survey->end - survey->all; steps > 0 && (chassis = chassis->parent);
         steps--) {
        if (chassis->candidate)
            return chassis;
    }
    return NULL;
}

static int ask_for_name(const struct survey *survey, const char *problem, struct error *err)
{
    char ids[600] = "";
    for (struct chassis *chassis = survey->all; chassis < survey->end; chassis++) {
        size_t length = strlen(ids);
        snprintf(ids + length, sizeof ids - length, "%s%s", length ? ", " : "", chassis->id.text);
    }
    return error_set(err, -ENODEV, "%s; give --redfish-chassis the node's, of: %s", problem, ids);
}

static int add_meter(const struct survey *survey, const struct chassis *chassis,
                     struct node_meters *meters, struct error *err)
{
    struct meter *meter = &meters->items[meters->count];
    int rc = meter_find(survey->service, &chassis->links, meter, err);
    meter->chassis = chassis->id;
    meters->count += rc == 0;
    return rc;
}

static int take_named(const struct survey *survey, const struct text_list *names,
                      struct node_meters *meters, struct error *err)
{
    struct error problem;
    for (size_t i = 0; i < names->count; i++) {
        struct chassis *chassis = find_chassis(survey, names->items[i]);
        int rc = chassis ? add_meter(survey, chassis, meters, err) : -ENODEV;
        if (rc == -ENODEV) {
            error_format(&problem, chassis ? "chassis %s has no meter" : "there is no chassis %s",
                         names->items[i]);
            return ask_for_name(survey, problem.text, err);
        }
        if (rc < 0)
            return rc;
        chassis->candidate = true;
    }
    for (struct chassis *chassis = survey->all; chassis < survey->end; chassis++) {
        const struct chassis *outer = chassis->candidate ? candidate_around(survey, chassis) : NULL;
        if (outer)
            return error_set(err, -ENODEV,
                             "chassis %s is inside %s, so their sum would count it twice",
                             chassis->id.text, outer->id.text);
    }
    return 0;
}

/* Those that hold the computer; and where there are blades, the enclosure is shared. */
static void mark_candidates(const struct survey *survey)
{
    bool any_system = false, any_blade = false;
    for (struct chassis *chassis = survey->all; chassis < survey->end; chassis++) {
        any_system |= chassis->has_system;
        any_blade |= chassis->kind == CHASSIS_BLADE;
    }
    for (struct chassis *chassis = survey->all; chassis < survey->end; chassis++)
        chassis->candidate = (chassis->has_system || !any_system) &&
                             chassis->kind == (any_blade ? CHASSIS_BLADE : CHASSIS_SERVER);
}

static int take_outermost(const struct survey *survey, struct node_meters *meters,
                          struct error *err)
{
    if (survey->several_systems)
        return ask_for_name(survey, "the BMC manages several computers", err);
    mark_candidates(survey);
    for (struct chassis *chassis = survey->all; chassis < survey->end; chassis++) {
        if (!chassis->candidate || candidate_around(survey, chassis))
            continue;
        int rc = add_meter(survey, chassis, meters, err);
        if (rc < 0 && rc != -ENODEV)
            return rc;
        if (meters->count > 1)
            return ask_for_name(survey, "several chassis have a meter", err);
    }
    return meters->count ? 0 : ask_for_name(survey, "no meter is known to cover the node", err);
}

int chassis_find_meters(struct service *service, const struct text_list *names,
                        struct node_meters *meters, struct error *err)
{
    struct survey survey = {service};
    meters->count = 0;
    int rc = take_survey(&survey, names->count == 1 ? names->items[0] : NULL, err);
    if (rc == 0)
        rc = names->count ? take_named(&survey, names, meters, err)
                          : take_outermost(&survey, meters, err);
    if (rc < 0)
        meters->count = 0;
    free(survey.all);
    return rc;
}

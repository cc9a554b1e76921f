#include "source/gpu/select.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Units in the order in which indices count them. */
struct view {
    size_t count;
    const struct gpu_unit *units[GPU_MAX_UNITS];
};

struct selection {
    const struct gpu_node *node;
    const struct source_context *context;
    struct text_list *warnings;
    bool index_is_card; /* an index names all units of a card */
    struct view accessible;
    const char *slurm_name, *slurm_list; /* NULL if Slurm lists none */
    struct view allocated;               /* the accessible units on that list */
    bool unconfined;                     /* more are accessible than it lists */
};

struct entry {
    char text[128];
    bool is_index, has_tile;
    uint64_t index, tile;
};

static bool next_entry(const char **cursor, struct entry *entry)
{
    if (!**cursor)
        return false;
    *cursor += strspn(*cursor, " ");
    size_t length = strcspn(*cursor, ",");
    *entry = (struct entry){0};
    snprintf(entry->text, sizeof entry->text, "%.*s", (int)length, *cursor);
    text_trim(entry->text);
    *cursor += length + ((*cursor)[length] == ',');

    const char *rest = entry->text;
    if (text_scan_u64(&rest, &entry->index)) {
        entry->has_tile = *rest == '.' && text_to_u64(rest + 1, &entry->tile);
        entry->is_index = !*rest || entry->has_tile;
    }
    return true;
}

static bool view_has(const struct view *view, const struct gpu_unit *unit)
{
    for (size_t i = 0; i < view->count; i++) {
        if (view->units[i] == unit)
            return true;
    }
    return false;
}

static void view_add(struct view *view, const struct gpu_unit *unit)
{
    if (!view_has(view, unit))
        view->units[view->count++] = unit;
}

static bool begins(const char *id, const char *prefix)
{
    return id && strncasecmp(id, prefix, strlen(prefix)) == 0;
}

/* The unit's id, or its card's, if the text is that id or the start of it. */
static const char *matching_id(const struct gpu_unit *unit, const char *text)
{
    char card[128];
    const char *rest = strchr(text, '/');
    if (rest && unit->card_id && begins(text, "MIG-GPU-")) {
        snprintf(card, sizeof card, "/%u/%u", unit->instance, unit->compute_instance);
        if (strcmp(rest, card) == 0) {
            snprintf(card, sizeof card, "%.*s", (int)(rest - text) - 4, text + 4);
            return begins(unit->card_id, card) ? unit->card_id : NULL;
        }
    }
    if (strlen(text) <= strlen("GPU-"))
        return NULL;
    if (begins(unit->id, text))
        return unit->id;
    return begins(unit->card_id, text) ? unit->card_id : NULL;
}

static bool add_by_id(const struct view *from, const char *text, struct view *to)
{
    const char *found = NULL;
    size_t before = to->count;
    for (size_t i = 0; i < from->count; i++) {
        const char *id = matching_id(from->units[i], text);
        if (id && found && strcmp(id, found) != 0) {
            to->count = before;
            return false;
        }
        if (id) {
            found = id;
            view_add(to, from->units[i]);
        }
    }
    return found != NULL;
}

static bool add_by_index(const struct selection *s, const struct view *from,
                         const struct entry *entry, bool node_wide, struct view *to)
{
    bool found = false;
    uint64_t position = 0;
    for (size_t i = 0; i < from->count; i++) {
        const struct gpu_unit *unit = from->units[i];
        position += i && (!s->index_is_card || unit->card != from->units[i - 1]->card);
        if ((node_wide ? unit->slurm_index : position) == entry->index &&
            (!entry->has_tile || unit->instance == entry->tile)) {
            view_add(to, unit);
            found = true;
        }
    }
    return found;
}

/* As in CUDA, a list ends at its first entry that names nothing: then false, and `last` is it. */
static bool resolve(const struct selection *s, const struct view *from, const char *list,
                    bool node_wide, struct view *to, struct entry *last)
{
    to->count = 0;
    while (next_entry(&list, last)) {
        if (!(last->is_index ? add_by_index(s, from, last, node_wide, to)
                             : add_by_id(&s->accessible, last->text, to)))
            return false;
    }
    return true;
}

static bool has_index(const char *list)
{
    for (struct entry entry; next_entry(&list, &entry);) {
        if (entry.is_index)
            return true;
    }
    return false;
}

static void warn_of_entry(const struct selection *s, const char *name, const struct entry *entry)
{
    if (strcmp(entry->text, "-1") != 0 && strcmp(entry->text, "NoDevFiles") != 0)
        text_list_addf(s->warnings,
                       "%s has the entry \"%s\", which names no GPU that the job can use; "
                       "only the entries before it count.",
                       name, entry->text);
}

/* A batch script keeps the variables of the step that it was submitted from. */
static bool runtime_has_jobs_list(const struct selection *s, const char *runtime_name)
{
    const char *own = runtime_name ? source_getenv(s->context, runtime_name) : NULL;
    const char *jobs = source_getenv(s->context, "SLURM_JOB_GPUS");
    const char *steps = source_getenv(s->context, "SLURM_STEP_GPUS");
    return own && jobs && steps && strcmp(own, jobs) == 0 && strcmp(own, steps) != 0;
}

static void read_slurm_list(struct selection *s, const char *runtime_name)
{
    /* In a step, SLURM_JOB_GPUS is inherited from the batch script, perhaps on another node. */
    const char *step = source_getenv(s->context, "SLURM_STEP_ID");
    uint64_t number;
    bool in_step = source_getenv(s->context, "SLURM_STEP_GPUS") ||
                   (step && text_to_u64(step, &number) && number < SLURM_FIRST_SPECIAL_STEP);
    in_step &= !runtime_has_jobs_list(s, runtime_name);
    s->slurm_name = in_step ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS";
    const char *list = source_getenv(s->context, s->slurm_name);
    if (!list || !*list)
        return;

    size_t listed = 0, usable = 0;
    struct entry entry;
    for (const char *cursor = list; next_entry(&cursor, &entry);)
        listed++;
    for (size_t i = 0; i < s->accessible.count; i++) {
        const struct gpu_unit *const *units = s->accessible.units;
        usable += !i || units[i]->slurm_index != units[i - 1]->slurm_index;
    }
    if (resolve(s, &s->accessible, list, true, &s->allocated, &entry)) {
        s->slurm_list = list;
        s->unconfined = usable > listed;
    } else if (usable > listed) {
        text_list_addf(s->warnings, "%s=%s does not match the GPUs seen here and was ignored.",
                       s->slurm_name, list);
    }
}

static void warn_of_mixed_models(const struct selection *s, const struct view *chosen)
{
    const char *order = source_getenv(s->context, "CUDA_DEVICE_ORDER");
    if (chosen->count == s->accessible.count || (order && strcmp(order, "PCI_BUS_ID") == 0))
        return;
    for (size_t i = 1; i < s->accessible.count; i++) {
        const char *first = s->accessible.units[0]->model, *other = s->accessible.units[i]->model;
        if (first && other && strcmp(first, other) != 0)
            text_list_addf(s->warnings,
                           "This node mixes GPU models, which CUDA numbers fastest first, so the "
                           "wrong GPU may have been measured; set CUDA_DEVICE_ORDER=PCI_BUS_ID.");
    }
}

/* Applies the variable that the runtime reads first. */
static void apply_first(const struct selection *s, const char *name, struct view *to)
{
    const char *list = source_getenv(s->context, name);
    struct entry entry, ignored;
    struct view in_allocation;
    bool whole = resolve(s, &s->accessible, list, false, to, &entry);
    if (s->slurm_list && has_index(list) && (s->unconfined || !whole)) {
        if (resolve(s, &s->allocated, list, true, &in_allocation, &ignored)) {
            *to = in_allocation;
            whole = true;
        } else if (resolve(s, &s->allocated, list, false, &in_allocation, &ignored)) {
            *to = in_allocation;
            text_list_addf(s->warnings,
                           "%s=%s was taken to count within Slurm's allocation, %s=%s, but nothing "
                           "keeps the job from the node's other GPUs.",
                           name, list, s->slurm_name, s->slurm_list);
            return;
        } else if (whole) {
            text_list_addf(s->warnings,
                           "%s=%s names GPUs outside Slurm's allocation, %s=%s; they are counted.",
                           name, list, s->slurm_name, s->slurm_list);
        }
    }
    if (!whole)
        warn_of_entry(s, name, &entry);
    if (s->node->vendor == GPU_NVIDIA && to->count && has_index(list))
        warn_of_mixed_models(s, to);
}

/*
 * HIP's variables count within what ROCR_VISIBLE_DEVICES left. But Slurm gives them all the same
 * node-wide value, so a list that does not fit is tried as one more list of the first kind.
 */
static void apply_second(const struct selection *s, const char *name, struct view *view)
{
    const char *list = source_getenv(s->context, name);
    struct view within, other, both = {0};
    struct entry entry, ignored;
    if (!resolve(s, view, list, false, &within, &entry)) {
        if (!s->slurm_list || !resolve(s, &s->allocated, list, true, &other, &ignored))
            resolve(s, &s->accessible, list, false, &other, &ignored);
        for (size_t i = 0; i < other.count; i++) {
            if (view_has(view, other.units[i]))
                view_add(&both, other.units[i]);
        }
        if (!both.count && view->count)
            warn_of_entry(s, name, &entry);
    }
    *view = both.count ? both : within;
}

static const char *first_set(const struct source_context *context, const char *const *names)
{
    while (*names && !source_getenv(context, *names))
        names++;
    return *names;
}

static void apply_no_variable(const struct selection *s, struct view *to)
{
    bool confined = s->node->hides_units || s->accessible.count < s->node->count;
    *to = s->unconfined ? s->allocated : s->accessible;
    if (confined || !to->count || !s->context->part_of_node ||
        !source_getenv(s->context, "SLURM_JOB_ID") || source_getenv(s->context, s->slurm_name))
        return;
    to->count = 0;
    text_list_addf(s->warnings, "Slurm gave the job part of the node and names no GPU for it, so "
                                "no GPU is counted.");
}

static bool tiles_are_devices(const struct source_context *context)
{
    const char *hierarchy = source_getenv(context, "ZE_FLAT_DEVICE_HIERARCHY");
    return hierarchy && (strcmp(hierarchy, "FLAT") == 0 || strcmp(hierarchy, "COMBINED") == 0);
}

void gpu_select(struct gpu_node *node, const struct source_context *context,
                struct text_list *warnings)
{
    static const char *const variables[][5] = {
        [GPU_NVIDIA] = {"CUDA_VISIBLE_DEVICES"},
        [GPU_AMD] = {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
                     "GPU_DEVICE_ORDINAL"},
        [GPU_INTEL] = {"ZE_AFFINITY_MASK"},
    };
    struct selection s = {.node = node, .context = context, .warnings = warnings};
    s.index_is_card =
        node->vendor == GPU_NVIDIA || (node->vendor == GPU_INTEL && !tiles_are_devices(context));
    for (size_t i = 0; i < node->count; i++) {
        if (node->units[i].accessible)
            view_add(&s.accessible, &node->units[i]);
    }

    const char *const *names = variables[node->vendor];
    const char *first = first_set(context, names);
    /* To Level Zero an empty mask is no mask. */
    if (first && node->vendor == GPU_INTEL && !*source_getenv(context, first))
        first = NULL;
    read_slurm_list(&s, first);
    struct view chosen;
    if (first)
        apply_first(&s, first, &chosen);
    else
        apply_no_variable(&s, &chosen);
    const char *second = first == names[0] ? first_set(context, names + 1) : NULL;
    if (second)
        apply_second(&s, second, &chosen);
    for (size_t i = 0; i < node->count; i++)
        node->units[i].held = view_has(&chosen, &node->units[i]);
}

#include "analysis/wall/model.h"

#include <stdio.h>
#include <string.h>

#include "base/units.h"

/* How far past either end of the fitted range, as a part of that range, the line is trusted. */
#define TRUSTED_REACH 0.25

const char *wall_parts_text(char text[WALL_PARTS_TEXT], unsigned parts, const char *between)
{
    char *end = text;
    *end = '\0';
    for (int i = 0; i < COMPONENT_OTHER; i++) {
        if (parts >> i & 1)
            end = stpcpy(stpcpy(end, end > text ? between : ""), component_names[i]);
    }
    return text;
}

const char *wall_model_formula(char text[WALL_FORMULA_TEXT], const struct wall_model *model)
{
    char parts[WALL_PARTS_TEXT];
    snprintf(text, WALL_FORMULA_TEXT, "%.1f W + %.3f x (%s)", model->constant_w, model->slope,
             wall_parts_text(parts, model->node.parts, " + "));
    return text;
}

/* True if the node's components are all there, so that their power can be held against the fit. */
static bool doubt_parts(const struct node_kind *fitted, const struct node_kind *node,
                        struct text_list *warnings)
{
    char parts[WALL_PARTS_TEXT];
    unsigned lacking = fitted->parts & ~node->parts, extra = node->parts & ~fitted->parts;
    bool counts_gpus = (fitted->parts & node->parts) >> COMPONENT_GPU & 1 && fitted->gpu_count;
    if (lacking)
        text_list_addf(warnings,
                       "The wall model was fitted with readings that are lacking here (%s), so the "
                       "wall energy leaves out what those components drew.",
                       wall_parts_text(parts, lacking, ", "));
    if (extra)
        text_list_addf(warnings,
                       "The wall model was fitted without some of the readings here (%s), so the "
                       "wall energy does not follow them.",
                       wall_parts_text(parts, extra, ", "));
    if (counts_gpus && node->gpu_count != fitted->gpu_count)
        text_list_addf(warnings, "The wall model was fitted with %u GPU%s, and this has %u. %s",
                       fitted->gpu_count, fitted->gpu_count == 1 ? "" : "s", node->gpu_count,
                       node->gpu_count < fitted->gpu_count
                           ? "The wall energy leaves out what any others drew."
                           : "It may be another kind of node's.");
    return !lacking && (!counts_gpus || node->gpu_count >= fitted->gpu_count);
}

void wall_model_doubt(const struct wall_model *model, const struct node_kind *node, double parts_w,
                      struct text_list *warnings)
{
    const struct node_kind *fitted = &model->node;
    bool whole = doubt_parts(fitted, node, warnings);
    if (fitted->cpu_model[0] && node->cpu_model[0] &&
        strcmp(fitted->cpu_model, node->cpu_model) != 0)
        text_list_addf(warnings,
                       "The wall model was fitted on another kind of node: its CPU was %s, not %s.",
                       fitted->cpu_model, node->cpu_model);
    if ((fitted->parts & node->parts) >> COMPONENT_CPU & 1 &&
        fitted->cpu_modelled != node->cpu_modelled)
        text_list_addf(warnings,
                       "The wall model was fitted on %s CPU power, and here that is %s, so its "
                       "stated error does not hold.",
                       fitted->cpu_modelled ? "modelled" : "measured",
                       node->cpu_modelled ? "modelled" : "measured");

    double reach_w = TRUSTED_REACH * (model->most_w - model->least_w);
    bool above = parts_w > model->most_w + reach_w;
    bool below = whole && (parts_w < model->least_w - reach_w || parts_w < model->least_w / 2);
    char least[UNITS_TEXT], most[UNITS_TEXT];
    if (above || below)
        text_list_addf(warnings,
                       "The components' mean power is far %s the range that the wall model was "
                       "fitted on, %s to %s, so its stated error does not hold.",
                       above ? "above" : "below", units_power(least, model->least_w),
                       units_power(most, model->most_w));
}

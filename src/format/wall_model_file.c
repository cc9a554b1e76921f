#include "format/wall_model_file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/config.h"
#include "format/words.h"

#define VERSION 1

/* Those up to KEY_COMPONENTS are required. */
enum key {
    KEY_VERSION,
    KEY_CONSTANT,
    KEY_SLOPE,
    KEY_COMPONENTS,
    KEY_ERROR,
    KEY_LEAST,
    KEY_MOST,
    KEY_GPUS,
    KEY_CPU_MODELLED,
    KEY_CPU_MODEL,
    KEY_COUNT
};

static const struct option_spec keys[KEY_COUNT] = {
    [KEY_VERSION] = {"jobwatt_model", OPTION_INTEGER, .min = 1, .max = 1e6},
    [KEY_CONSTANT] = {"constant_w", OPTION_NUMBER, .max = 1e6},
    [KEY_SLOPE] = {"slope", OPTION_NUMBER, .min = 0.01, .max = 100},
    [KEY_COMPONENTS] = {"components", OPTION_TEXT, .max = 60},
    [KEY_ERROR] = {"error_pct", OPTION_NUMBER, .max = 1e6},
    [KEY_LEAST] = {"least_w", OPTION_NUMBER, .max = 1e9},
    [KEY_MOST] = {"most_w", OPTION_NUMBER, .max = 1e9},
    [KEY_GPUS] = {"gpus", OPTION_INTEGER, .fallback = "0", .max = 1e6},
    [KEY_CPU_MODELLED] = {"cpu_modelled", OPTION_SWITCH},
    [KEY_CPU_MODEL] = {"cpu_model", OPTION_TEXT, .max = 95},
};

static int read_parts(const struct setting *setting, unsigned *parts, struct error *err)
{
    struct words words, word;
    words_split(&words, setting->text);
    for (const char *cursor = words.text; words_next(&cursor, &word);) {
        int i = 0;
        while (i < COMPONENT_OTHER && !words_are(&word, component_names[i]))
            i++;
        *parts |= 1U << i;
    }
    if (*parts && !(*parts & ~WALL_PARTS))
        return 0;
    return error_set(err, -EINVAL, "%s: components must be among cpu, dram and gpu, not \"%s\"",
                     setting->place, setting->text);
}

/* rc is how the reading went. Clears the configuration in any case. */
static int take(struct config *config, int rc, const char *name, struct wall_model *model,
                struct error *err)
{
    const struct setting *got = config->settings;
    if (!got)
        return -ENOMEM;
    if (got[KEY_VERSION].number > VERSION)
        rc = error_set(err, -EINVAL, "%s is a model of version %.0f, which needs a later jobwatt",
                       name, got[KEY_VERSION].number);
    else if (!got[KEY_VERSION].text && (rc == 0 || rc == -EINVAL))
        rc = error_set(err, -EINVAL,
                       "%s is not a wall model, which begins with \"jobwatt_model = 1\"; jobwatt "
                       "calibrate makes one",
                       name);
    for (int i = 0; rc == 0 && i <= KEY_COMPONENTS; i++)
        rc = got[i].text ? 0 : error_set(err, -EINVAL, "%s lacks %s", name, keys[i].key);
    if (rc == 0) {
        *model = (struct wall_model){
            .constant_w = got[KEY_CONSTANT].number,
            .slope = got[KEY_SLOPE].number,
            .error_pct = got[KEY_ERROR].number,
            .least_w = got[KEY_LEAST].number,
            .most_w = got[KEY_MOST].number,
            .node = {.cpu_modelled = got[KEY_CPU_MODELLED].number == 1,
                     .gpu_count = (unsigned)got[KEY_GPUS].number},
        };
        if (got[KEY_CPU_MODEL].text)
            TEXT_COPY(model->node.cpu_model, got[KEY_CPU_MODEL].text);
        rc = read_parts(&got[KEY_COMPONENTS], &model->node.parts, err);
    }
    config_clear(config);
    return rc;
}

int wall_model_read(const char *path, struct wall_model *model, struct error *err)
{
    if (access(path, R_OK) < 0)
        return error_set(err, -errno, "cannot read %s: %s", path, strerror(errno));
    struct config config;
    int rc = config_init(&config, keys, KEY_COUNT, err);
    config.key_advice = "a model has no such key";
    if (rc == 0)
        rc = config_read_file(&config, path, ORIGIN_FLAG, err);
    return take(&config, rc, path, model, err);
}

/* A key's value, or "" if the model has none. */
static const char *value_of(const struct wall_model *model, enum key key, char text[96])
{
    const double numbers[KEY_COUNT] = {
        [KEY_VERSION] = VERSION,
        [KEY_CONSTANT] = model->constant_w,
        [KEY_SLOPE] = model->slope,
        [KEY_ERROR] = model->error_pct,
        [KEY_LEAST] = model->least_w,
        [KEY_MOST] = model->most_w,
        [KEY_GPUS] = model->node.gpu_count,
    };
    if (key == KEY_COMPONENTS)
        return wall_parts_text(text, model->node.parts, " ");
    if (key == KEY_CPU_MODELLED)
        return model->node.cpu_modelled ? "yes" : "no";
    if (key == KEY_CPU_MODEL)
        return model->node.cpu_model;
    snprintf(text, 96, "%.15g", numbers[key]);
    return isnan(numbers[key]) ? "" : text;
}

void wall_model_write(const struct wall_model *model, const char *origin, FILE *out)
{
    static const char *const comments[KEY_COUNT] = {
        [KEY_CONSTANT] = "Watts at the wall = constant_w + slope * the watts of these components.",
        [KEY_ERROR] = "The worst error in energy, on data that was held out of the fit.",
        [KEY_LEAST] = "The components' range, and the node. A report warns if they differ.",
    };
    fprintf(out, "# %s\n", origin);
    for (int i = 0; i < KEY_COUNT; i++) {
        char text[96];
        const char *value = value_of(model, i, text), *quote = i == KEY_CPU_MODEL ? "\"" : "";
        if (comments[i])
            fprintf(out, "\n# %s\n", comments[i]);
        if (*value)
            fprintf(out, "%s = %s%s%s\n", keys[i].key, quote, value, quote);
    }
}

/* The values in the order of the keys, with bars between them. The last may hold bars itself. */
void wall_model_to_line(const struct wall_model *model, char line[WALL_MODEL_LINE_BYTES])
{
    for (int i = 0; i < KEY_COUNT; i++) {
        char text[96];
        line = stpcpy(stpcpy(line, i ? "|" : ""), value_of(model, i, text));
    }
}

int wall_model_from_line(const char *line, struct wall_model *model, struct error *err)
{
    const char *name = "the recording's model";
    char copy[WALL_MODEL_LINE_BYTES], *rest = copy;
    TEXT_COPY(copy, line);
    struct config config;
    int rc = config_init(&config, keys, KEY_COUNT, err);
    for (size_t i = 0; rc == 0 && rest && i < KEY_COUNT; i++) {
        const char *value = strsep(&rest, i + 1 < KEY_COUNT ? "|" : "");
        rc = *value ? config_set(&config, i, value, ORIGIN_FLAG, name, err) : 0;
    }
    return take(&config, rc, name, model, err);
}

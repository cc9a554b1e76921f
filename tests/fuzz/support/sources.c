#include "support/sources.h"

#include <inttypes.h>
#include <stdlib.h>

#include "support/checks.h"
#include "support/fuzz.h"

/* A recording's reader would refuse anything else. */
static void check_catalog(const struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->device_count; i++) {
        const struct device *device = &catalog->devices[i];
        CHECK(device->share_den && device->share_num <= device->share_den && device->parent <= i);
        check_text(device->name);
    }
    for (size_t i = 0; i < catalog->channel_count; i++)
        CHECK(catalog->channels[i].device < catalog->device_count &&
              catalog->channels[i].scale_den);
}

void opened_begin(struct opened_source *source, const struct source_ops *ops,
                  const struct source_context *context)
{
    struct error err = {""};
    *source = (struct opened_source){ops};
    source->is_open = (!ops->present || ops->present(context, &err)) &&
                      ops->open(context, &source->catalog, &source->state, &err) == 0;
    if (source->is_open)
        check_catalog(&source->catalog);
    else
        CHECK(err.text[0]);
}

void opened_read(struct opened_source *source)
{
    const struct catalog *catalog = &source->catalog;
    if (!source->is_open || !catalog->channel_count)
        return;
    struct reading *readings = calloc(catalog->channel_count, sizeof *readings);
    CHECK(readings);
    if (source->ops->poll)
        source->ops->poll(source->state);
    source->ops->read(source->state, readings);
    for (size_t i = 0; i < catalog->channel_count; i++) {
        const struct channel *channel = &catalog->channels[i];
        if (readings[i].valid)
            printf("%s %s %s %" PRIu64 "\n", source->ops->name,
                   catalog->devices[channel->device].name, metric_infos[channel->metric].name,
                   readings[i].raw);
    }
    free(readings);
}

void opened_end(struct opened_source *source)
{
    if (source->is_open)
        source->ops->close(source->state);
    catalog_clear(&source->catalog);
}

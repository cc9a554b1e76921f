#include "agent/bmc/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "base/units.h"

#define DEFAULT_TIMEOUT_S 15
#define MAX_NODE_W 50000
/* A cause that comes and goes is told again only after this long, or once a gap of it lasts. */
#define REPEAT_NS (3600 * NS_PER_S)
#define LASTING_NS (60 * NS_PER_S)

int64_t bmc_now_ns(const struct bmc_context *context)
{
    return context->clock ? context->clock->now_ns(context->clock) : clock_monotonic_ns();
}

int64_t bmc_timeout_ns(const struct bmc_settings *settings)
{
    return (int64_t)((settings->timeout_s > 0 ? settings->timeout_s : DEFAULT_TIMEOUT_S) * 1e9);
}

int bmc_check_watts(double watts, struct error *err)
{
    if (watts == 0 || watts == UINT16_MAX)
        return error_set(err, -ENODATA, "the BMC answers %.0f W, which stands for no reading",
                         watts);
    if (!(watts >= 1 && watts <= MAX_NODE_W))
        return error_set(err, -ENODATA, "the BMC answers a power outside 1 W to %d W", MAX_NODE_W);
    return 0;
}

void bmc_log(const struct bmc_status *status, const char *format, ...)
{
    char text[sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct error line;
    error_format(&line, "%s: %s", status->name, text);
    if (status->context->log)
        status->context->log(status->context->log_self, line.text);
}

/* Where to note that the cause was told, or NULL if it is not to be told now. */
static struct told_cause *place_to_tell(struct bmc_status *status, uint64_t hash, int64_t time_ns)
{
    struct told_cause *spare = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(status->told); i++) {
        struct told_cause *told = &status->told[i];
        bool stale =
            told->gap != status->gaps && (time_ns - told->time_ns >= REPEAT_NS ||
                                          time_ns - status->failing_since_ns >= LASTING_NS);
        if (told->gap && told->hash == hash)
            return stale ? told : NULL;
        if (!told->gap || (stale && !spare))
            spare = told;
    }
    return spare;
}

void bmc_note(struct bmc_status *status, const char *cause)
{
    int64_t time_ns = bmc_now_ns(status->context);
    if (!cause) {
        char span[UNITS_TEXT];
        if (status->owes_recovery)
            bmc_log(status, "readings resume after %s",
                    units_duration(span, clock_seconds(time_ns - status->failing_since_ns)));
        status->failing = status->owes_recovery = false;
        return;
    }
    if (!status->failing) {
        status->failing = true;
        status->failing_since_ns = time_ns;
        status->gaps++;
    }
    uint64_t hash = text_hash(0, cause);
    struct told_cause *told = place_to_tell(status, hash, time_ns);
    if (!told)
        return;
    *told = (struct told_cause){hash, time_ns, status->gaps};
    status->owes_recovery = true;
    bmc_log(status, "no reading: %s", cause);
}

/* jobwatt-server move */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/footprint.h"
#include "base/clock.h"
#include "server/commands.h"
#include "server/log.h"
#include "server/store/db/move.h"
#include "server/store/db/sqlite.h"

#define LONGEST_SILENCE_NS (10 * NS_PER_S)

struct progress {
    int64_t next_pct, next_ns;
};

static void tell(void *self, const char *table, int64_t done, int64_t all)
{
    struct progress *progress = self;
    int64_t pct = 100 * done / all, now_ns = clock_monotonic_ns();
    if (pct < progress->next_pct && now_ns < progress->next_ns)
        return;
    server_log("%3" PRId64 "%% copied and checked, at the table %s", pct, table);
    *progress = (struct progress){floor_to(pct, 10) + 10, now_ns + LONGEST_SILENCE_NS};
}

int command_move(const struct config *config, char **operands)
{
    (void)operands;
    const char *folder = server_text(config, SERVER_DATA);
    struct move_totals totals;
    struct error err;
    int rc =
        store_move(folder, server_store_place(config), tell, &(struct progress){0}, &totals, &err);
    if (rc == 0)
        printf("Moved %" PRId64 " rows in %" PRId64 " tables, and read each back.\n"
               "Both sides have %" PRId64 " job%s and %.3f kWh, equal to the microjoule.\n"
               "The old database is now %s/" SQLITE_MOVED_FILE ".\n"
               "Start the server with the same --database.\n",
               totals.rows, totals.tables, totals.jobs, totals.jobs == 1 ? "" : "s",
               (double)totals.jobs_uj / 1e6 / JOULES_PER_KWH, folder);
    return command_status(rc, &err);
}

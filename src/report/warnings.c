#include "report/warnings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/text_index.h"
#include "base/array.h"

struct group {
    const char *text;
    struct text_list hosts;
    struct number_list rounds; /* from 1 */
};

void warn_of_hosts(struct report *report, struct text_list *hosts, const char *predicate)
{
    char text[LIST_TEXT];
    hostlist_settle(hosts);
    if (hosts->count)
        text_list_addf(&report->warnings, "%s%s %s", hosts->count > 1 ? "Each of " : "",
                       hostlist_fold(text, sizeof text, hosts), predicate);
    text_list_clear(hosts);
}

static void say(struct report *report, struct group *group, bool several_hosts)
{
    char hosts[LIST_TEXT] = "", rounds[LIST_TEXT + 16] = "", numbers[LIST_TEXT];
    hostlist_settle(&group->hosts);
    number_list_settle(&group->rounds);
    if (several_hosts)
        hostlist_fold(hosts, sizeof hosts, &group->hosts);
    if (group->rounds.count < report->round_count)
        snprintf(rounds, sizeof rounds, "%s%s %s", several_hosts ? ", round" : "Round",
                 group->rounds.count > 1 ? "s" : "",
                 number_list_fold(numbers, sizeof numbers, &group->rounds));
    text_list_addf(&report->warnings, "%s%s%s%s", hosts, rounds, hosts[0] || rounds[0] ? ": " : "",
                   group->text);
}

int warnings_gather(struct report *report)
{
    struct group *groups = NULL;
    size_t count = 0;
    struct text_index texts = {0};
    bool several_hosts = report->gaps.absent_hosts.count || report->gaps.absent_ranks.count;
    int rc = 0;
    for (const struct host_result *host = report->hosts; host < report->hosts + report->host_count;
         host++) {
        several_hosts |= strcmp(host->info.name, report->hosts[0].info.name) != 0;
        for (size_t i = 0; rc == 0 && i < host->warnings.count; i++) {
            size_t place = text_index_add(&texts, host->warnings.items[i]);
            struct group *group = place < count ? &groups[place] : NULL;
            if (place == count && (group = ARRAY_ADD(groups, count)))
                group->text = host->warnings.items[i];
            if (!group || text_list_add(&group->hosts, host->info.name) < 0 ||
                number_list_add(&group->rounds, host->round + 1) < 0)
                rc = -ENOMEM;
        }
    }
    for (size_t i = 0; groups && i < count; i++) {
        say(report, &groups[i], several_hosts);
        text_list_clear(&groups[i].hosts);
        number_list_clear(&groups[i].rounds);
    }
    free(groups);
    text_index_clear(&texts);
    return rc;
}

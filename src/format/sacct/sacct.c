#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "format/sacct/rows.h"

int sacct_read(const char *text, const struct sacct_options *options,
               const struct sacct_visitor *visitor, struct error *err)
{
    struct sacct_rows rows = {visitor};
    const char *start = text;
    while (text_after(start += strspn(start, " \t\n"), "sacct: "))
        start += strcspn(start, "\n");
    bool is_json =
        *start && strchr("{[", *start) && strchr("{\"]}", start[1 + strspn(start + 1, " \t\n")]);
    int rc = is_json ? sacct_read_json(text, start, &rows, err)
                     : sacct_read_text(text, options, &rows, err);
    if (rc == 0)
        rc = sacct_rows_flush(&rows, err);
    free(rows.job.steps);
    if (rows.without_user)
        sacct_remark(&rows,
                     "No user is named for %zu of the jobs, so their owners cannot see them.",
                     rows.without_user);
    if (rows.without_raw_id)
        sacct_remark(&rows,
                     "Without JobIDRaw, array tasks and heterogeneous jobs (%zu here) cannot be "
                     "matched with what agents tell of them, and would count twice.",
                     rows.without_raw_id);
    if (rows.in_doubt)
        sacct_remark(&rows,
                     "For want of an extern step, Slurm's energy may count a node twice or miss "
                     "some in %zu of the jobs.",
                     rows.in_doubt);
    return rc;
}

/* perun's JSON or CSV to a report, and its JSON through each of our writers. */
#include <string.h>

#include "cli/perun/load.h"
#include "format/perun/formats.h"
#include "support/cli.h"

static void read_back_json(struct perun_tree *tree, const struct perun_item *app)
{
    struct perun_item *root;
    struct error err;
    size_t mark = transcript_mark();
    perun_json_write(tree, app, stdout);
    scratch_write("copy.json", transcript_since(mark), transcript_mark() - mark);
    if (perun_json_read(tree, "copy.json", &root, &err) < 0)
        fuzz_fail("%s", err.text);
}

static void convert(void)
{
    struct perun_tree tree;
    struct perun_item *root, *app, *run;
    struct error err;
    perun_tree_init(&tree, ".");
    if (perun_read_file(&tree, "convert.json", "", &root, &app, &err) == 0 &&
        perun_choose_run(app, NULL, "convert.json", &run, &err) == 0) {
        perun_text_write(app, run, stdout);
        perun_csv_write(&tree, run, stdout);
        perun_bench_write(app, run, stdout);
        /* The commands refuse JSON for a file from before 0.4, which gets its application from us.
         */
        if (app == perun_first(root, PERUN_GROUP))
            read_back_json(&tree, app);
    }
    perun_tree_clear(&tree);
}

void fuzz_target(const struct input *input)
{
    /* Another program would be started for it. */
    EACH_PART (part, input) {
        if (strstr(part->data, "HDF"))
            return;
    }
    scratch_write_parts(input);
    if (input_text(input, "convert.json"))
        convert();
    else
        cli_report(input, "perun");
}

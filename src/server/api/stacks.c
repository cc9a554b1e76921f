#include "server/store/stacks.h"

#include "report/stacks.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"

#define USUAL_FRAMES 4000

void handle_job_stacks(struct request *request, json_object *reply)
{
    struct job job;
    struct text_list nodes = {0};
    int64_t frames = request_number(request, "frames", USUAL_FRAMES, 0, STACKS_MOST_IN_ANSWER);
    request_list(request, "node", false, &nodes);
    if (find_attempt(request, &job, NULL)) {
        struct stack_tree *tree = stack_tree_create();
        if (tree)
            store_read_stacks(request->store, job.key, &nodes, tree);
        if (!tree || !stacks_put_json(tree, reply) ||
            (frames && !stacks_put_frames(tree, (size_t)frames, reply)))
            request_refuse(request, 503, "out of memory");
        stack_tree_destroy(tree);
    }
    text_list_clear(&nodes);
}

#include "server/store/stacks.h"

#include <stdlib.h>

#include "report/stacks.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/store/profiles.h"

#define USUAL_FRAMES 4000
#define MOST_PROBLEMS 8

/* Each reason once, with the first node that gave it. */
static void put_problems(struct store *store, int64_t job, json_object *reply)
{
    struct job_place *places;
    struct text_list reasons = {0}, problems = {0};
    size_t count = store_find_job_places(store, job, &places);
    for (size_t i = 0; i < count && reasons.count < MOST_PROBLEMS; i++) {
        struct profiling profiling = {0};
        store_read_profiling(store, places[i].part, &profiling);
        const struct profiler_status *status = profiling_status(&profiling, PROFILER_STACKS);
        if (status && status->reason[0])
            text_list_addf(&reasons, "%s", status->reason);
        if (status && reasons.count > problems.count)
            text_list_addf(&problems, "%s: %s.", places[i].host, status->reason);
        profiling_clear(&profiling);
    }
    json_put_texts(reply, "problems", &problems);
    text_list_clear(&reasons);
    text_list_clear(&problems);
    free(places);
}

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
            request_no_memory(request);
        if (frames || (tree && tree->facts.hosts))
            put_problems(request->store, job.key, reply);
        stack_tree_destroy(tree);
    }
    text_list_clear(&nodes);
}

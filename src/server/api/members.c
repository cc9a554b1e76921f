/* An admin's list of who belongs to which project. */
#include "server/store/members.h"

#include <stdlib.h>
#include <string.h>

#include "server/api/body.h"
#include "server/api/routes.h"
#include "server/options.h"

#define MOST_MEMBERS 200000

static void read_name(struct request *request, json_object *object, const char *key,
                      char name[STORE_NAME_BYTES])
{
    const char *text = body_text(request, object, key);
    text_copy(name, STORE_NAME_BYTES, text);
    if (!name[0] || strcmp(name, text) != 0)
        request_refuse(request, 400, "each member needs %s, in 1 to %d bytes of plain text", key,
                       STORE_NAME_BYTES - 1);
}

void handle_members(struct request *request, json_object *reply)
{
    json_object *body = request_json(request), *list;
    const char *cluster = request_text(request, "cluster");
    body_check_length(request, "cluster", cluster, STORE_NAME_BYTES);
    char plain[STORE_NAME_BYTES];
    TEXT_COPY(plain, cluster ? cluster : "");
    if (cluster && strcmp(plain, cluster) != 0)
        request_refuse(request, 400, "cluster must be plain text");
    size_t count = body_list(request, body, "members", MOST_MEMBERS, &list);
    struct member *members = calloc(count + 1, sizeof *members);
    struct error err;
    if (!members)
        request_no_memory(request);
    if (!list)
        request_refuse(request, 400, "members is missing");
    for (size_t i = 0; members && i < count; i++) {
        json_object *item = json_object_array_get_idx(list, i);
        json_object *leads = json_object_object_get(item, "coordinator");
        read_name(request, item, "account", members[i].account);
        read_name(request, item, "user", members[i].user);
        if (leads && !json_object_is_type(leads, json_type_boolean))
            request_refuse(request, 400, "coordinator must be true or false");
        members[i].coordinator = json_object_get_boolean(leads);
    }
    if (!request->status) {
        store_begin(request->store);
        store_replace_members(
            request->store, cluster ? cluster : server_text(request->site->config, SERVER_CLUSTER),
            members, count);
        body_conclude(request, 0, &err, reply);
    }
    free(members);
    json_object_put(body);
}

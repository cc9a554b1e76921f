#include "server/api/body.h"

#include <string.h>

#include "server/api/routes.h"

const char *body_text(struct request *request, json_object *object, const char *key)
{
    json_object *value = json_object_object_get(object, key);
    if (value && !json_object_is_type(value, json_type_string))
        request_refuse(request, 400, "%s must be a text", key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

size_t body_list(struct request *request, json_object *object, const char *key, size_t most,
                 json_object **list)
{
    *list = json_object_object_get(object, key);
    if (json_object_is_type(*list, json_type_array) && json_object_array_length(*list) <= most)
        return json_object_array_length(*list);
    if (*list)
        request_refuse(request, 400, "%s must be a list of at most %zu items", key, most);
    return 0;
}

/* What had to be cut could be taken for another. */
void body_check_length(struct request *request, const char *key, const char *text, size_t size)
{
    if (text && strlen(text) >= size)
        request_refuse(request, 400, "%s may have at most %zu bytes", key, size - 1);
}

void body_conclude(struct request *request, int rc, struct error *err, json_object *reply)
{
    if (rc < 0)
        store_rollback(request->store);
    route_refuse_for(request, rc < 0 ? rc : store_commit(request->store, err), err);
    json_put_bool(reply, "stored", true);
}

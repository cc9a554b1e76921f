/* For the routes that store what a JSON body holds. Each function may refuse. */
#pragma once

#include "server/api/request.h"

/* Empty if it is absent. */
const char *body_text(struct request *request, json_object *object, const char *key);
/* Returns the length. *list is NULL if it is absent. */
size_t body_list(struct request *request, json_object *object, const char *key, size_t most,
                 json_object **list);
/* The text may be NULL. */
void body_check_length(struct request *request, const char *key, const char *text, size_t size);
/* Ends the transaction that the handler began: it is committed unless rc is a failure. */
void body_conclude(struct request *request, int rc, struct error *err, json_object *reply);

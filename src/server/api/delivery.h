/* Agents' messages: checked one by one, then written many to a commit. */
#pragma once

#include "server/api/request.h"

struct delivery {
    struct request request;
    struct ledger_message message;
};

/* Whether the body is a MUNGE credential, which alone tells who sent it. */
bool delivery_is_sealed(const struct request *request);

/* Admits the sender of any body by the headers, or refuses. */
void delivery_admit(struct request *request);

/* Admits the agent and reads the message, or refuses. */
void delivery_read(struct delivery *delivery);

/* Stores the messages and clears them. One that is not on disk afterwards is refused. */
void delivery_write(struct store *store, struct delivery **deliveries, size_t count);

/* The file with the BMC's user and password. */
#pragma once

#include "base/error.h"

/* Padded with zeros, so that two can be compared as bytes. */
struct credentials {
    char user[256], password[256];
};

/* One line, USER:PASSWORD, in a file that is not open to everyone. Errors quote none of it. */
int credentials_read(const char *path, struct credentials *credentials, struct error *err);

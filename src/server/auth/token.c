#include <errno.h>
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/textfile.h"
#include "server/auth/auth.h"
#include "server/log.h"

#define RANDOM_BYTES 32
#define SHORTEST_TOKEN 20
#define FIRST_TOKENS_CURSOR "tokens/first"

static void write_hex(char *text, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

int token_make(char secret[TOKEN_BYTES], struct error *err)
{
    unsigned char random[RANDOM_BYTES];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return error_set(err, -EIO, "cannot get random bytes: %s", strerror(errno));
    write_hex(stpcpy(secret, "jw_"), random, sizeof random);
    return 0;
}

/* A token is random and long, so a fast hash without salt is enough. */
int token_hash(const char *secret, char hash[TOKEN_HASH_BYTES], struct error *err)
{
    unsigned char digest[TOKEN_HASH_BYTES / 2];
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, secret, strlen(secret), digest) < 0)
        return error_set(err, -EIO, "SHA-256 is not available");
    write_hex(hash, digest, sizeof digest);
    return 0;
}

/* Whole or not at all, since a script may be waiting for the file. */
static int write_secret(const char *path, const char *secret, struct error *err)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool done =
        fd >= 0 && dprintf(fd, "%s\n", secret) > 0 && fsync(fd) == 0 && rename(draft, path) == 0;
    int rc = done ? 0 : error_set(err, -EIO, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && !done)
        unlink(draft);
    return rc;
}

static int hash_of_file(const char *path, char hash[TOKEN_HASH_BYTES], struct error *err)
{
    char *text, fresh[TOKEN_BYTES];
    size_t length;
    int rc = textfile_read(path, 4096, &text, &length, err);
    if (rc == -ENOENT) {
        rc = token_make(fresh, err);
        if (rc == 0 && (rc = write_secret(path, fresh, err)) == 0)
            server_log("wrote %s", path);
        return rc < 0 ? rc : token_hash(fresh, hash, err);
    }
    if (rc < 0)
        return rc;
    const char *secret = text_trim(text);
    rc = strlen(secret) >= SHORTEST_TOKEN
             ? token_hash(secret, hash, err)
             : error_set(err, -EIO, "%s must hold at least %d characters; or remove it", path,
                         SHORTEST_TOKEN);
    free(text);
    return rc;
}

static int add_first(struct store *store, const char *folder, enum role role, const char *name,
                     struct error *err)
{
    char path[PATH_MAX], hash[TOKEN_HASH_BYTES];
    struct token token = {.made_s = time(NULL), .expires_s = STORE_UNKNOWN}, same;
    TEXT_COPY(token.role, role_name(role));
    TEXT_COPY(token.name, name);
    snprintf(path, sizeof path, "%s/%s.token", folder, token.role);
    int rc = hash_of_file(path, hash, err);
    if (rc == 0 && store_find_token(store, hash, &same))
        rc = error_set(err, -EIO, "%s holds the same token as another; remove it", path);
    if (rc == 0)
        store_add_token(store, hash, &token);
    return rc;
}

int token_write_first(struct store *store, const char *folder, struct error *err)
{
    int rc = 0;
    store_begin(store);
    if (!store_get_number(store, FIRST_TOKENS_CURSOR, 0)) {
        rc = add_first(store, folder, ROLE_AGENT, "agents", err);
        if (rc == 0)
            rc = add_first(store, folder, ROLE_ADMIN, "root", err);
        store_set_number(store, FIRST_TOKENS_CURSOR, 1);
    }
    if (rc < 0)
        store_rollback(store);
    return rc < 0 ? rc : store_commit(store, err);
}

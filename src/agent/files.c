#include "agent/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/textfile.h"

int files_write(int folder_fd, const char *name, const char *bytes, size_t length)
{
    int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    ssize_t written = 0;
    while (length && (written = write(fd, bytes, length)) > 0) {
        bytes += written;
        length -= (size_t)written;
    }
    int rc = length || fsync(fd) < 0 ? -errno : 0;
    close(fd);
    if (rc < 0)
        unlinkat(folder_fd, name, 0);
    return rc;
}

char *files_read(int folder_fd, const char *name, size_t most_bytes)
{
    int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct stat status;
    errno = EFBIG;
    char *text = fstat(fd, &status) == 0 && (size_t)status.st_size <= most_bytes
                     ? malloc((size_t)status.st_size + 1)
                     : NULL;
    ssize_t length = text ? read(fd, text, (size_t)status.st_size) : -1;
    int cause = errno;
    close(fd);
    if (length < 0) {
        free(text);
        errno = cause;
        return NULL;
    }
    text[length] = '\0';
    return text;
}

int files_read_token(const char *path, char token[TOKEN_BYTES], struct error *err)
{
    char *text;
    size_t length;
    int rc = textfile_read(path, 16 * TOKEN_BYTES, &text, &length, err);
    if (rc < 0)
        return rc;
    const char *word = text_trim(text);
    length = text_word_length(word);
    if (!length || word[length] || length >= TOKEN_BYTES)
        rc = error_set(err, -EINVAL, "%s must hold one token of 1 to %d printable characters", path,
                       TOKEN_BYTES - 1);
    else
        memcpy(token, word, length + 1);
    free(text);
    return rc;
}

int files_make_token(int folder_fd, const char *name)
{
    unsigned char bytes[24];
    char text[2 * sizeof bytes + 2];
    struct stat status;
    if (fstatat(folder_fd, name, &status, 0) == 0 && status.st_size)
        return 0;
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return -errno;
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(text + 2 * i, 4, "%02x\n", bytes[i]);
    return files_write(folder_fd, name, text, strlen(text));
}

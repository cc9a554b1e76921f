#include "unit.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/textfile.h"

/* Through a pipe, whose size is not known beforehand. */
static void check(const char *bytes, size_t size, size_t limit, int code, const char *expected)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], bytes, size), size);
    close(ends[1]);
    char path[32], *text;
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    size_t length;
    struct error err;
    assert_int_equal(textfile_read(path, limit, &text, &length, &err), code);
    close(ends[0]);
    if (code < 0) {
        assert_null(text);
        assert_non_null(strstr(err.text, path));
        assert_non_null(strstr(err.text, expected));
        return;
    }
    assert_string_equal(text, expected);
    assert_int_equal(length, strlen(expected));
    free(text);
}

#define CHECK(bytes, code, expected) check(bytes, sizeof(bytes) - 1, 100, code, expected)

static void encodings_become_utf8(void **state)
{
    (void)state;
    CHECK("\xef\xbb\xbfµW\n", 0, "µW\n");
    CHECK("\xb5W \x80 é", 0, "µW € é");
    CHECK("\xff\xfe\xb5\0W\0\r\0\n\0", 0, "µW\n");
    CHECK("\xfe\xff\0\xb5\xd8\x3d\xdd\x0c\xd8\x3d", 0, "µ\U0001f50c\ufffd");
    CHECK("t\0,\0w\0", 0, "t,w");
    CHECK("\0t\0,\0w", 0, "t,w");
}

static void line_ends_and_padding_are_tidied(void **state)
{
    (void)state;
    CHECK("a\r\nb\rc\n", 0, "a\nb\nc\n");
    CHECK("a,b\n1,2\n\0\0\0", 0, "a,b\n1,2\n");
    CHECK("", 0, "");
}

static void failures_name_the_file(void **state)
{
    (void)state;
    CHECK("\x1f\x8b\x08\0\0\0\0\0\2\3xyz", -EILSEQ, "not a text file");
    char large[10001] = {0}, *text;
    memset(large, 'x', 10000);
    check(large, 10000, 10000, 0, large);
    check(large, 10000, 9999, -EFBIG, "9999 bytes");
    size_t length;
    struct error err;
    assert_int_equal(textfile_read("/no/such/file", 10, &text, &length, &err), -ENOENT);
    assert_non_null(strstr(err.text, "/no/such/file"));
    assert_int_equal(textfile_read("/", 10, &text, &length, &err), -EISDIR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encodings_become_utf8),
        cmocka_unit_test(line_ends_and_padding_are_tidied),
        cmocka_unit_test(failures_name_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

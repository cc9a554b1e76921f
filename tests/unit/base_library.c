#include "unit.h"

#include <errno.h>
#include <string.h>

#include "base/library.h"
#include "base/program.h"

static void a_required_library_must_be_whole(void **state)
{
    (void)state;
    static const struct symbol symbol = {0, {"unbound_call"}};
    int (*call)(void) = NULL;
    char path[PATH_MAX];
    struct error err;
    assert_true(program_find_beside("../rig/unbound.so", path));
    assert_int_equal(library_require(path, &symbol, 1, 1, (void *)&call, &err), -ENOTSUP);
    assert_non_null(strstr(err.text, "nowhere_defined"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_required_library_must_be_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

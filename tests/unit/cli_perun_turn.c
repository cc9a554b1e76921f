#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/perun/turn.h"
#include "unit.h"

static bool write_draft(const struct turn *turn, char letter)
{
    FILE *draft = fopen(turn->draft, "we");
    return draft && fputc(letter, draft) == letter && fclose(draft) == 0;
}

static void an_owner_taken_for_dead_cannot_overwrite_the_next(void **state)
{
    (void)state;
    char folder[] = "/tmp/jobwatt-turn-XXXXXX", path[64];
    struct turn slow, next;
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/app.hdf5", folder);
    assert_int_equal(turn_take(&slow, path), 0);
    assert_true(write_draft(&slow, 's'));

    /* What a waiting process does when its patience ends. */
    assert_int_equal(unlink(slow.draft), 0);
    assert_int_equal(rmdir(slow.own), 0);
    assert_int_equal(turn_take(&next, path), 0);
    assert_true(write_draft(&next, 'n'));

    assert_false(write_draft(&slow, 's'));
    assert_int_equal(turn_commit(&slow, path), -ENOENT);
    turn_give_up(&slow);
    assert_int_equal(turn_commit(&next, path), 0);
    turn_give_up(&next);

    FILE *file = fopen(path, "re");
    assert_non_null(file);
    assert_int_equal(fgetc(file), 'n');
    fclose(file);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_owner_taken_for_dead_cannot_overwrite_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

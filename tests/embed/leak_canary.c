/* Criterion records a pass before LeakSanitizer runs, so it takes the right options for a leak to
 * fail a suite. This one proves that they are set. */
#include <criterion/criterion.h>
#include <stdlib.h>

static void *volatile last_block;

Test(canary, leaks, .timeout = 60)
{
    /* Many, since a stale register or stack slot can keep a few reachable. */
    for (int i = 0; i < 100; i++) {
        last_block = malloc(64);
        cr_assert_not_null(last_block);
    }
}

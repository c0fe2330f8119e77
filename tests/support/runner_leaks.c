/* Criterion's runner process leaks a few bytes of its own, now and then. This turns LeakSanitizer
 * off there, and leaves it on in the processes that run the tests. A suppression could not tell
 * them apart, since Criterion is on the stack of every test. */
#include <criterion/criterion.h>
#include <criterion/hooks.h>

static bool is_runner;

ReportHook(PRE_ALL)(struct criterion_test_set *tests)
{
    (void)tests;
    is_runner = true;
}

int skips_leak_check(void) __asm__("__lsan_is_turned_off");

int skips_leak_check(void)
{
    return is_runner;
}

/* Runs Criterion tests in place of Criterion's own library, by fork alone. That library starts
 * each test with exec, which leaves qemu-user; it maps memory where ThreadSanitizer allows none;
 * and Debian does not build it for armhf.
 *
 * It supports Test and TestSuite with .init, .fini, .timeout and .disabled, and the assertions of
 * <criterion/criterion.h>. */
#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SLOWDOWN = 10,
    EXIT_SKIPPED = 77
};

/* The linker marks the ends of the sections in which Test and TestSuite register. */
extern struct criterion_test *tests_begin[] __asm__("__start_cr_tst");
extern struct criterion_test *tests_end[] __asm__("__stop_cr_tst");
extern struct criterion_suite *suites_begin[] __asm__("__start_cr_sts");
extern struct criterion_suite *suites_end[] __asm__("__stop_cr_sts");

TestSuite(defaults);

struct criterion_options criterion_options;

static const struct criterion_test_extra_data *test_data;
static const struct criterion_test_extra_data *suite_data;
static bool failed;

/* ---- What Criterion's macros call ---- */

static void call(void (*hook)(void))
{
    if (hook != NULL)
        hook();
}

void criterion_internal_test_setup(void)
{
    call(suite_data->init);
    call(test_data->init);
}

void criterion_internal_test_main(void (*fn)(void))
{
    fn();
}

void criterion_internal_test_teardown(void)
{
    call(test_data->fini);
    call(suite_data->fini);
}

void criterion_send_assert(struct criterion_assert_stats *stats)
{
    failed = true;
    fprintf(stderr, "%s:%u: %s\n", stats->file, stats->line, stats->message);
}

void criterion_abort_test(void)
{
    exit(EXIT_FAILURE);
}

void criterion_skip_test(const char *format, ...)
{
    (void)format;
    exit(failed ? EXIT_FAILURE : EXIT_SKIPPED);
}

void cri_asserts_passed_incr(void)
{
}

char *cr_translate_assert_msg(int msg_index, ...)
{
    (void)msg_index;
    return strdup("the assertion failed");
}

int cr_asprintf(char **strp, const char *fmt, ...)
{
    va_list arguments;
    va_start(arguments, fmt);
    int size = vasprintf(strp, fmt, arguments);
    va_end(arguments);
    return size;
}

void cr_asprintf_free(char *buf)
{
    free(buf);
}

/* ---- Running ---- */

static const struct criterion_test_extra_data *find_suite(const char *name)
{
    for (struct criterion_suite **suite = suites_begin; suite != suites_end; suite++)
        if (strcmp((*suite)->name, name) == 0)
            return (*suite)->data;
    return suite_defaults_meta.data;
}

/* False if the test failed. */
static bool run(const struct criterion_test *test)
{
    test_data = test->data;
    suite_data = find_suite(test->category);
    if (test_data->disabled || suite_data->disabled)
        return true;

    pid_t child = fork();
    if (child == 0) {
        double timeout_s = test_data->timeout > 0 ? test_data->timeout : suite_data->timeout;
        alarm((unsigned)(timeout_s * SLOWDOWN));
        test->test();
        exit(failed ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    int status = 0;
    bool exited = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    if (exited && WEXITSTATUS(status) == EXIT_SUCCESS)
        return true;
    bool skipped = exited && WEXITSTATUS(status) == EXIT_SKIPPED;
    fprintf(stderr, "%s %s::%s\n", skipped ? "skipped" : "FAILED", test->category, test->name);
    return skipped;
}

int main(void)
{
    size_t count = 0;
    size_t failures = 0;
    for (struct criterion_test **test = tests_begin; test != tests_end; test++, count++)
        failures += !run(*test);
    fprintf(stderr, "%zu tests, %zu failed\n", count, failures);
    return failures > 0;
}

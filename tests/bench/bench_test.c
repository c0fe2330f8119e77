/* Runs covey-bench briefly. It checks the shape of the results and the counts, never a speed. */
#include <criterion/criterion.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define BRIEFLY "--json", "--runs", "2", "--duration", "20"
#define ONCE "--json", "--runs", "1", "--duration", "20"
#define START(...) start((char *[]){BENCH_PROGRAM, __VA_ARGS__, NULL})

static char scratch[] = "/tmp/covey-bench-test-XXXXXX";

struct run {
    pid_t pid;
    FILE *output;
    FILE *progress;
};

static void set_up(void)
{
    cr_assert_not_null(mkdtemp(scratch));
    setenv("TMPDIR", scratch, 1);
    cr_assert_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
}

TestSuite(bench, .init = set_up, .timeout = 240);

static struct run start(char *const argv[])
{
    int output[2];
    int progress[2];
    cr_assert(pipe(output) == 0 && pipe(progress) == 0);
    const pid_t pid = fork();
    cr_assert_neq(pid, -1);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(output[1], STDOUT_FILENO);
        dup2(progress[1], STDERR_FILENO);
        execv(argv[0], argv);
        _exit(127);
    }
    close(output[1]);
    close(progress[1]);
    return (struct run){pid, fdopen(output[0], "r"), fdopen(progress[0], "r")};
}

/* Checks how the run ended, and that it left no process and no file. */
static void finish(struct run run, int expected_status)
{
    char said[16384];
    said[fread(said, 1, sizeof said - 1, run.progress)] = '\0';
    int status = 0;
    cr_assert_eq(waitpid(run.pid, &status, 0), run.pid);
    fclose(run.output);
    fclose(run.progress);
    cr_assert_eq(status, expected_status, "status %#x: %s", (unsigned)status, said);
    cr_assert_eq(waitpid(-1, NULL, WNOHANG), -1, "a process outlived the harness");
    cr_assert_eq(rmdir(scratch), 0, "files were left in %s", scratch);
}

static json_t *results_of(struct run run, int exit_status)
{
    json_t *results = json_loadf(run.output, 0, NULL);
    finish(run, W_EXITCODE(exit_status, 0));
    cr_assert(json_is_object(results));
    return results;
}

static double number(json_t *results, const char *name, const char *part, const char *field)
{
    json_t *summary = json_object_get(results, name);
    json_t *value = json_object_get(part ? json_object_get(summary, part) : summary, field);
    cr_assert(json_is_number(value), "%s has no %s", name, field);
    return json_number_value(value);
}

static void expect_summaries(json_t *results, size_t cases, size_t runs)
{
    cr_assert_eq(json_object_size(results), cases);
    for (void *at = json_object_iter(results); at; at = json_object_iter_next(results, at)) {
        const char *name = json_object_iter_key(at);
        const double median = number(results, name, NULL, "median");
        cr_assert_lt(0, median, "%s", name);
        cr_assert_leq(number(results, name, NULL, "min"), median, "%s", name);
        cr_assert_leq(median, number(results, name, NULL, "max"), "%s", name);
        cr_assert_lt(0, number(results, name, NULL, "confirmed"), "%s", name);
        cr_assert_eq(json_array_size(json_object_get(json_object_iter_value(at), "runs")), runs);
    }
}

Test(bench, local_cases_follow_the_load_that_is_asked_for)
{
    json_t *results = results_of(START(BRIEFLY, "--size", "100", "--senders", "3", "--actors", "7",
                                       "local_tell", "local_ping_pong", "local_spawn", "request_1",
                                       "forward_10", "watch_100", "timer_*_100k", "pipe_to_1",
                                       "thread_tell_1", "thread_ask_p50_us", "cipher_64k"),
                                 0);
    expect_summaries(results, 12, 2);
    cr_assert_eq(number(results, "local_tell", "load", "size"), 100);
    cr_assert_eq(number(results, "local_tell", "load", "senders"), 3);
    cr_assert_eq((long)number(results, "watch_100", NULL, "confirmed") % 7, 0);
    cr_assert_leq(number(results, "thread_ask_p50_us", "figures", "p99"),
                  number(results, "thread_ask_p50_us", "figures", "p99.9"));
    json_decref(results);
}

Test(bench, mail_and_claims_cross_between_processes)
{
    json_t *results = results_of(
        START(BRIEFLY, "remote_tell_64", "remote_ask_256", "lookup", "claim_64", "checkpoint_64"),
        0);
    expect_summaries(results, 5, 2);
    cr_assert_leq(2 * 64, number(results, "claim_64", NULL, "confirmed"));
    json_decref(results);
}

Test(bench, faults_are_measured_to_the_last_actor)
{
    json_t *results = results_of(START(ONCE, "--actors", "50", "failover_s", "relocate_10k_s"), 0);
    expect_summaries(results, 2, 1);
    cr_assert_eq(number(results, "relocate_10k_s", NULL, "confirmed"), 50);
    json_decref(results);
}

Test(bench, the_real_node_is_measured)
{
    json_t *results = results_of(START(ONCE, "idle_rss_kib", "ask_verb_ms"), 0);
    expect_summaries(results, 2, 1);
    cr_assert_eq(number(results, "idle_rss_kib", NULL, "confirmed"), 5);
    json_decref(results);
}

Test(bench, a_case_that_fails_has_no_figure_and_the_next_still_runs)
{
    json_t *results = results_of(START(ONCE, "--size", "100000", "checkpoint_64", "local_tell"), 1);
    json_t *failed = json_object_get(results, "checkpoint_64");
    cr_assert(json_is_string(json_object_get(failed, "error")));
    cr_assert_null(json_object_get(failed, "median"));
    cr_assert_lt(0, number(results, "local_tell", NULL, "confirmed"));
    json_decref(results);
}

Test(bench, a_signal_clears_everything_away)
{
    const struct run run = START("--runs", "1000", "remote_tell_64");
    char first_run[64];
    cr_assert_eq(fscanf(run.progress, "[1/1] remote_tell_64: %63[0-9]", first_run), 1);
    kill(run.pid, SIGTERM);
    finish(run, W_EXITCODE(0, SIGTERM));
}

Test(bench, an_unknown_case_is_wrong_usage)
{
    finish(START("local_tell", "no_such_case"), W_EXITCODE(2, 0));
}

Test(bench, a_bad_number_is_wrong_usage)
{
    finish(START("--runs", "0"), W_EXITCODE(2, 0));
}

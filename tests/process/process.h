/* Child processes that cannot outlive their test. */
#ifndef TESTS_PROCESS_PROCESS_H
#define TESTS_PROCESS_PROCESS_H

#include <criterion/criterion.h>
#include <signal.h>

#include "cmd/common/clock.h"
#include "cmd/common/text.h"

enum {
    WORDS_MAX = 48,
    PATIENCE_MS = 30000,
    /* The same for every suite: Criterion 2.4.1 leaks when tests with different ones overlap. */
    TEST_TIMEOUT_S = 240
};

/* A list of arguments, ending with NULL. */
#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})

/* Polls a condition, and fails the test if it has not come true in good time. */
#define UNTIL(condition)                                                                           \
    for (const uint64_t deadline_ms = clock_ms() + PATIENCE_MS; !(condition);)                     \
    pause_or_fail(deadline_ms, #condition, __FILE__, __LINE__)

void pause_or_fail(uint64_t deadline_ms, const char *condition, const char *file, int line);

/* Makes a scratch directory the current one, and the home of default sockets and state. */
void scratch_open(void);

/* Waits for every descendant, and removes the directory. */
void scratch_close(void);

struct launch {
    char **argv;           /* "covey" means the one just built */
    const char *out, *err; /* files to append to */
    int namespace;         /* a network namespace, or 0 for the test's own */
};

pid_t process_start(struct launch launch);

/* The exit status, as a shell would give it. */
int process_wait(pid_t pid);
bool process_exists(pid_t pid);
long process_rss_kib(pid_t pid);
int process_descriptors(pid_t pid);

/* What these point to lasts until scratch_close(). */
struct printed {
    int status;
    const char *out, *err;
    const json_t *json; /* standard output, if it is JSON */
};

struct printed run_in(int namespace, char **argv);
#define RUN(...) run_in(0, WORDS(__VA_ARGS__))
#define COVEY(...) RUN("covey", __VA_ARGS__)

char *format(const char *pattern, ...) PRINTF_LIKE(1);
char *file_text(const char *path);
json_t *keep_json(json_t *value);

bool file_has(const char *path, const char *text);
bool file_exists(const char *path);
void file_write(const char *path, const char *text);

/* Appends a list of words to another that has room for WORDS_MAX. */
void words_append(char **words, char **more);

/* Skips the test where something is missing, except in CI, which must run everything. */
void require(bool present, const char *what);

#define EXPECT_TEXT(text, part) expect_text(text, part, __FILE__, __LINE__)
#define EXPECT_EXIT(printed, status, part) expect_exit(printed, status, part, __FILE__, __LINE__)

void expect_text(const char *text, const char *part, const char *file, int line);

/* `part` may be in either output. */
void expect_exit(struct printed printed, int status, const char *part, const char *file, int line);

#endif

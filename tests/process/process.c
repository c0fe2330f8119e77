#include "tests/process/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/common/sockets.h"

enum {
    CHILDREN_MAX = 64
};

/* Each test is a process of its own. */
static struct {
    char directory[32];
    pid_t children[CHILDREN_MAX];
    json_t *kept;
    struct kept_text {
        struct kept_text *next;
        char *text;
    } * texts;
} scratch;

void pause_or_fail(uint64_t deadline_ms, const char *condition, const char *file, int line)
{
    if (clock_ms() >= deadline_ms)
        cr_assert_fail("%s:%d: gave up waiting for %s", file, line, condition);
    clock_sleep_ms(20);
}

static char *keep_text(char *text)
{
    struct kept_text *kept = malloc(sizeof *kept);
    if (!kept || !text)
        abort();
    *kept = (struct kept_text){.next = scratch.texts};
    kept->text = text;
    scratch.texts = kept;
    return text;
}

json_t *keep_json(json_t *value)
{
    json_array_append_new(scratch.kept, value);
    return value;
}

char *format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *text = NULL;
    const int size = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    return keep_text(size < 0 ? NULL : text);
}

static char *read_text(const char *path)
{
    char *text = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "re");
    if (!file || getdelim(&text, &capacity, '\0', file) < 0) {
        free(text);
        text = strdup("");
    }
    if (file)
        fclose(file);
    return text;
}

char *file_text(const char *path)
{
    return keep_text(read_text(path));
}

bool file_has(const char *path, const char *text)
{
    char *contents = read_text(path);
    const bool found = strstr(contents, text) != NULL;
    free(contents);
    return found;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

void file_write(const char *path, const char *text)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    cr_assert(file >= 0 && dprintf(file, "%s", text) >= 0 && close(file) == 0, "%s", path);
}

void words_append(char **words, char **more)
{
    size_t count = 0;
    while (words[count])
        count++;
    for (; more && *more; more++) {
        if (count + 1 == WORDS_MAX)
            abort();
        words[count++] = *more;
    }
}

void require(bool present, const char *what)
{
    if (present)
        return;
    const char *ci = environment_value("CI");
    cr_assert(!ci || strcmp(ci, "true") != 0, "CI must have %s", what);
    cr_log_warn("skipped, for want of %s", what);
    scratch_close(); /* A skipped test has no .fini. */
    cr_skip_test("it needs %s", what);
}

static void forget_the_users_settings(void)
{
    for (char **variable = environ; *variable;) {
        if (strncmp(*variable, "COVEY_", strlen("COVEY_")) == 0)
            unsetenv(format("%.*s", (int)strcspn(*variable, "="), *variable));
        else
            variable++;
    }
}

void scratch_open(void)
{
    strcpy(scratch.directory, "/tmp/covey-process-XXXXXX");
    scratch.kept = json_array();
    cr_assert(mkdtemp(scratch.directory) && chdir(scratch.directory) == 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    forget_the_users_settings();
    setenv("COVEY_RUNTIME_DIR", format("%s/run", scratch.directory), 1);
    setenv("XDG_STATE_HOME", format("%s/state", scratch.directory), 1);
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
    (void)file, (void)kind, (void)walk;
    return remove(path);
}

/* Orphans become the test's children, so this reaches every descendant in the end. */
static void kill_children(void)
{
    const char *list = file_text(format("/proc/self/task/%d/children", getpid()));
    char *rest = NULL;
    for (long pid; (pid = strtol(list, &rest, 10)) > 0; list = rest)
        kill((pid_t)pid, SIGKILL);
}

void scratch_close(void)
{
    for (size_t i = 0; i < CHILDREN_MAX; i++)
        if (scratch.children[i] != 0)
            kill(scratch.children[i], SIGKILL);
    const uint64_t deadline_ms = clock_ms() + PATIENCE_MS;
    for (; waitpid(-1, NULL, WNOHANG) >= 0; clock_sleep_ms(2))
        if (clock_ms() >= deadline_ms)
            kill_children();
    cr_expect(clock_ms() < deadline_ms, "a process outlived its node");
    nftw(scratch.directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    json_decref(scratch.kept);
    while (scratch.texts) {
        struct kept_text *kept = scratch.texts;
        scratch.texts = kept->next;
        free(kept->text);
        free(kept);
    }
}

static pid_t *child_slot(pid_t pid)
{
    for (size_t i = 0; i < CHILDREN_MAX; i++)
        if (scratch.children[i] == pid)
            return &scratch.children[i];
    abort();
}

static bool redirect(int fd, const char *path, int flags)
{
    return dup2(open(path, flags | O_CLOEXEC, 0600), fd) == fd;
}

pid_t process_start(struct launch launch)
{
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid < 0)
        abort();
    if (pid > 0)
        return *child_slot(0) = pid;
    const int appending = O_WRONLY | O_CREAT | O_APPEND;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        (launch.namespace == 0 || setns(launch.namespace, CLONE_NEWNET) == 0) &&
        redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
        redirect(STDOUT_FILENO, launch.out, appending) &&
        redirect(STDERR_FILENO, launch.err, appending))
        execvp(strcmp(launch.argv[0], "covey") == 0 ? COVEY_PROGRAM : launch.argv[0], launch.argv);
    _exit(127);
}

int process_wait(pid_t pid)
{
    int status = 0;
    const uint64_t deadline_ms = clock_ms() + 2 * (uint64_t)PATIENCE_MS;
    while (waitpid(pid, &status, WNOHANG) != pid) {
        if (clock_ms() >= deadline_ms)
            cr_assert_fail("process %d does not exit", pid);
        clock_sleep_ms(2);
    }
    *child_slot(pid) = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool process_exists(pid_t pid)
{
    const char *status = file_text(format("/proc/%d/status", pid));
    return status[0] != '\0' && !strstr(status, "State:\tZ");
}

long process_rss_kib(pid_t pid)
{
    char *resident = NULL;
    (void)strtol(file_text(format("/proc/%d/statm", pid)), &resident, 10);
    return strtol(resident, NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

int process_descriptors(pid_t pid)
{
    DIR *listing = opendir(format("/proc/%d/fd", pid));
    if (!listing)
        return -1;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

struct printed run_in(int namespace, char **argv)
{
    unlink("last.out");
    unlink("last.err");
    struct printed printed = {.status = process_wait(process_start(
                                  (struct launch){argv, "last.out", "last.err", namespace}))};
    printed.out = file_text("last.out");
    printed.err = file_text("last.err");
    printed.json = keep_json(json_loads(printed.out, 0, NULL));
    return printed;
}

void expect_text(const char *text, const char *part, const char *file, int line)
{
    cr_expect(strstr(text, part), "%s:%d: no '%s' in:\n%.4000s", file, line, part, text);
}

void expect_exit(struct printed printed, int status, const char *part, const char *file, int line)
{
    const char *both = format("%s%s", printed.out, printed.err);
    cr_expect(printed.status == status, "%s:%d: exit status %d, not %d:\n%.4000s", file, line,
              printed.status, status, both);
    expect_text(both, part, file, line);
}

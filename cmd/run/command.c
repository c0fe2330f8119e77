#include "cmd/run/command.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/common/sockets.h"

struct command_run {
    uv_process_t watchdog;
    int orders;
    command_ended *ended;
    void *context;
};

static void on_closed(uv_handle_t *watchdog)
{
    struct command_run *run = watchdog->data;
    close(run->orders);
    free(run);
}

static void on_watchdog_exit(uv_process_t *watchdog, int64_t status, int signal_number)
{
    const struct command_run *run = watchdog->data;
    uv_close((uv_handle_t *)watchdog, on_closed);
    run->ended(run->context, signal_number != 0 ? 128 + signal_number : (int)status);
}

void command_order(const struct command_run *run, const struct watchdog_order *order)
{
    send(run->orders, order, sizeof *order, MSG_DONTWAIT | MSG_NOSIGNAL);
}

struct command_run *command_start(uv_loop_t *loop, char **argv, char **environment,
                                  const struct watchdog_order *order, command_ended *ended,
                                  void *context, struct fault *fault)
{
    struct command_run *run = malloc(sizeof *run);
    int ends[2];
    if (!run || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        fault_from_errno(fault, "cannot start the watchdog");
        free(run);
        return NULL;
    }
    *run = (struct command_run){.orders = ends[0], .ended = ended, .context = context};
    command_order(run, order);

    uv_stdio_container_t descriptors[] = {
        [STDIN_FILENO] = {.flags = UV_IGNORE},
        [STDOUT_FILENO] = {.flags = UV_INHERIT_FD, .data.fd = STDOUT_FILENO},
        [STDERR_FILENO] = {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
        [WATCHDOG_FD] = {.flags = UV_INHERIT_FD, .data.fd = ends[1]}};
    /* A session of its own keeps the terminal's Ctrl-C and Ctrl-Z from the watchdog. */
    const uv_process_options_t options = {.file = "/proc/self/exe",
                                          .args = argv,
                                          .env = environment,
                                          .flags = UV_PROCESS_DETACHED,
                                          .stdio = descriptors,
                                          .stdio_count = COUNT_OF(descriptors),
                                          .exit_cb = on_watchdog_exit};
    const int error = uv_spawn(loop, &run->watchdog, &options);
    run->watchdog.data = run;
    close(ends[1]);
    if (error == 0)
        return run;
    uv_close((uv_handle_t *)&run->watchdog, on_closed);
    fault_set(fault, COVEY_IO_ERROR, "cannot start the watchdog: %s", uv_strerror(error));
    return NULL;
}

static bool is_program(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

bool command_check(const char *program, struct fault *fault)
{
    if (strchr(program, '/'))
        return is_program(program) ||
               fault_set(fault, COVEY_NOT_FOUND, "%s is not an executable file", program);
    const char *search = getenv("PATH");
    for (const char *entry = search ? search : "/bin:/usr/bin"; entry;) {
        const int size = (int)strcspn(entry, ":");
        char path[PATH_MAX];
        if (path_format(path, fault, "%.*s%s%s", size, entry, size > 0 ? "/" : "", program) &&
            is_program(path))
            return true;
        entry = entry[size] == ':' ? entry + size + 1 : NULL;
    }
    return fault_set(fault, COVEY_NOT_FOUND, "there is no program '%s' on the PATH", program);
}

#include "bench/runner.h"

#include "bench/os.h"
#include "bench/scene.h"

#include <err.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 180 * 1000 /* for one run with its set-up, beyond its duration */
};

/* The forked process has the same address space, so a pointer names a case. */
struct order {
    const struct bench_case *bench_case;
};

/* Those that the caller ignores, as nohup does, stay ignored. */
static sigset_t ending_signals(void)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, numbers[i]);
    }
    return set;
}

static void mask_signals(int how)
{
    const sigset_t set = ending_signals();
    sigprocmask(how, &set, NULL);
}

static void run_once(struct bench *bench, const struct bench_case *bench_case)
{
    bench->load = case_load(bench_case, bench->options);
    bench->variant = bench_case->variant;
    bench->sample = (struct sample){0};
    bench->payload = allocate(bench->load.size, 1);
    randombytes_buf(bench->payload, bench->load.size);
    bench_case->measure(bench);
    free(bench->payload);
}

static _Noreturn void work(const struct runner *runner, pid_t parent)
{
    setpgid(0, 0);
    mask_signals(SIG_UNBLOCK);
    struct bench *bench = allocate(1, sizeof *bench);
    bench->isolated = runner->scene->nodes == 0 && runner->scene->programs > 0 && isolate_network();
    die_with(parent); /* after isolating, since a change of credentials would undo it */
    scene_open(bench, runner->scene, runner->options, runner->directory);

    struct order order;
    while (recv(runner->channel, &order, sizeof order, MSG_WAITALL) == sizeof order) {
        run_once(bench, order.bench_case);
        send(runner->channel, &bench->sample, sizeof bench->sample, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

static void begin_scene(struct runner *runner, const struct scene *scene)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        err(EXIT_FAILURE, "socketpair");
    make_temporary_directory(runner->directory);
    runner->scene = scene;
    fflush(NULL);
    const pid_t parent = getpid();
    runner->pid = fork();
    if (runner->pid < 0) {
        remove_tree(runner->directory);
        err(EXIT_FAILURE, "fork");
    }
    const bool is_worker = runner->pid == 0;
    runner->channel = ends[is_worker];
    close(ends[!is_worker]);
    if (is_worker)
        work(runner, parent);
    setpgid(runner->pid, runner->pid);
}

/* Returns the forked process's wait status. */
static int end_scene(struct runner *runner)
{
    if (!runner->scene)
        return 0;
    int status = 0;
    kill(-runner->pid, SIGKILL);
    waitpid(runner->pid, &status, 0);
    while (waitpid(-runner->pid, NULL, 0) > 0) {
    }
    close(runner->channel);
    remove_tree(runner->directory);
    runner->scene = NULL;
    return status;
}

void runner_open(struct runner *runner, const struct options *options)
{
    const sigset_t set = ending_signals();
    mask_signals(SIG_BLOCK);
    *runner = (struct runner){.options = options, .signals = signalfd(-1, &set, SFD_CLOEXEC)};
    /* As a subreaper it inherits the nodes, and can wait for them before it removes their files. */
    if (runner->signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        err(EXIT_FAILURE, "preparing to run");
}

const char *runner_run(struct runner *runner, const struct bench_case *bench_case,
                       struct sample *sample)
{
    if (runner->scene != bench_case->scene || runner->scene->single_use) {
        end_scene(runner);
        begin_scene(runner, bench_case->scene);
    }
    const struct order order = {bench_case};
    send(runner->channel, &order, sizeof order, MSG_NOSIGNAL);

    struct pollfd waits[] = {{runner->channel, POLLIN, 0}, {runner->signals, POLLIN, 0}};
    const int ready = poll(waits, COUNT_OF(waits), PATIENCE_MS + (int)runner->options->duration_ms);
    if (waits[1].revents)
        runner_close(runner); /* lets the signal end this process */
    if (ready > 0 && recv(runner->channel, sample, sizeof *sample, MSG_WAITALL) == sizeof *sample)
        return NULL;

    const int status = end_scene(runner);
    if (ready <= 0)
        return "the run stalled";
    return WIFSIGNALED(status) ? "the run crashed" : "the run failed; standard error has the cause";
}

void runner_close(struct runner *runner)
{
    end_scene(runner);
    close(runner->signals);
    mask_signals(SIG_UNBLOCK);
}

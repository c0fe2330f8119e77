/* The demo plays in a child process. This one only waits, so that however the child ends, by a
 * failed check or by Ctrl-C, its nodes die with it and its files are removed. */
#include "cmd/demo/demo.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/common/flags.h"
#include "cmd/common/sockets.h"
#include "cmd/demo/script.h"

static _Noreturn void play(const char *directory, pid_t parent, const sigset_t *mask)
{
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent || chdir(directory) != 0)
        _exit(EXIT_FAILURE);
    setvbuf(stdout, NULL, _IOLBF, 0);
    script_play();
    exit(EXIT_SUCCESS);
}

static int supervise(pid_t child, const sigset_t *signals)
{
    int received = 0;
    int status = 0;
    while (sigwait(signals, &received) == 0 && received == SIGCHLD)
        if (waitpid(child, &status, WNOHANG) == child)
            return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    kill(child, SIGKILL);
    return 128 + received;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
    (void)file, (void)kind, (void)walk;
    return remove(path);
}

int demo_main(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "covey demo",
        .about =
            "Start five nodes on this machine, and show a race for a name, placement, a\n"
            "singleton, a kill and the recovery. It checks each step, and leaves nothing behind."};
    int status = flags_parse(&usage, argc, argv, NULL, NULL, NULL);
    if (status != FLAGS_PARSED)
        return status;

    static const int awaited[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t signals;
    sigset_t mask;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(awaited); i++)
        sigaddset(&signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &signals, &mask);
    signal(SIGCHLD, SIG_DFL);

    const char *temporary = environment_value("TMPDIR");
    char directory[PATH_MAX];
    struct fault fault;
    if (!path_format(directory, &fault, "%s/covey-demo-XXXXXX", temporary ? temporary : "/tmp"))
        return fault_report(&fault, EXIT_FAILURE);
    if (!mkdtemp(directory)) {
        fault_from_errno(&fault, "cannot make %s", directory);
        return fault_report(&fault, EXIT_FAILURE);
    }

    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0)
        play(directory, parent, &mask);
    if (child < 0)
        fault_from_errno(&fault, "cannot start a process");
    status = child < 0 ? fault_report(&fault, EXIT_FAILURE) : supervise(child, &signals);
    while (wait(NULL) > 0)
        continue;
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return status;
}

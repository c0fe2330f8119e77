#include "cmd/run/watchdog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/common/clock.h"
#include "cmd/common/fault.h"

enum {
    SWEEP_MS = 10
};

struct watchdog {
    struct watchdog_order order;
    int orders; /* -1 once the node is gone */
    int alarm;
    int exits;
    timer_t backstop;
    int tripwire[2];
    pid_t command;      /* and its process group */
    int command_status; /* negative while it runs */
    bool terminated;
};

static void read_orders(struct watchdog *dog)
{
    struct watchdog_order order;
    ssize_t size = 0;
    while (dog->orders >= 0 &&
           (size = recv(dog->orders, &order, sizeof order, MSG_DONTWAIT)) == sizeof order)
        dog->order = order;
    if (size >= 0 || errno != EAGAIN) {
        dog->orders = -1;
        dog->order.term_ns = 1;
    }
}

/* Has the kernel kill the watchdog at that time, even if it is stopped. 0 calls that off. */
static bool set_backstop(const struct watchdog *dog, uint64_t at_ns)
{
    const struct itimerspec when = {.it_value = clock_timespec(at_ns)};
    return timer_settime(dog->backstop, TIMER_ABSTIME, &when, NULL) == 0;
}

/* When one end of a pipe closes, the kernel signals the owner of the other. The watchdog alone
 * holds both ends, so its death, by any cause, sends SIGKILL to the caller's process group. */
static bool arm_tripwire(const int ends[2])
{
    for (int i = 0; i < 2; i++)
        if (fcntl(ends[i], F_SETOWN, -getpid()) != 0 || fcntl(ends[i], F_SETSIG, SIGKILL) != 0 ||
            fcntl(ends[i], F_SETFL, O_ASYNC) != 0)
            return false;
    return true;
}

static _Noreturn void become_command(char **command, const int tripwire[2])
{
    sigset_t none;
    sigemptyset(&none);
    if (setpgid(0, 0) == 0 && arm_tripwire(tripwire)) {
        /* From here on, a watchdog that is dead or dies takes this process with it. */
        close(tripwire[0]);
        close(tripwire[1]);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execvp(command[0], command);
    }
    struct fault fault;
    fault_from_errno(&fault, "cannot run %s", command[0]);
    _exit(fault_report(&fault, 127));
}

static bool prepare(struct watchdog *dog)
{
    sigset_t signals;
    sigfillset(&signals); /* Only the node's orders count, not a signal to the whole service. */
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    dog->exits = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    dog->alarm = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    return dog->exits >= 0 && dog->alarm >= 0 && fcntl(dog->orders, F_SETFD, FD_CLOEXEC) == 0 &&
           prctl(PR_SET_NAME, "covey-watchdog") == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 &&
           timer_create(CLOCK_BOOTTIME, &death, &dog->backstop) == 0;
}

static bool start(struct watchdog *dog, char **command)
{
    if (!set_backstop(dog, dog->order.backstop_ns) || pipe2(dog->tripwire, O_CLOEXEC) != 0)
        return false;
    dog->command = fork();
    if (dog->command == 0)
        become_command(command, dog->tripwire);
    if (dog->command > 0)
        setpgid(dog->command, dog->command); /* whichever of the two runs first */
    return dog->command > 0;
}

/* Returns whether any descendant is left. */
static bool reap(struct watchdog *dog)
{
    struct signalfd_siginfo signalled;
    while (read(dog->exits, &signalled, sizeof signalled) > 0)
        continue;
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
        if (ended == dog->command && dog->command_status < 0)
            dog->command_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return ended == 0;
}

static bool wait_for_news(const struct watchdog *dog, uint64_t until_ns)
{
    const struct itimerspec when = {.it_value = clock_timespec(until_ns)};
    struct pollfd sources[] = {{.fd = dog->orders, .events = POLLIN},
                               {.fd = dog->alarm, .events = POLLIN},
                               {.fd = dog->exits, .events = POLLIN}};
    return set_backstop(dog, dog->order.backstop_ns) &&
           timerfd_settime(dog->alarm, TFD_TIMER_ABSTIME, &when, NULL) == 0 &&
           (poll(sources, COUNT_OF(sources), -1) >= 0 || errno == EINTR);
}

/* Returns when the time is up, or the command ends by itself. After SIGTERM its descendants get
 * their time too, since a wrapper script often exits before the program that it wraps. */
static void guard(struct watchdog *dog)
{
    while (reap(dog) && (dog->command_status < 0 || dog->terminated)) {
        read_orders(dog);
        const uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);
        if (now_ns >= dog->order.term_ns && !dog->terminated) {
            kill(-dog->command, SIGTERM);
            dog->terminated = true;
        }
        if (now_ns >= dog->order.kill_ns ||
            !wait_for_news(dog, dog->terminated ? dog->order.kill_ns : dog->order.term_ns))
            return;
    }
}

/* Descendants that left the group become our children as their parents die. */
static void kill_children(void)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        siginfo_t unused;
        if (pid > 0 && waitid(P_PID, (id_t)pid, &unused, WEXITED | WNOHANG | WNOWAIT) == 0)
            kill(pid, SIGKILL);
    }
    closedir(processes);
}

static void kill_everything(struct watchdog *dog)
{
    close(dog->tripwire[0]); /* Unlike kill(), this cannot hit a group that reuses the number. */
    set_backstop(dog, 0);
    while (reap(dog)) {
        kill_children();
        poll(&(struct pollfd){.fd = dog->exits, .events = POLLIN}, 1, SWEEP_MS);
    }
}

int watchdog_main(char **command)
{
    struct watchdog dog = {.orders = WATCHDOG_FD, .command_status = -1};
    const bool prepared = command[0] && prepare(&dog);
    if (prepared)
        read_orders(&dog);
    if (prepared && clock_ns(CLOCK_BOOTTIME) >= dog.order.term_ns)
        return WATCHDOG_FAILED;
    if (!prepared || !start(&dog, command)) {
        struct fault fault;
        fault_from_errno(&fault, "cannot start the watchdog");
        return fault_report(&fault, WATCHDOG_FAILED);
    }
    guard(&dog);
    kill_everything(&dog);
    return dog.command_status;
}

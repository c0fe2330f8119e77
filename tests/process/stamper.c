/* A command for `covey run` that writes a ticker's lines. Its arguments make it awkward:
 *
 *   stubborn   ignores SIGTERM
 *   tidy       takes a while over SIGTERM, then creates the file "tidied"
 *   forks      leaves the writing to a child
 *   escapes    the same, in a session of its own
 */
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/common/clock.h"

enum {
    LIFETIME_S = 120 /* in case what is being tested fails to kill it */
};

static bool given(char **argv, const char *word)
{
    while (*++argv)
        if (strcmp(*argv, word) == 0)
            return true;
    return false;
}

int main(int argc, char **argv)
{
    (void)argc;
    const pid_t watchdog = getppid();
    if ((given(argv, "forks") || given(argv, "escapes")) && fork() > 0)
        return wait(NULL) < 0;
    if (given(argv, "escapes"))
        setsid();
    alarm(LIFETIME_S);

    sigset_t terminate;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    if (given(argv, "stubborn") || given(argv, "tidy"))
        sigprocmask(SIG_BLOCK, &terminate, NULL);
    const char *token = getenv("COVEY_TOKEN");
    for (int ticks_left = 50; ticks_left > 0; clock_sleep_ms(10)) {
        dprintf(STDOUT_FILENO,
                "{\"token\": \"%s\", \"monotonic_ns\": %" PRIu64 ", \"pid\": %d, \"parent\": %d}\n",
                token ? token : "", clock_ns(CLOCK_MONOTONIC), getpid(), watchdog);
        sigset_t pending;
        sigpending(&pending);
        ticks_left -= given(argv, "tidy") && sigismember(&pending, SIGTERM);
    }
    return mknod("tidied", S_IFREG | S_IRUSR, 0);
}

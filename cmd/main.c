#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/demo/demo.h"
#include "cmd/node/node.h"
#include "cmd/run/run.h"
#include "cmd/run/watchdog.h"
#include "cmd/top/top.h"
#include "cmd/verbs/verbs.h"

static int keygen_main(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "covey keygen",
        .about = "Print a new cluster key. Keep it in a file that only its owner can read:\n\n"
                 "  (umask 077; covey keygen > covey.key)"};
    const int status = flags_parse(&usage, argc, argv, NULL, NULL, NULL);
    if (status != FLAGS_PARSED)
        return status;
    char key[COVEY_KEY_TEXT_SIZE];
    covey_keygen(key);
    puts(key);
    return EXIT_SUCCESS;
}

static const struct program {
    const char *name;
    const char *summary;
    int (*main)(int argc, char **argv);
} programs[] = {
    {"demo", "show a cluster at work on this machine", demo_main},
    {"keygen", "print a new cluster key", keygen_main},
    {"node", "run a node", node_main},
    {"run", "keep a command running on exactly one of several devices", run_main},
    {"top", "watch a running node and its cluster", top_main},
};

static int print_help(void)
{
    puts("Usage: covey COMMAND [OPTION...]\n\n"
         "Named actors across a cluster of devices, with no server and no leader.\n");
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        printf("  %-13s%s\n", programs[i].name, programs[i].summary);
    puts("\nRequests to a running node:\n");
    verbs_list();
    puts("\n'covey COMMAND --help' describes a command; 'covey --version' prints the version.");
    return EXIT_SUCCESS;
}

static int dispatch(int argc, char **argv)
{
    static const struct usage usage = {.command = "covey"};
    struct fault fault;
    if (argc <= 0) {
        fault_set(&fault, COVEY_INVALID_ARGUMENT,
                  "a command is needed; 'covey demo' is a good first one");
        return flags_refuse(&usage, &fault);
    }
    if (text_to_choice(argv[0], "--help|-h|help", NULL) >= 0)
        return print_help();
    if (text_to_choice(argv[0], "--version|version", NULL) >= 0) {
        printf("covey %s\n", covey_version());
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[0], WATCHDOG_VERB) == 0)
        return watchdog_main(argv + 1);
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (strcmp(argv[0], programs[i].name) == 0)
            return programs[i].main(argc, argv);
    int status = EXIT_SUCCESS;
    if (verbs_run(argc, argv, &status))
        return status;
    fault_set(&fault, COVEY_INVALID_ARGUMENT, "unknown command '%.*s'%s",
              (int)strcspn(argv[0], "="), argv[0],
              argv[0][0] == '-' ? "; options go after the command" : "");
    return flags_refuse(&usage, &fault);
}

/* If one were closed, a socket or the state file would take its number and be sent the log. */
static void occupy_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
            _exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    occupy_standard_descriptors();
    const int status = dispatch(argc - 1, argv + 1);
    if ((fflush(stdout) == 0 && !ferror(stdout)) || status != EXIT_SUCCESS)
        return status;
    struct fault fault;
    fault_from_errno(&fault, "cannot write the output");
    return fault_report(&fault, EXIT_FAILURE);
}

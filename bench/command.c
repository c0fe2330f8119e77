#include "bench/command.h"

#include "bench/os.h"
#include "bench/workloads/workloads.h"

#include <covey.h>
#include <err.h>
#include <fnmatch.h>
#include <getopt.h>
#include <sodium.h>
#include <stdlib.h>

enum {
    EXIT_USAGE = 2,
    RUNS_MAX = 1000,
    DURATION_MAX_MS = 10 * 60 * 1000,
    SIZE_MAX_BYTES = 8 * 1024 * 1024,
    ACTORS_MAX = 1000 * 1000
};

static const char usage[] =
    "Usage: covey-bench [OPTION...] [CASE...]\n"
    "Measures Covey through its public API, with default settings and encryption on.\n"
    "A CASE may be a pattern, such as 'remote_*'. With none, the main set runs.\n"
    "\n"
    "  --json           print one JSON object instead of a table\n"
    "  --wide           with no CASE, run the set that shows scaling\n"
    "  --list           list the cases\n"
    "  --runs N         runs of each case (5 after a warm-up; slow cases have fewer)\n"
    "  --duration MS    length of a run (250; idle cases, a multiple of the lease)\n"
    "  --size BYTES     of each message or checkpoint\n"
    "  --senders N      sending actors or threads, or calls in flight\n"
    "  --actors N       receivers, timers or names\n"
    "  --verbose        show the nodes' logs\n"
    "  --help, --version\n"
    "\n"
    "The remote_* cases between two devices, with a key from `covey keygen`:\n"
    "  far$  covey-bench --serve --key-file FILE --bind HOST:PORT [--busy-poll US]\n"
    "  near$ covey-bench --join FAR_HOST:PORT --key-file FILE --bind HOST:PORT [CASE...]\n"
    "\n"
    "Exit status: 0 if every case ran, 1 if one failed, 2 for wrong usage.\n";

static uint32_t parse_number(const char *flag, uint32_t lowest, uint32_t highest)
{
    char *end = NULL;
    const long long value = strtoll(optarg, &end, 10);
    if (end == optarg || *end != '\0' || value < lowest || value > highest)
        errx(EXIT_USAGE, "--%s takes a whole number from %u to %u", flag, lowest, highest);
    return (uint32_t)value;
}

static void apply_flag(struct command *command, const struct option *flag)
{
    struct options *options = &command->options;
    switch (flag->val) {
    case 'j':
        options->json = true;
        break;
    case 'w':
        command->wide = true;
        break;
    case 'l':
        command->list = true;
        break;
    case 'S':
        command->serve = true;
        break;
    case 'v':
        options->verbose = true;
        break;
    case 'r':
        options->runs = parse_number(flag->name, 1, RUNS_MAX);
        break;
    case 'd':
        options->duration_ms = parse_number(flag->name, 1, DURATION_MAX_MS);
        break;
    case 'z':
        options->has_size = true;
        options->load.size = parse_number(flag->name, 0, SIZE_MAX_BYTES);
        break;
    case 's':
        options->load.senders = parse_number(flag->name, 1, ACTORS_MAX);
        break;
    case 'a':
        options->load.actors = parse_number(flag->name, 1, ACTORS_MAX);
        break;
    case 'p':
        options->busy_poll_us = parse_number(flag->name, 0, 1000 * 1000);
        break;
    case 'k':
        options->key_file = optarg;
        break;
    case 'b':
        options->bind = optarg;
        break;
    case 'J':
        options->join = optarg;
        break;
    case 'R':
        options->role = optarg;
        break;
    case 'V':
        printf("covey-bench %s, libuv %s, libsodium %s, %s\n", covey_version(), uv_version_string(),
               sodium_version_string(), link_cipher_name());
        exit(EXIT_SUCCESS);
    default:
        fputs(usage, stdout);
        exit(EXIT_SUCCESS);
    }
}

struct command parse_command(int argc, char **argv)
{
    static const struct option flags[] = {
        {"json", no_argument, NULL, 'j'},
        {"wide", no_argument, NULL, 'w'},
        {"list", no_argument, NULL, 'l'},
        {"serve", no_argument, NULL, 'S'},
        {"verbose", no_argument, NULL, 'v'},
        {"runs", required_argument, NULL, 'r'},
        {"duration", required_argument, NULL, 'd'},
        {"size", required_argument, NULL, 'z'},
        {"senders", required_argument, NULL, 's'},
        {"actors", required_argument, NULL, 'a'},
        {"busy-poll", required_argument, NULL, 'p'},
        {"key-file", required_argument, NULL, 'k'},
        {"bind", required_argument, NULL, 'b'},
        {"join", required_argument, NULL, 'J'},
        {"role", required_argument, NULL, 'R'}, /* for the nodes that a scene starts */
        {"version", no_argument, NULL, 'V'},
        {"help", no_argument, NULL, 'h'},
        {0}};
    struct command command = {0};
    int index = 0;
    for (int found; (found = getopt_long(argc, argv, "", flags, &index)) != -1;) {
        if (found == '?')
            errx(EXIT_USAGE, "try --help");
        apply_flag(&command, &flags[index]);
    }
    command.patterns = argv + optind;
    command.pattern_count = (size_t)(argc - optind);

    const struct options *options = &command.options;
    const bool two_devices = command.serve || options->join;
    if (two_devices && !(options->key_file && options->bind))
        errx(EXIT_USAGE, "--serve and --join need --key-file and --bind");
    if (!two_devices && (options->key_file || options->bind))
        errx(EXIT_USAGE, "--key-file and --bind need --serve or --join");
    if (!command.serve && (options->busy_poll_us || options->role))
        errx(EXIT_USAGE, "--busy-poll and --role need --serve");
    return command;
}

static void select_matches(struct selection *selection, const struct case_set *set,
                           const char *pattern, size_t *matches)
{
    for (size_t i = 0; i < set->count; i++) {
        if (fnmatch(pattern, set->cases[i].name, 0) != 0)
            continue;
        ++*matches;
        size_t at = 0;
        while (at < selection->count && selection->cases[at] != &set->cases[i])
            at++;
        if (at == selection->count)
            selection->cases[selection->count++] = &set->cases[i];
    }
}

struct selection select_cases(const struct command *command)
{
    struct selection selection = {allocate(target_cases.count + wide_cases.count, sizeof(void *)),
                                  0};
    const char *everything = command->options.join ? "remote_*" : "*";
    size_t matches = 0;
    if (command->pattern_count == 0 && !command->wide)
        select_matches(&selection, &target_cases, everything, &matches);
    if (command->pattern_count == 0 && (command->wide || command->list))
        select_matches(&selection, &wide_cases, everything, &matches);
    for (size_t i = 0; i < command->pattern_count; i++) {
        matches = 0;
        select_matches(&selection, &target_cases, command->patterns[i], &matches);
        select_matches(&selection, &wide_cases, command->patterns[i], &matches);
        if (matches == 0)
            errx(EXIT_USAGE, "there is no case \"%s\"; --list shows them", command->patterns[i]);
    }
    for (size_t i = 0; i < selection.count; i++)
        if (fnmatch(everything, selection.cases[i]->name, 0) != 0)
            errx(EXIT_USAGE, "%s cannot run between two devices", selection.cases[i]->name);
    return selection;
}

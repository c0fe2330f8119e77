/* covey-sim: runs the shipped library in a virtual world, and checks its promises at every step. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/campaign.h"

enum {
    EXIT_USAGE = 2,
    NODES_MAX = 1000
};

static const char usage[] =
    "Usage: covey-sim --seeds FROM..TO [--nodes N]   play random schedules of faults\n"
    "       covey-sim --scenario NAME [--seeds ...]  play a scripted one\n"
    "       covey-sim --list                         name the scenarios\n"
    "\n"
    "  --seeds FROM..TO  both included; one number plays one seed\n"
    "  --nodes N         2 to 1000; by default each seed draws 2 to 7\n"
    "  --jobs N          play in N processes\n"
    "  --keep-going      list every failing seed, without timelines\n"
    "  --twice           play each seed twice, and require the same course of events\n"
    "  -v, --verbose     print the timeline; twice adds mail and logs, three times packets\n"
    "\n"
    "Exit status: 0 if every promise held, 1 if one broke, 2 for wrong usage.\n";

_Noreturn static void refuse(const char *rule, const char *given)
{
    fprintf(stderr, "covey-sim: %s, not \"%s\". See --help.\n", rule, given);
    exit(EXIT_USAGE);
}

/* Returns what follows the number, or NULL if there is no number. */
static const char *scan_number(const char *text, uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? end : NULL;
}

static unsigned parse_count(const char *text, unsigned least, unsigned most, const char *rule)
{
    uint64_t count = 0;
    const char *rest = scan_number(text, &count);
    if (rest == NULL || *rest != '\0' || count < least || count > most)
        refuse(rule, text);
    return (unsigned)count;
}

static void parse_seeds(const char *text, struct campaign *campaign)
{
    const char *rest = scan_number(text, &campaign->trial.seed);
    campaign->last_seed = campaign->trial.seed;
    if (rest != NULL && strncmp(rest, "..", 2) == 0)
        rest = scan_number(rest + 2, &campaign->last_seed);
    if (rest == NULL || *rest != '\0' || campaign->last_seed < campaign->trial.seed)
        refuse("--seeds takes a number or a rising range such as 1..2000", text);
}

static const struct scenario *parse_scenario(const char *name)
{
    const struct scenario *scenario = NULL;
    for (size_t i = 0; (scenario = scenario_at(i)) != NULL; i++)
        if (strcmp(scenario->name, name) == 0)
            return scenario;
    refuse("--scenario takes a name from --list", name);
}

static void list_scenarios(void)
{
    for (size_t i = 0; scenario_at(i) != NULL; i++)
        puts(scenario_at(i)->name);
}

/* Returns whether it set the seeds. */
static bool apply_option(int option, struct campaign *campaign)
{
    switch (option) {
    case 's':
        parse_seeds(optarg, campaign);
        return true;
    case 'n':
        campaign->trial.nodes = parse_count(optarg, 2, NODES_MAX, "--nodes takes 2 to 1000");
        break;
    case 'j':
        campaign->jobs = parse_count(optarg, 1, JOBS_MAX, "--jobs takes 1 to 256");
        break;
    case 'c':
        campaign->trial.scenario = parse_scenario(optarg);
        break;
    case 'k':
        campaign->keep_going = true;
        break;
    case 't':
        campaign->twice = true;
        break;
    case 'v':
        if (campaign->trial.verbosity < PACKETS)
            campaign->trial.verbosity++;
        break;
    case 'l':
        list_scenarios();
        exit(EXIT_SUCCESS);
    case 'h':
        fputs(usage, stdout);
        exit(EXIT_SUCCESS);
    default:
        exit(EXIT_USAGE);
    }
    return false;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"seeds", required_argument, NULL, 's'}, {"nodes", required_argument, NULL, 'n'},
        {"jobs", required_argument, NULL, 'j'},  {"scenario", required_argument, NULL, 'c'},
        {"keep-going", no_argument, NULL, 'k'},  {"twice", no_argument, NULL, 't'},
        {"verbose", no_argument, NULL, 'v'},     {"list", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},        {0},
    };
    struct campaign campaign = {.jobs = 1};
    bool has_seeds = false;
    for (int option; (option = getopt_long(argc, argv, "vh", options, NULL)) != -1;)
        has_seeds |= apply_option(option, &campaign);
    const struct scenario *scenario = campaign.trial.scenario;
    if (optind < argc || (scenario == NULL ? !has_seeds : campaign.trial.nodes != 0)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    if (!has_seeds) {
        campaign.trial.seed = 1;
        campaign.last_seed = scenario->seeds;
    }
    if (campaign.trial.verbosity != QUIET) /* or the timelines would interleave */
        campaign.jobs = 1;
    setvbuf(stdout, NULL, _IOLBF, 0); /* a timeline must survive a crash */
    if (sodium_init() < 0)
        return EXIT_FAILURE;
    return campaign_run(&campaign) ? EXIT_SUCCESS : EXIT_FAILURE;
}

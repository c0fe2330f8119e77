#include "tests/sim/campaign.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Written by one child, and read by the parent once that has ended. */
struct shift {
    pid_t child;
    uint64_t next_offset; /* from the first seed */
    uint64_t played;
    uint64_t failed;
    uint64_t warned;
    uint64_t excused;
    uint64_t instances;
    uint64_t seconds;
    uint64_t failed_seed;
};

/* In memory that all the processes share. */
struct board {
    _Atomic bool has_failure;
    struct shift shifts[JOBS_MAX];
};

static void record_failure(struct board *board, struct shift *shift, uint64_t seed,
                           const char *failure)
{
    printf("seed %" PRIu64 " FAILED: %.*s\n", seed, (int)strcspn(failure, "\n"), failure);
    fflush(stdout);
    shift->failed++;
    shift->failed_seed = seed;
    board->has_failure = true;
}

static void play_seed(const struct campaign *campaign, struct board *board, struct shift *shift)
{
    struct trial trial = campaign->trial;
    trial.seed += shift->next_offset;
    struct verdict verdict = trial_play(&trial);
    if (verdict.failure[0] != '\0')
        record_failure(board, shift, trial.seed, verdict.failure);
    else if (campaign->twice && trial_play(&trial).digest != verdict.digest)
        record_failure(board, shift, trial.seed, "a second run takes another course");
    shift->warned += verdict.was_warned;
    shift->excused += verdict.used_warning;
    shift->instances += verdict.instances;
    shift->seconds += verdict.duration / SECOND;
}

static bool has_work(const struct campaign *campaign, const struct board *board,
                     const struct shift *shift)
{
    return shift->next_offset <= campaign->last_seed - campaign->trial.seed &&
           (campaign->keep_going || !board->has_failure);
}

static void advance(const struct campaign *campaign, struct shift *shift)
{
    shift->played++;
    shift->next_offset += campaign->jobs;
}

static void start_shift(const struct campaign *campaign, struct board *board, struct shift *shift)
{
    fflush(stdout);
    pid_t child = fork();
    if (child < 0) {
        perror("covey-sim: fork");
        exit(EXIT_FAILURE);
    }
    if (child > 0) {
        shift->child = child;
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (; has_work(campaign, board, shift); advance(campaign, shift))
        play_seed(campaign, board, shift);
    exit(EXIT_SUCCESS);
}

static void supervise(const struct campaign *campaign, struct board *board)
{
    int status = 0;
    for (pid_t child; (child = wait(&status)) > 0;) {
        struct shift *shift = board->shifts;
        while (shift->child != child)
            shift++;
        if (status == 0)
            continue;
        record_failure(board, shift, campaign->trial.seed + shift->next_offset,
                       WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the process aborted");
        advance(campaign, shift);
        if (has_work(campaign, board, shift))
            start_shift(campaign, board, shift);
    }
}

static struct shift add_up(const struct campaign *campaign, const struct board *board)
{
    struct shift total = {.failed_seed = UINT64_MAX};
    for (const struct shift *shift = board->shifts; shift < board->shifts + campaign->jobs;
         shift++) {
        total.played += shift->played;
        total.failed += shift->failed;
        total.warned += shift->warned;
        total.excused += shift->excused;
        total.instances += shift->instances;
        total.seconds += shift->seconds;
        if (shift->failed > 0)
            total.failed_seed = min_u64(total.failed_seed, shift->failed_seed);
    }
    return total;
}

static void replay(struct trial trial, uint64_t seed)
{
    printf("\nTo see it again: covey-sim --seeds %" PRIu64 " --verbose", seed);
    if (trial.scenario != NULL)
        printf(" --scenario %s", trial.scenario->name);
    if (trial.nodes != 0)
        printf(" --nodes %zu", trial.nodes);
    printf("\n\n");
    trial.seed = seed;
    trial.verbosity = TIMELINE;
    trial_play(&trial);
    printf("\nseed %" PRIu64 " failed\n", seed);
}

bool campaign_run(const struct campaign *campaign)
{
    struct board *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED) {
        perror("covey-sim: mmap");
        return false;
    }
    for (unsigned i = 0; i < campaign->jobs; i++) {
        board->shifts[i].next_offset = i;
        start_shift(campaign, board, &board->shifts[i]);
    }
    supervise(campaign, board);
    struct shift total = add_up(campaign, board);
    munmap(board, sizeof *board);

    printf("%" PRIu64 " seeds, %" PRIu64 " failed: %" PRIu64 " instances in %" PRIu64
           " simulated seconds. %" PRIu64 " were warned that names may be lost, and %" PRIu64
           " needed that excuse.\n",
           total.played, total.failed, total.instances, total.seconds, total.warned, total.excused);
    if (total.failed > 0 && !campaign->keep_going && campaign->trial.verbosity == QUIET)
        replay(campaign->trial, total.failed_seed);
    return total.failed == 0;
}

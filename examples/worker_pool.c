/* A pool of workers, spread over the least loaded devices, that keep blocking work off the loop.
 *
 * Without numbers, a node hosts workers until it is killed:
 *     worker_pool pool.key /var/lib/pool 192.0.2.1:7946 192.0.2.1:7946,192.0.2.2:7946
 * With numbers, it also makes sure of the pool, has it count the primes below each, and leaves:
 *     worker_pool pool.key /var/lib/pool 192.0.2.3:7946 192.0.2.1:7946 1000000 2000000 */
#include <covey.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORKERS = 6,
    JOB_TIMEOUT_MS = 60000
};

/* ---- The worker ---- */

static bool is_prime(unsigned long number)
{
    for (unsigned long divisor = 2; divisor <= number / divisor; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

/* Runs on the thread pool, so it may take its time, but must leave the system alone. */
static covey_status count_primes(covey_job *job, const covey_payload *input)
{
    char text[64];
    snprintf(text, sizeof text, "%.*s", (int)input->size, (const char *)input->data);
    char *end;
    long limit = strtol(text, &end, 10);
    if (*end != '\0' || limit < 2 || limit > 10000000)
        return covey_job_fail(job, "a job is a number from 2 to 10000000");

    unsigned long primes = 0;
    for (long number = 2; number < limit; number++)
        primes += is_prime((unsigned long)number);
    int size = snprintf(text, sizeof text, "%lu primes below %ld", primes, limit);
    return covey_job_output(job, 0, text, (size_t)size);
}

/* The job's output, or its failure, goes straight to the asker, on whichever node that is. */
static covey_status take_job(covey_actor *self, const covey_message *message)
{
    if (!message->wants_reply)
        return COVEY_OK;
    covey_payload job = {.data = message->data, .size = message->size};
    return covey_pipe_to(covey_system_of(self), covey_defer_reply(self), count_primes, &job);
}

/* ---- The client ---- */

struct batch {
    char **jobs;
    int count;
    int pending; /* calls in flight */
    bool failed;
};

static void fail(struct batch *batch, const char *cause)
{
    fprintf(stderr, "%s\n", cause);
    batch->failed = true;
}

static void track(covey_system *node, struct batch *batch, covey_status status)
{
    if (status == COVEY_OK)
        batch->pending++;
    else
        fail(batch, covey_last_error(node));
}

static void leave_if_done(covey_system *node, const struct batch *batch)
{
    if (batch->pending == 0)
        covey_shutdown(node, NULL, NULL);
}

static void answered(covey_system *node, const covey_result *result, void *context)
{
    struct batch *batch = context;
    if (result->status == COVEY_OK)
        printf("%.*s\n", (int)result->reply.size, (const char *)result->reply.data);
    else
        fail(batch, result->message);
    batch->pending--;
    leave_if_done(node, batch);
}

static void placed(covey_system *node, const covey_result *result, void *context)
{
    struct batch *batch = context;
    if (result->status == COVEY_OK)
        printf("a new worker runs on %s\n", result->node);
    else if (result->status != COVEY_ALREADY_EXISTS)
        fail(batch, result->message);
    batch->pending--;
    leave_if_done(node, batch);
}

static void submit_when_ready(covey_system *node, const covey_event *event, void *context)
{
    if (event->kind != COVEY_EVENT_READY)
        return;
    covey_unsubscribe(node, submit_when_ready, context);
    struct batch *batch = context;
    if (batch->count == 0) {
        fputs("ready to host workers\n", stderr);
        return;
    }

    covey_props props = {.class_name = "worker"};
    covey_ref workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        char name[32];
        snprintf(name, sizeof name, "worker-%d", i);
        workers[i] = covey_named(name);
        track(node, batch, covey_spawn_on(node, name, &props, COVEY_LEAST_LOAD, placed, batch));
    }
    /* Mail for a name waits until its actor runs, so the jobs need not wait for the spawns. */
    for (int i = 0; i < batch->count; i++)
        track(node, batch,
              covey_ask(node, workers[i % WORKERS], 0, batch->jobs[i], strlen(batch->jobs[i]),
                        JOB_TIMEOUT_MS, answered, batch));
    leave_if_done(node, batch);
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        fputs("usage: worker_pool KEY_FILE STATE_DIR HOST:PORT SEED,... [NUMBER]...\n", stderr);
        return 2;
    }
    covey_cluster_options cluster = {
        .key_file = argv[1], .state_dir = argv[2], .bind = argv[3], .seeds = argv[4]};
    covey_system *node;
    char error[COVEY_ERROR_TEXT_SIZE];
    if (covey_create(&(covey_options){.cluster = &cluster}, &node, error) != COVEY_OK) {
        fprintf(stderr, "%s\n", error);
        return 1;
    }

    struct batch batch = {.jobs = argv + 5, .count = argc - 5};
    if (covey_register(node, &(covey_class){.name = "worker", .receive = take_job}) != COVEY_OK ||
        covey_subscribe(node, submit_when_ready, &batch) != COVEY_OK || covey_run(node) != COVEY_OK)
        fail(&batch, covey_last_error(node));
    covey_destroy(node);
    return batch.failed;
}

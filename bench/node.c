#include "bench/node.h"

#include "bench/os.h"

#include <endian.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void must(covey_system *system, covey_status status, const char *what)
{
    if (status != COVEY_OK)
        errx(EXIT_FAILURE, "%s: %s: %s", what, covey_status_name(status), covey_last_error(system));
}

void must_succeed(const covey_result *result, const char *what)
{
    if (result->status != COVEY_OK)
        errx(EXIT_FAILURE, "%s: %s: %s", what, covey_status_name(result->status), result->message);
}

void must_uv(int result)
{
    if (result < 0)
        errx(EXIT_FAILURE, "libuv: %s", uv_strerror(result));
}

static covey_status copy_input(covey_job *job, const covey_payload *input)
{
    return covey_job_output(job, input->tag, input->data, input->size);
}

static void answer_spawn(covey_system *system, const covey_result *result, void *context)
{
    covey_ref *asker = context;
    must_succeed(result, "spawn");
    must(system, covey_tell(system, *asker, TAG_SPAWN, NULL, 0), "reply");
    free(asker);
}

static covey_status spawn_idler(covey_actor *self, const covey_message *message)
{
    if (message->size == 0 || !memchr(message->data, '\0', message->size))
        return covey_fail(self, "the name must end with a NUL");
    covey_system *system = covey_system_of(self);
    const covey_props props = {.class_name = IDLER};
    covey_ref *asker = allocate(1, sizeof *asker);
    *asker = covey_defer_reply(self);
    must(system, covey_spawn(system, message->data, &props, answer_spawn, asker), "spawn");
    return COVEY_OK;
}

static covey_status reply_with_status(covey_actor *self)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    const uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    const struct status status = {.tally = *(const struct tally *)covey_class_context(self),
                                  .token = covey_token(self),
                                  .lease_left_ns = (int64_t)(covey_lease_end_ns(self) - now_ns)};
    return covey_reply(self, TAG_STATUS, &status, sizeof status);
}

static void add_names(const covey_member_info *member, void *context)
{
    *(uint64_t *)context += member->actors;
}

static covey_status reply_with_names(covey_actor *self)
{
    uint64_t names = 0;
    const covey_status status = covey_each_member(covey_system_of(self), add_names, &names);
    return status != COVEY_OK ? status : covey_reply(self, TAG_NAMES, &names, sizeof names);
}

static covey_status sink_receive(covey_actor *self, const covey_message *message)
{
    struct receipt *received = covey_state(self);
    switch (message->tag) {
    case TAG_DATA:
        received->messages++;
        received->bytes += message->size;
        return COVEY_OK;
    case TAG_RECEIPT: {
        const struct receipt receipt = {htole64(received->messages), htole64(received->bytes)};
        return covey_reply(self, TAG_RECEIPT, &receipt, sizeof receipt);
    }
    case TAG_ECHO:
        return covey_reply(self, TAG_ECHO, message->data, message->size);
    case TAG_PIPE:
        return covey_pipe_to(covey_system_of(self), covey_defer_reply(self), copy_input,
                             &(covey_payload){TAG_PIPE, message->data, message->size});
    case TAG_SPAWN:
        return spawn_idler(self, message);
    case TAG_STATUS:
        return reply_with_status(self);
    case TAG_NAMES:
        return reply_with_names(self);
    default:
        return covey_fail(self, "unknown tag");
    }
}

static void sink_suspend(covey_actor *self)
{
    struct tally *tally = covey_class_context(self);
    tally->suspensions++;
}

static covey_status idler_start(covey_actor *self, const covey_start *start)
{
    (void)start;
    struct tally *tally = covey_class_context(self);
    tally->idlers_started++;
    tally->idler_started_ns = uv_hrtime();
    return COVEY_OK;
}

static covey_status idler_receive(covey_actor *self, const covey_message *message)
{
    (void)message;
    return covey_fail(self, "an idler takes no mail");
}

static void note_relocation(covey_system *system, const covey_event *event, void *context)
{
    (void)system;
    struct tally *tally = context;
    if (event->kind == COVEY_EVENT_RELOCATION_STARTED && tally->relocation_started_ns == 0)
        tally->relocation_started_ns = uv_hrtime();
}

static void log_line(void *context, covey_log_level level, const char *line)
{
    (void)context;
    if (level > COVEY_LOG_DEBUG)
        warnx("[%d] %s", (int)getpid(), line);
}

void node_open(struct node *node, const covey_cluster_options *cluster, uint32_t busy_poll_us,
               bool verbose)
{
    const covey_options options = {.loop = &node->loop,
                                   .cluster = cluster,
                                   .logger.write = verbose ? log_line : NULL,
                                   .busy_poll_us = busy_poll_us};
    char error[COVEY_ERROR_TEXT_SIZE];
    if (covey_create(&options, &node->system, error) != COVEY_OK)
        errx(EXIT_FAILURE, "%s", error);

    const covey_class classes[] = {
        {.name = SINK,
         .state_size = sizeof(struct receipt),
         .context = &node->tally,
         .receive = sink_receive,
         .suspend = sink_suspend},
        {.name = IDLER,
         .context = &node->tally,
         .pre_start = idler_start,
         .receive = idler_receive},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        must(node->system, covey_register(node->system, &classes[i]), "register");
    if (cluster)
        must(node->system, covey_subscribe(node->system, note_relocation, &node->tally),
             "subscribe");
}

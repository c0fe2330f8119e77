#include "tests/sim/cluster/worker.h"

#include <inttypes.h>
#include <string.h>

#include "tests/sim/cluster/sim.h"

struct save {
    struct instance *instance;
    uint64_t checkpoint;
    bool ends_hand_over;
};

covey_payload worker_blob(struct world *world, uint64_t id, size_t padding, void **data)
{
    uint8_t *bytes = world_alloc(world, sizeof id + padding);
    store_u64(bytes, id);
    for (size_t i = 0; i < padding; i++)
        bytes[sizeof id + i] = (uint8_t)(id + i);
    *data = bytes;
    return (covey_payload){.data = bytes, .size = sizeof id + padding};
}

static uint64_t read_blob_id(struct sim *sim, const uint8_t *bytes, size_t size)
{
    REQUIRE(sim, size >= sizeof(uint64_t));
    uint64_t id = load_u64(bytes);
    for (size_t i = 0; i < size - sizeof id; i++)
        REQUIRE(sim, bytes[sizeof id + i] == (uint8_t)(id + i));
    return id;
}

static struct instance *instance_of(covey_actor *self)
{
    return *(struct instance **)covey_state(self);
}

/* ---- Checkpoints ---- */

static void on_saved(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    struct save *save = context;
    struct instance *instance = save->instance;
    struct host *host = instance->node->host;
    world_note(host->world, TIMELINE, host, "checkpoint %" PRIu64 " of %s: %s", save->checkpoint,
               instance->life->name->text, covey_status_name(result->status));
    if (result->status == COVEY_OK) {
        ledger_acknowledge_save(instance, save->checkpoint);
        sim_mark(instance->node, MOMENT_SAVED);
    }
    if (save->ends_hand_over)
        covey_finish(instance->actor, COVEY_OK);
    world_discard(host->world, save);
}

static bool save_checkpoint(struct instance *instance, bool ends_hand_over)
{
    struct sim *sim = instance->node->sim;
    struct save *save = world_alloc(&sim->world, sizeof *save);
    *save = (struct save){instance, ledger_next_id(&sim->ledger), ends_hand_over};
    void *data = NULL;
    covey_payload blob =
        worker_blob(&sim->world, save->checkpoint, instance->life->traits.padding, &data);
    covey_status status = covey_save(instance->actor, blob.data, blob.size, on_saved, save);
    world_discard(&sim->world, data);
    return status == COVEY_OK;
}

static covey_status hand_over(covey_actor *self)
{
    struct instance *instance = instance_of(self);
    bool is_saving = instance->life->traits.saves_on_leave && save_checkpoint(instance, true);
    return is_saving ? COVEY_LATER : COVEY_OK;
}

/* ---- Starting and stopping ---- */

static void finish_starting(void *context)
{
    const struct instance *instance = context;
    covey_finish(instance->actor, COVEY_OK);
}

static covey_status pre_start(covey_actor *self, const covey_start *start)
{
    struct node *node = covey_class_context(self);
    struct sim *sim = node->sim;
    struct life *life =
        ledger_find_life(&sim->ledger, read_blob_id(sim, start->args.data, start->args.size));
    REQUIRE(sim, life != NULL && strcmp(life->name->text, covey_name(self)) == 0);
    const struct traits *traits = &life->traits;
    REQUIRE(sim, start->args.size == sizeof(uint64_t) + traits->padding);
    REQUIRE(sim, node->cluster.duty != COVEY_DUTY_WITNESS_ONLY);
    REQUIRE(sim, traits->role == NULL || (node->cluster.roles != NULL &&
                                          strstr(node->cluster.roles, traits->role) != NULL));

    uint64_t checkpoint = 0;
    if (start->checkpoint != NULL) {
        checkpoint = read_blob_id(sim, start->checkpoint, start->checkpoint_size);
        if (life->born_at == 0)
            world_fail(&sim->world, "a new %s inherits a stranger's checkpoint", covey_name(self));
    }
    struct instance *instance = ledger_start(node, life, self, checkpoint);
    *(struct instance **)covey_state(self) = instance;
    sim_mark(node, MOMENT_STARTED);

    if (traits->tick_ms != 0)
        covey_timer_start(self, traits->tick_ms, traits->tick_ms,
                          &(covey_payload){.tag = ORDER_TICK}, NULL);
    if (traits->start_delay == 0)
        return COVEY_OK;
    host_later(node->host, traits->start_delay, finish_starting, instance);
    return COVEY_LATER;
}

static void note_end(struct instance *instance)
{
    const struct host *host = instance->node->host;
    world_note(host->world, TIMELINE, host, "- %s has ended", instance->life->name->text);
    ledger_end(instance);
}

static void finish_stopping(void *context)
{
    struct instance *instance = context;
    covey_actor *actor = instance->actor;
    note_end(instance);
    covey_finish(actor, COVEY_OK);
}

static const char *stop_reason_text(covey_stop_reason reason)
{
    static const char *const texts[] = {
        [COVEY_STOP_REQUESTED] = "requested",   [COVEY_STOP_FAILED] = "failed",
        [COVEY_STOP_RESTARTING] = "restarting", [COVEY_STOP_PASSIVATED] = "passivated",
        [COVEY_STOP_PARENT] = "parent",         [COVEY_STOP_SHUTDOWN] = "shutdown",
        [COVEY_STOP_RELEASED] = "released",     [COVEY_STOP_LEASE_LOST] = "lease lost",
        [COVEY_STOP_CONFLICT] = "conflict",
    };
    return (size_t)reason < COUNT_OF(texts) ? texts[reason] : "other";
}

static covey_status post_stop(covey_actor *self, covey_stop_reason reason)
{
    struct instance *instance = instance_of(self);
    struct life *life = instance->life;
    struct host *host = instance->node->host;
    REQUIRE(instance->node->sim, !instance->stopping);
    instance->stopping = true;
    if (reason == COVEY_STOP_REQUESTED && life->name->stop_in_doubt)
        life->told_to_stop = true;
    world_note(host->world, TIMELINE, host, "- %s stops: %s", life->name->text,
               stop_reason_text(reason));
    if (life->traits.stop_delay == 0) {
        ledger_end(instance);
        return COVEY_OK;
    }
    host_later(host, life->traits.stop_delay, finish_stopping, instance);
    return COVEY_LATER;
}

static void suspend(covey_actor *self)
{
    instance_of(self)->suspended = true;
}

static void resume(covey_actor *self)
{
    instance_of(self)->suspended = false;
}

/* ---- Mail ---- */

/* Stalls nest on the C stack, so only one can be under way. */
static void stall(struct host *host, uint64_t duration)
{
    for (size_t i = 0; i < host->world->host_count; i++)
        if (host->world->hosts[i].stalled)
            return;
    host_stall(host, duration);
}

static covey_status receive(covey_actor *self, const covey_message *message)
{
    struct instance *instance = instance_of(self);
    struct host *host = instance->node->host;
    REQUIRE(instance->node->sim, !instance->suspended && !instance->stopping);
    ledger_handle(instance);
    if (message->tag == ORDER_TICK)
        return COVEY_OK;

    REQUIRE(instance->node->sim, message->size >= sizeof(struct letter));
    const struct letter *letter = message->data;
    world_note(host->world, DETAIL, host, "%s handles mail %" PRIu64, covey_name(self), letter->id);
    ledger_receive(instance, letter->sender, letter->process, letter->id);
    enum order order = instance->node->sim->faults_are_over ? ORDER_NOTHING : message->tag;
    if (order == ORDER_FAIL)
        return covey_fail(self, "as ordered");
    if (message->wants_reply)
        covey_reply(self, 0, &letter->id, sizeof letter->id);
    if (order == ORDER_SAVE)
        save_checkpoint(instance, false);
    else if (order == ORDER_RELEASE)
        covey_release(self);
    else if (order == ORDER_STALL)
        stall(host, letter->stall);
    return COVEY_OK;
}

covey_status worker_register(struct node *node)
{
    covey_class worker = {
        .name = WORKER_CLASS,
        .state_size = sizeof(struct instance *),
        .context = node,
        .pre_start = pre_start,
        .receive = receive,
        .post_stop = post_stop,
        .suspend = suspend,
        .resume = resume,
        .hand_over = hand_over,
        .supervisor = {.max_restarts = 1000, .max_backoff_ms = 500},
    };
    covey_status status = covey_register(node->system, &worker);
    if (status != COVEY_OK || !node->has_rare_class)
        return status;
    worker.name = RARE_CLASS;
    return covey_register(node->system, &worker);
}

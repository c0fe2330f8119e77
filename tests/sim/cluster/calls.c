#include "tests/sim/cluster/calls.h"

#include <inttypes.h>
#include <string.h>

struct call_kind {
    const char *verb;
    enum verbosity verbosity;

    /* `result` is NULL if the call was refused at once. A crash counts as a timeout. */
    void (*judge)(struct call *call, const covey_result *result);
};

static struct call *begin(const struct call_kind *kind, struct node *node, struct name *name)
{
    struct sim *sim = node->sim;
    REQUIRE(sim, node_can_call(node));
    struct call *call = world_alloc(&sim->world, sizeof *call);
    *call = (struct call){
        .kind = kind,
        .node = node,
        .name = name,
        .life = name->life,
        .began_at = sim->world.now,
        .promised_at = name_promised_at(name),
    };
    list_append(&node->calls, &call->link);
    return call;
}

static void end(struct call *call, covey_status status, const covey_result *result)
{
    struct world *world = &call->node->sim->world;
    if (call->has_ended)
        world_fail(world, "a call ends twice: %s %s", call->kind->verb, call->name->text);
    call->has_ended = true;
    call->ended_at = world->now;
    call->status = status;
    list_remove(&call->link);
    world_absorb(world, status);
    if (call->kind->judge != NULL)
        call->kind->judge(call, result);
}

static void note_outcome(const struct call *call, covey_status status, const char *message)
{
    const struct host *host = call->node->host;
    bool is_plain = status == COVEY_OK || status == COVEY_ALREADY_EXISTS;
    world_note(host->world, call->kind->verbosity, host, "%s %s (%" PRIu64 ") -> %s%s%s",
               call->kind->verb, call->name->text, call->id, covey_status_name(status),
               is_plain ? "" : ": ", is_plain ? "" : message);
}

static void on_result(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    note_outcome(context, result->status, result->message);
    end(context, result->status, result);
}

/* Takes what the public call returned. */
static struct call *issued(struct call *call, covey_status status)
{
    const struct host *host = call->node->host;
    REQUIRE(call->node->sim, !call->has_ended);
    if (status == COVEY_OK) {
        world_note(host->world, call->kind->verbosity, host, "%s %s (%" PRIu64 ")",
                   call->kind->verb, call->name->text, call->id);
    } else {
        note_outcome(call, status, covey_last_error(call->node->system));
        end(call, status, NULL);
    }
    return call;
}

covey_status call_await(struct call *call)
{
    AWAIT(call->node->sim, call->has_ended, 2 * MINUTE);
    return call->status;
}

void calls_abandon(struct node *node)
{
    LIST_EACH(link, &node->calls)
        end(CONTAINER_OF(link, struct call, link), COVEY_TIMEOUT,
            &(covey_result){.status = COVEY_TIMEOUT});
}

/* ---- Spawning ---- */

static void judge_spawn(struct call *call, const covey_result *result)
{
    struct world *world = &call->node->sim->world;
    struct life *life = call->life;
    struct name *name = call->name;
    if (result == NULL || call->status == COVEY_ALREADY_EXISTS) {
        ledger_refuse(&call->node->sim->ledger, life);
        if (name->contenders == 0 && call->status == COVEY_ALREADY_EXISTS)
            world_fail(world, "no winner: every spawn of %s is refused", name->text);
    } else if (call->status == COVEY_OK && life->traits.singleton) {
        name->singleton_asked_at = call->began_at;
        name->singleton_granted_at = world->now;
    } else if (call->status == COVEY_OK && life->born_at == 0) {
        world_fail(world, "two winners: a spawn of %s succeeds, yet was never built", name->text);
    }
}

/* `strategy` is NULL for covey_spawn(). */
static struct call *spawn(struct node *node, struct name *name, const struct traits *traits,
                          const covey_strategy *strategy)
{
    static const struct call_kind here = {"spawn", TIMELINE, judge_spawn};
    static const struct call_kind placed = {"spawn_on", TIMELINE, judge_spawn};
    static const struct call_kind singleton = {"spawn_singleton", TIMELINE, judge_spawn};
    static const struct traits plain = {0};
    if (traits == NULL)
        traits = &plain;

    struct sim *sim = node->sim;
    const struct call_kind *ordinary = strategy != NULL ? &placed : &here;
    struct call *call = begin(traits->singleton ? &singleton : ordinary, node, name);
    call->life = ledger_add_life(&sim->ledger, name, traits);
    call->id = call->life->entry.key;
    name->contenders++;

    void *data = NULL;
    const covey_props props = {
        .class_name = traits->rare_class ? RARE_CLASS : WORKER_CLASS,
        .args = worker_blob(&sim->world, call->id, traits->padding, &data),
        .role = traits->role,
        .relocation = traits->pinned ? COVEY_NOT_RELOCATABLE : COVEY_RELOCATION_DEFAULT,
    };
    if (traits->singleton)
        issued(call, covey_spawn_singleton(node->system, name->text, &props, on_result, call));
    else if (strategy != NULL)
        issued(call, covey_spawn_on(node->system, name->text, &props, *strategy, on_result, call));
    else
        issued(call, covey_spawn(node->system, name->text, &props, on_result, call));
    world_discard(&sim->world, data);
    sim_mark(node, MOMENT_SPAWNING);
    return call;
}

struct call *call_spawn(struct node *node, struct name *name, const struct traits *traits)
{
    return spawn(node, name, traits, NULL);
}

struct call *call_spawn_on(struct node *node, struct name *name, const struct traits *traits,
                           covey_strategy strategy)
{
    return spawn(node, name, traits, &strategy);
}

/* ---- Stopping and finding ---- */

static void judge_miss(struct call *call, const covey_result *result)
{
    struct ledger *ledger = &call->node->sim->ledger;
    if (result != NULL && call->status == COVEY_NOT_FOUND && call->promised_at != 0 &&
        name_promised_at(call->name) == call->promised_at &&
        !ledger_excuses(ledger, call->promised_at))
        world_fail(ledger->world, "an actor is lost: %s does not find %s", call->kind->verb,
                   call->name->text);
}

static void judge_stop(struct call *call, const covey_result *result)
{
    struct sim *sim = call->node->sim;
    struct name *name = call->name;
    name->open_stops--;
    judge_miss(call, result);
    if (result == NULL || call->status == COVEY_NOT_FOUND)
        return;
    name->stopped_until = sim->world.now;
    if (call->status != COVEY_OK) {
        name->stop_in_doubt = true;
    } else if (call->life != NULL) {
        ledger_acknowledge_stop(&sim->ledger, call->life);
        sim_mark(call->node, MOMENT_STOPPED);
    }
}

struct call *call_stop(struct node *node, struct name *name)
{
    static const struct call_kind kind = {"stop", TIMELINE, judge_stop};
    struct call *call = begin(&kind, node, name);
    call->id = ledger_next_id(&node->sim->ledger);
    name->open_stops++;
    return issued(call, covey_stop(node->system, name->ref, on_result, call));
}

struct call *call_resolve(struct node *node, struct name *name)
{
    static const struct call_kind kind = {"resolve", DETAIL, judge_miss};
    struct call *call = begin(&kind, node, name);
    call->id = ledger_next_id(&node->sim->ledger);
    return issued(call, covey_resolve(node->system, name->text, on_result, call));
}

struct call *call_down(struct node *node, const char *address)
{
    static const struct call_kind kind = {"DOWN", TIMELINE, NULL};
    struct name *label = world_alloc(&node->sim->world, sizeof *label);
    label->text = world_text(&node->sim->world, "%s", address);
    struct call *call = begin(&kind, node, label);
    return issued(call, covey_down(node->system, address, on_result, call));
}

/* ---- Mail ---- */

static struct letter new_letter(struct node *node)
{
    return (struct letter){
        .id = ledger_next_id(&node->sim->ledger),
        .sender = (uint32_t)node->host->index,
        .process = node->host->process,
    };
}

static void judge_ask(struct call *call, const covey_result *result)
{
    if (call->status == COVEY_OK && (result->reply.size != sizeof call->id ||
                                     memcmp(result->reply.data, &call->id, sizeof call->id) != 0))
        world_fail(&call->node->sim->world, "an ask of %s gets another's reply", call->name->text);
}

struct call *call_ask(struct node *node, struct name *name, enum order order)
{
    static const struct call_kind kind = {"ask", DETAIL, judge_ask};
    struct call *call = begin(&kind, node, name);
    struct letter letter = new_letter(node);
    call->id = letter.id;
    return issued(call, covey_ask(node->system, name->ref, order, &letter, sizeof letter, 0,
                                  on_result, call));
}

static covey_status tell(struct node *node, struct name *name, enum order order,
                         const struct letter *letter, size_t size)
{
    REQUIRE(node->sim, node_can_call(node));
    covey_status status = covey_tell(node->system, name->ref, order, letter, size);
    world_note(&node->sim->world, DETAIL, node->host, "tell %s (%" PRIu64 ") -> %s", name->text,
               letter->id, covey_status_name(status));
    return status;
}

covey_status call_tell(struct node *node, struct name *name, enum order order)
{
    struct letter letter = new_letter(node);
    return tell(node, name, order, &letter, sizeof letter);
}

covey_status call_tell_bulk(struct node *node, struct name *name, size_t size)
{
    struct letter *letter = world_alloc(&node->sim->world, sizeof *letter + size);
    *letter = new_letter(node);
    covey_status status = tell(node, name, ORDER_NOTHING, letter, sizeof *letter + size);
    world_discard(&node->sim->world, letter);
    return status;
}

covey_status call_tell_to_stall(struct node *node, struct name *name, uint64_t duration)
{
    struct letter letter = new_letter(node);
    letter.stall = duration;
    return tell(node, name, ORDER_STALL, &letter, sizeof letter);
}

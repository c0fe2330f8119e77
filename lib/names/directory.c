#include "lib/names/directory.h"

#include "lib/names/names.h"

_Static_assert((SYSTEM_ID_MASK & MEMBER_REJOINS_MASK) == 0, "a member's id extends its system's");
_Static_assert((size_t)COVEY_ROLES_MAX < ROTATIONS, "each role needs a rotation");
_Static_assert((size_t)COVEY_SEEDS_MAX <= SEEDS_MAX, "every seed must be kept");

/* ---- The node's host ---- */

static void on_send(void *context, const struct address *to, struct bytes packet)
{
    const struct directory *directory = context;
    directory->world.send(directory->world.context, to, packet);
}

static void on_store(void *context, struct bytes contents)
{
    const struct directory *directory = context;
    directory->world.store(directory->world.context, contents);
}

static void on_step(void *context)
{
    struct directory *directory = context;
    events_step(directory);
    relocation_step(directory);
    errands_step(directory);
    calls_step(directory);
}

static void on_section(void *context, const struct inbound *inbound, uint8_t kind,
                       struct reader *body)
{
    if (kind == SECTION_ERRAND)
        errands_on_request(context, inbound, body);
    else if (kind == SECTION_ERRAND_DONE)
        calls_on_outcome(context, inbound, body);
    else if (kind == SECTION_ASSIGNMENT)
        relocation_on_assignment(context, body);
}

static void on_member_changed(void *context, struct member *member)
{
    events_member_changed(context, member);
}

/* A checkpoint changes the claim from outside any step, and moves nothing. */
static void on_name_changed(void *context, struct name_id id, const struct claim *head)
{
    struct directory *directory = context;
    if (!directory->is_inside)
        return;
    relocation_name_changed(directory, id, head);
    directory->actors.name_changed(directory->actors.context, id);
}

static void on_build(void *context, struct tenure *tenure, const struct claim *claim,
                     struct bid *bid)
{
    const struct directory *directory = context;
    const struct build_order order = {.id = claim_id(claim),
                                      .name = claim_name(claim),
                                      .recipe = recipe_of(claim),
                                      .checkpoint = claim_checkpoint(claim),
                                      .token = claim->fields.stamp,
                                      .call_context = calls_context_of(bid)};
    directory->actors.build(directory->actors.context, tenure, &order);
}

static void on_halt(void *context, struct tenure *tenure, enum halt_reason reason)
{
    struct directory *directory = context;
    if (reason == HALT_CONFLICT)
        events_about_claim(directory, COVEY_EVENT_NAME_CONFLICT, tenure->claim,
                           COVEY_ALREADY_EXISTS,
                           "another instance of the name has won, so this one stops");
    directory->actors.halt(directory->actors.context, tenure, reason);
}

static void on_suspend(void *context, struct tenure *tenure)
{
    const struct directory *directory = context;
    directory->actors.suspend(directory->actors.context, tenure);
}

static void on_resume(void *context, struct tenure *tenure)
{
    const struct directory *directory = context;
    directory->actors.resume(directory->actors.context, tenure);
}

static void on_saved(void *context, struct tenure *tenure, uint64_t serial)
{
    const struct directory *directory = context;
    directory->actors.saved(directory->actors.context, tenure, serial);
}

static void on_ended(void *context, struct tenure *tenure)
{
    const struct directory *directory = context;
    directory->actors.ended(directory->actors.context, tenure);
}

/* ---- Life ---- */

static covey_status load_state(const struct directory_options *options, struct state_file *state,
                               struct error *error)
{
    const enum state_file_verdict verdict = parse_state_file(*options->stored, state);
    if (verdict == STATE_FILE_TOO_NEW)
        return fail(error, COVEY_IO_ERROR,
                    "the state file was written by a newer version of Covey");
    if (verdict == STATE_FILE_DAMAGED)
        return fail(error, COVEY_IO_ERROR,
                    "the state file is damaged or truncated. Restore it; or, once the rest of the "
                    "cluster is running and in reach, remove it and join again");
    if (state->table.founded && state->table.charter.keep_serving != options->keep_serving)
        return fail(error, COVEY_INVALID_ARGUMENT,
                    "the state file is of a cluster founded %s keep_serving, which cannot change",
                    state->table.charter.keep_serving ? "with" : "without");
    return COVEY_OK;
}

static struct node_setup setup_for(struct directory *directory,
                                   const struct directory_options *options)
{
    return (struct node_setup){
        .heap = options->heap,
        .host = {.send = on_send,
                 .store = on_store,
                 .step = on_step,
                 .section = on_section,
                 .member_changed = on_member_changed,
                 .name_changed = on_name_changed,
                 .build = on_build,
                 .halt = on_halt,
                 .suspend = on_suspend,
                 .resume = on_resume,
                 .saved = on_saved,
                 .ended = on_ended,
                 .context = directory},
        .settings = {.charter = {options->lease_ms, options->diskless, options->keep_serving},
                     .minimum_members = options->minimum_members,
                     .max_members = options->max_members,
                     .max_names = (size_t)min_u64(options->max_names, SIZE_MAX / 4),
                     .chunk_bytes = options->chunk_bytes,
                     .has_storage = !options->diskless,
                     .may_witness = options->duty != COVEY_DUTY_NEVER_WITNESS,
                     .hosts = options->duty != COVEY_DUTY_WITNESS_ONLY},
        .address = options->address,
        .roles = options->roles,
        .id = options->system,
        .random_seed = options->random_seed,
        .now = options->now,
        .wall_clock_us = options->wall_clock_us};
}

covey_status directory_open(const struct directory_options *options, struct directory **directory,
                            struct error *error)
{
    *directory = NULL;
    struct state_file state;
    const covey_status status =
        options->stored == NULL ? COVEY_OK : load_state(options, &state, error);
    if (status != COVEY_OK)
        return status;
    struct directory *opened = heap_zalloc(options->heap, sizeof *opened);
    if (opened == NULL)
        return fail(error, COVEY_NO_MEMORY, "out of memory");
    opened->actors = options->actors;
    opened->world = options->world;
    opened->max_calls = options->max_calls;
    opened->readiness = COVEY_NOT_READY;

    struct node_setup setup = setup_for(opened, options);
    setup.stored = options->stored == NULL ? NULL : &state;
    /* Every part is initialised, even after a failure, so that one path frees them all. */
    bool is_whole = node_init(&opened->node, &setup);
    is_whole &= placement_init(&opened->placement, &opened->node);
    is_whole &= calls_init(opened);
    is_whole &= errands_init(opened);
    is_whole &= relocation_init(opened);
    if (!is_whole) {
        directory_close(opened);
        return fail(error, COVEY_NO_MEMORY, "out of memory");
    }
    *directory = opened;
    return COVEY_OK;
}

void directory_close(struct directory *directory)
{
    calls_free(directory);
    errands_free(directory);
    relocation_free(directory);
    placement_free(&directory->placement);
    node_free(&directory->node);
    heap_free(directory->node.heap, directory);
}

void directory_set_seeds(struct directory *directory, const struct address *seeds, size_t count,
                         bool complete)
{
    contacts_set_seeds(&directory->node, seeds, count);
    if (complete)
        founding_propose(&directory->node, seeds, count);
    directory->node.is_dirty = true;
}

bool directory_wants_seeds(const struct directory *directory)
{
    const struct node *node = &directory->node;
    for (size_t i = 0; i < node->contacts.seed_count; i++) {
        if (members_live_at(node, &node->contacts.seeds[i]) == NULL)
            return true;
    }
    return !node_has_quorum(node) || node->live_count == 1;
}

bool directory_receive(struct directory *directory, uint64_t now, const struct address *from,
                       struct bytes packet)
{
    directory->is_inside = true;
    const bool is_sound = node_receive(&directory->node, now, from, packet);
    directory->is_inside = false;
    return is_sound;
}

void directory_stored(struct directory *directory, bool succeeded)
{
    storage_done(&directory->node, succeeded);
}

uint64_t directory_step(struct directory *directory, uint64_t now)
{
    directory->is_inside = true;
    const uint64_t next = node_step(&directory->node, now);
    directory->is_inside = false;
    return next;
}

void directory_leave(struct directory *directory)
{
    if (directory->node.departure.stage == STAYING)
        directory->node.departure.stage = LEAVE_WANTED;
    directory->node.is_dirty = true;
}

bool directory_has_left(const struct directory *directory)
{
    return directory->node.departure.stage == LEFT;
}

/* ---- Looking things up ---- */

covey_status directory_readiness(const struct directory *directory)
{
    return directory->readiness;
}

bool directory_is_taken(const struct directory *directory, struct name_id id)
{
    return claim_takes_name(registry_head(&directory->node.registry, id));
}

struct location directory_locate(const struct directory *directory, struct name_id id)
{
    const struct claim *head = registry_head(&directory->node.registry, id);
    if (!claim_takes_name(head))
        return (struct location){.whereabouts = NAME_UNKNOWN};
    const struct member *owner = claim_owner(head);
    struct location location = {.whereabouts = NAME_ELSEWHERE,
                                .name = claim_name(head),
                                .token = head->fields.stamp,
                                .system = member_id(owner) & SYSTEM_ID_MASK,
                                .address = owner->address,
                                .in_doubt = owner->state != SWIM_ALIVE};
    if (claim_is_orphan(head))
        location.whereabouts = NAME_MOVING;
    else if (owner == directory->node.self)
        location.whereabouts = head->tenure != NULL ? NAME_HERE : NAME_MOVING;
    return location;
}

enum presence directory_find_system(const struct directory *directory, uint64_t system,
                                    struct address *address)
{
    enum presence presence = SYSTEM_UNKNOWN;
    for (size_t i = 0; i < directory->node.members.count && presence != SYSTEM_PRESENT; i++) {
        const struct member *member = directory->node.members.all[i];
        if ((member_id(member) & SYSTEM_ID_MASK) != system)
            continue;
        *address = member->address;
        presence = member_is_live(member) ? SYSTEM_PRESENT : SYSTEM_LOST;
    }
    return presence;
}

#include "crdt/registry.h"

enum {
    /* The least that a claim is kept: two ticks span a whole lease. */
    BRIEF_TICKS = 2
};

bool registry_init(struct registry *registry, const struct heap *heap, uint64_t seed,
                   size_t max_claims)
{
    *registry = (struct registry){.heap = heap, .max_claims = max_claims};
    return table_init(&registry->names, heap, seed);
}

static struct claim *match_id(struct table_entry *entry, uint64_t id_high)
{
    for (; entry != NULL; entry = table_find_next(entry)) {
        struct claim *claim = CONTAINER_OF(entry, struct claim, by_name);
        if (claim->id_high == id_high)
            return claim;
    }
    return NULL;
}

struct claim *registry_first(const struct registry *registry, struct name_id id)
{
    return match_id(table_find(&registry->names, id.low), id.high);
}

struct claim *registry_next(const struct claim *claim)
{
    return match_id(table_find_next(&claim->by_name), claim->id_high);
}

struct claim *registry_head(const struct registry *registry, struct name_id id)
{
    struct claim *claim = registry_first(registry, id);
    while (claim != NULL && !claim->is_head)
        claim = registry_next(claim);
    return claim;
}

struct claim *registry_find(const struct registry *registry, struct name_id id,
                            const struct log *log, uint64_t stamp)
{
    struct claim *claim = registry_first(registry, id);
    while (claim != NULL && (claim->log != log || claim->fields.stamp != stamp))
        claim = registry_next(claim);
    return claim;
}

static bool is_running(const struct claim *claim)
{
    return claim->fields.state == CLAIM_HELD && claim->log->standing == OWNER_PRESENT;
}

bool claim_is_orphan(const struct claim *head)
{
    return head != NULL && state_has_actor(head->fields.state) && !is_running(head) &&
           (head->fields.traits & CLAIM_RELOCATABLE) != 0;
}

bool claim_takes_name(const struct claim *head)
{
    return head != NULL && (is_running(head) || claim_is_orphan(head));
}

struct claim_record registry_record(const struct registry *registry, const struct claim *claim)
{
    const uint64_t ticks_left = claim->has_ended
                                    ? max_u64(claim->expires_at, registry->tick) - registry->tick
                                    : RETENTION_TICKS;
    return (struct claim_record){.fields = claim->fields,
                                 .name = claim_name(claim),
                                 .recipe = claim_recipe(claim),
                                 .checkpoint = claim_checkpoint(claim),
                                 .ticks_left = (uint8_t)ticks_left};
}

/* ---- The winner rule ---- */

/* Running beats orphaned, which beats ended. Of running claims the lowest stamp wins; of the
 * others the highest, which has the latest checkpoint. */
static bool beats(const struct claim *a, const struct claim *b)
{
    if (is_running(a) != is_running(b))
        return is_running(a);
    if (claim_is_orphan(a) != claim_is_orphan(b))
        return claim_is_orphan(a);
    return claim_is_lower(a, b) == is_running(a);
}

static bool supersedes(const struct claim *by, const struct claim *claim)
{
    return by != claim && state_is_decided(by->fields.state) &&
           claim->fields.stamp <= by->fields.after;
}

/* The mark stays, so a claim cannot come back when its superseder is forgotten. */
static void mark_superseded(struct claim *rivals)
{
    for (const struct claim *by = rivals; by != NULL; by = registry_next(by)) {
        for (struct claim *claim = rivals; claim != NULL; claim = registry_next(claim))
            claim->is_superseded |= supersedes(by, claim);
    }
}

static void set_head(struct registry *registry, struct claim *claim, bool is_head)
{
    if (claim->is_head == is_head)
        return;
    claim->is_head = is_head;
    if (!state_has_actor(claim->fields.state))
        return;
    uint32_t *count =
        claim->fields.state == CLAIM_HELD ? &claim->log->heads : &claim->log->released;
    *count = is_head ? *count + 1 : *count - 1;
    registry->actor_count = is_head ? registry->actor_count + 1 : registry->actor_count - 1;
}

/* ---- Retention ---- */

static bool has_ended(const struct claim *claim)
{
    if (claim->fields.state == CLAIM_STOPPED || claim->fields.state == CLAIM_WITHDRAWN)
        return true;
    if (claim->fields.state != CLAIM_RELEASED && claim->log->standing != OWNER_GONE)
        return false;
    return claim->is_superseded || !claim_is_orphan(claim);
}

static void queue_for_expiry(struct registry *registry, struct claim *claim)
{
    struct claim **slot = &registry->expiring[claim->expires_at % EXPIRY_SLOTS];
    claim->next_expiring = *slot;
    claim->is_expiring = true;
    *slot = claim;
}

static void expire_in(struct registry *registry, struct claim *claim, uint8_t ticks)
{
    claim->has_ended = true;
    claim->expires_at = registry->tick + (ticks < BRIEF_TICKS ? BRIEF_TICKS : ticks);
    if (!claim->is_expiring)
        queue_for_expiry(registry, claim);
}

/* Otherwise it could be copied without them, and pass for an orphan. */
static void expire_with_superseders(const struct registry *registry, struct claim *claim)
{
    for (const struct claim *by = registry_first(registry, claim_id(claim));
         by != NULL && state_has_actor(claim->fields.state); by = registry_next(by)) {
        if (by->has_ended && supersedes(by, claim) && by->expires_at < claim->expires_at)
            claim->expires_at = by->expires_at;
    }
}

static void unlist(struct registry *registry, struct claim *claim)
{
    set_head(registry, claim, false);
    if (claim->is_listed)
        table_remove(&registry->names, &claim->by_name);
    claim->is_listed = false;
}

/* Applies the winner rule to one name. Finished claims leave its list at once, so a name that is
 * claimed over and over stays quick. */
static void settle(struct registry *registry, struct name_id id)
{
    struct claim *head = NULL;
    struct claim *claim = registry_first(registry, id);
    mark_superseded(claim);
    while (claim != NULL) {
        struct claim *next = registry_next(claim);
        set_head(registry, claim, false);
        if (!claim->has_ended && has_ended(claim))
            expire_in(registry, claim, RETENTION_TICKS);
        if (claim->has_ended && claim->is_superseded)
            expire_with_superseders(registry, claim);
        if (claim->fields.state == CLAIM_WITHDRAWN ||
            (claim->is_superseded && claim->fields.state == CLAIM_STOPPED))
            unlist(registry, claim);
        else if (state_is_decided(claim->fields.state) && !claim->is_superseded &&
                 (head == NULL || beats(claim, head)))
            head = claim;
        claim = next;
    }
    if (head != NULL)
        set_head(registry, head, true);
    registry->changed(registry->context, id, head);
}

static void destroy(struct registry *registry, struct claim *claim)
{
    unlist(registry, claim);
    log_unlink(claim->log, claim);
    heap_free(registry->heap, claim->body);
    heap_free(registry->heap, claim);
    registry->claim_count--;
}

static void forget(struct registry *registry, struct claim *claim)
{
    const struct name_id id = claim_id(claim);
    const bool was_listed = claim->is_listed;
    registry->forgotten_stamp = max_u64(registry->forgotten_stamp, claim->fields.stamp);
    destroy(registry, claim);
    if (was_listed)
        settle(registry, id);
}

bool registry_forget(struct registry *registry, size_t budget)
{
    for (; budget > 0 && registry->expired != NULL; budget--) {
        struct claim *claim = registry->expired;
        registry->expired = claim->next_expiring;
        claim->is_expiring = false;
        if (claim->has_ended && claim->expires_at > registry->tick)
            queue_for_expiry(registry, claim);
        else if (claim->has_ended)
            forget(registry, claim);
    }
    return registry->expired != NULL;
}

void registry_tick(struct registry *registry)
{
    registry_forget(registry, SIZE_MAX);
    struct claim **slot = &registry->expiring[++registry->tick % EXPIRY_SLOTS];
    registry->expired = *slot;
    *slot = NULL;
}

void registry_abandon(struct registry *registry, struct log *log)
{
    LIST_EACH(entry, &log->claims) {
        if (!claim_in_log(entry)->has_ended)
            expire_in(registry, claim_in_log(entry), BRIEF_TICKS);
    }
    log->whole = 0;
    log_rewind(log);
}

static void destroy_chain(struct registry *registry, struct claim **chain)
{
    while (*chain != NULL) {
        struct claim *claim = *chain;
        *chain = claim->next_expiring;
        destroy(registry, claim);
    }
}

void registry_clear(struct registry *registry)
{
    destroy_chain(registry, &registry->expired);
    for (size_t i = 0; i < EXPIRY_SLOTS; i++)
        destroy_chain(registry, &registry->expiring[i]);
    for (uint64_t cursor = 0; registry->names.count > 0;) {
        struct table_entry *entry = table_scan(&registry->names, &cursor);
        while (entry != NULL) {
            struct table_entry *next = entry->next;
            destroy(registry, CONTAINER_OF(entry, struct claim, by_name));
            entry = next;
        }
    }
    registry->forgotten_stamp = registry->highest_stamp;
}

void registry_free(struct registry *registry)
{
    registry_clear(registry);
    table_free(&registry->names);
}

/* ---- Writing ---- */

static bool set_body(const struct heap *heap, struct claim *claim, struct bytes recipe,
                     struct bytes checkpoint)
{
    const size_t size = recipe.size + checkpoint.size;
    uint8_t *body = NULL;
    if (size != 0) {
        const bool same_shape =
            recipe.size == claim->recipe_size && checkpoint.size == claim->checkpoint_size;
        body = same_shape ? claim->body : heap_alloc(heap, size);
        if (body == NULL)
            return false;
        bytes_copy(body, recipe);
        bytes_copy(body + recipe.size, checkpoint);
    }
    if (body != claim->body)
        heap_free(heap, claim->body);
    claim->body = body;
    claim->recipe_size = (uint32_t)recipe.size;
    claim->checkpoint_size = (uint32_t)checkpoint.size;
    return true;
}

static bool update(struct registry *registry, struct claim *claim,
                   const struct claim_record *record)
{
    const struct bytes nothing = {NULL, 0};
    const bool has_actor = state_has_actor(record->fields.state);
    if (!set_body(registry->heap, claim, has_actor ? record->recipe : nothing,
                  has_actor ? record->checkpoint : nothing))
        return false;
    set_head(registry, claim, false);
    log_unlink(claim->log, claim);
    claim->fields = record->fields;
    list_insert_after(log_seek(claim->log, claim->fields.seq), &claim->in_log);
    if (!claim->is_listed)
        table_insert(&registry->names, &claim->by_name, claim->by_name.key);
    claim->is_listed = true;
    claim->has_ended = false;
    /* It ended so long ago that its superseder is beyond doubt, and may not be sent at all. */
    claim->is_superseded |= has_actor && record->ticks_left <= STALE_TICKS;
    if (has_ended(claim))
        expire_in(registry, claim, record->ticks_left);
    registry->highest_stamp =
        max_u64(registry->highest_stamp, max_u64(claim->fields.stamp, claim->fields.after));
    settle(registry, claim_id(claim));
    return true;
}

static struct claim *insert(struct registry *registry, struct log *log, struct name_id id,
                            const struct claim_record *record)
{
    if (registry->claim_count >= registry->max_claims)
        return NULL;
    struct claim *claim = heap_alloc(registry->heap, sizeof *claim + record->name.size);
    if (claim == NULL)
        return NULL;
    *claim = (struct claim){.by_name.key = id.low,
                            .id_high = id.high,
                            .log = log,
                            .name_size = (uint8_t)record->name.size};
    bytes_copy(claim->name, record->name);
    list_init(&claim->in_log);
    if (!update(registry, claim, record)) {
        heap_free(registry->heap, claim);
        return NULL;
    }
    registry->claim_count++;
    return claim;
}

bool registry_merge(struct registry *registry, struct log *log, const struct claim_record *record)
{
    const uint64_t seq = record->fields.seq;
    const struct name_id id = name_id_of(record->name);
    struct claim *known = registry_find(registry, id, log, record->fields.stamp);
    if (known != NULL)
        return seq <= known->fields.seq || update(registry, known, record);
    if (seq <= log->whole)
        return true;
    struct list *neighbour = log_seek(log, seq);
    if (neighbour != &log->claims && claim_in_log(neighbour)->fields.seq == seq)
        return true;
    return seq > log->position && insert(registry, log, id, record) != NULL;
}

static struct claim_record next_version(const struct log *log, const struct claim_record *record)
{
    struct claim_record version = *record;
    version.fields.seq = log->position + 1;
    version.ticks_left = RETENTION_TICKS;
    return version;
}

struct claim *registry_append(struct registry *registry, struct log *log,
                              const struct claim_record *record)
{
    const struct claim_record version = next_version(log, record);
    struct claim *claim = insert(registry, log, name_id_of(record->name), &version);
    if (claim != NULL)
        log_advance(log, version.fields.seq, version.fields.seq);
    return claim;
}

bool registry_rewrite(struct registry *registry, struct claim *claim,
                      const struct claim_record *record)
{
    const struct claim_record version = next_version(claim->log, record);
    if (!update(registry, claim, &version))
        return false;
    log_advance(claim->log, version.fields.seq, version.fields.seq);
    return true;
}

void log_set_standing(struct log *log, enum owner_standing standing)
{
    log->standing = standing;
    log->unsettled_from = 1;
}

bool registry_settle(struct registry *registry, struct log *log, size_t budget)
{
    if (log->unsettled_from == 0)
        return false;
    struct list *entry = log_seek(log, log->unsettled_from - 1)->next;
    for (size_t done = 0; entry != &log->claims; entry = entry->next, done++) {
        struct claim *claim = claim_in_log(entry);
        /* An ended claim that arrived twice has two entries with one seq. */
        if (done >= budget && claim->fields.seq > log->unsettled_from)
            break;
        claim->has_ended = claim->has_ended && has_ended(claim);
        if (claim->is_listed)
            settle(registry, claim_id(claim));
    }
    log->finger = entry->prev;
    log->unsettled_from = entry == &log->claims ? 0 : claim_in_log(entry)->fields.seq;
    return log->unsettled_from != 0;
}

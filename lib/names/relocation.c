#include "lib/names/relocation.h"

#include "lib/names/names.h"

enum {
    ASSIGNED_MAX = 512,
    BACKOFF_DOUBLINGS_MAX = 6 /* from a twentieth of a lease to about three */
};

struct orphan {
    struct table_entry by_name;
    struct list link;
    struct name_id id;
    uint64_t stamp;
    uint64_t due; /* while deferred, for another try; while assigned, for a reminder */
    uint64_t assigned_at;
    uint64_t passed_over; /* a survivor that did not take it, or 0 */
    struct ticket ticket;
    bool is_reminder;
    bool is_reported;
};

/* This node's bid for an orphan. */
struct takeover {
    struct table_entry by_name;
    struct directory *directory;
    struct bid bid;
};

static struct orphan *orphan_at(struct list *entry)
{
    return CONTAINER_OF(entry, struct orphan, link);
}

/* ---- The list of orphans ---- */

static struct orphan *find_orphan(const struct relocation *relocation, struct name_id id)
{
    for (struct table_entry *entry = table_find(&relocation->orphans, id.low); entry != NULL;
         entry = table_find_next(entry)) {
        if (CONTAINER_OF(entry, struct orphan, by_name)->id.high == id.high)
            return CONTAINER_OF(entry, struct orphan, by_name);
    }
    return NULL;
}

static void unassign(struct directory *directory, struct orphan *orphan)
{
    if (orphan->ticket.member != 0)
        directory->relocation.assigned_count--;
    ticket_return(&directory->placement, &orphan->ticket);
    list_remove(&orphan->link);
}

static void drop_orphan(struct directory *directory, struct orphan *orphan)
{
    unassign(directory, orphan);
    table_remove(&directory->relocation.orphans, &orphan->by_name);
    heap_free(directory->node.heap, orphan);
}

static void enqueue(struct relocation *relocation, struct orphan *orphan, const struct claim *head)
{
    list_remove(&orphan->link);
    if ((head->fields.traits & CLAIM_SINGLETON) != 0)
        list_insert_after(&relocation->unassigned, &orphan->link);
    else
        list_append(&relocation->unassigned, &orphan->link);
}

static void defer(struct relocation *relocation, struct orphan *orphan, uint64_t due)
{
    orphan->due = due;
    list_move(&relocation->deferred, &orphan->link);
    relocation->next_review = min_u64(relocation->next_review, due);
}

static void add_orphan(struct directory *directory, const struct claim *head)
{
    struct relocation *relocation = &directory->relocation;
    struct node *node = &directory->node;
    struct orphan *orphan = heap_alloc(node->heap, sizeof *orphan);
    if (orphan == NULL) {
        relocation->needs_rescan = true;
        return;
    }
    *orphan = (struct orphan){.id = claim_id(head), .stamp = head->fields.stamp};
    list_init(&orphan->link);
    table_insert(&relocation->orphans, &orphan->by_name, orphan->id.low);
    if (head->fields.state == CLAIM_RELEASED && head->fields.releases > 1) {
        const uint64_t doublings = min_u64(head->fields.releases - 2U, BACKOFF_DOUBLINGS_MAX);
        defer(relocation, orphan, node->now + (node_retry_interval(node) << doublings));
    } else {
        enqueue(relocation, orphan, head);
    }
    node->is_dirty = true;
}

void relocation_name_changed(struct directory *directory, struct name_id id,
                             const struct claim *head)
{
    struct orphan *orphan = find_orphan(&directory->relocation, id);
    const bool is_orphan = claim_is_orphan(head);
    if (orphan != NULL && is_orphan && orphan->stamp == head->fields.stamp)
        return;
    if (orphan != NULL)
        drop_orphan(directory, orphan);
    if (is_orphan) {
        add_orphan(directory, head);
        events_about_claim(directory, COVEY_EVENT_RELOCATION_STARTED, head, COVEY_OK,
                           head->fields.state == CLAIM_RELEASED ? "its owner released it"
                                                                : "its owner has departed");
    } else if (orphan != NULL && claim_takes_name(head) &&
               claim_owner(head) != directory->node.self) {
        events_about_claim(directory, COVEY_EVENT_RELOCATION_COMPLETED, head, COVEY_OK, "");
    }
}

static void drop_all_orphans(struct directory *directory)
{
    struct relocation *relocation = &directory->relocation;
    struct list *lists[] = {&relocation->unassigned, &relocation->deferred, &relocation->unsent,
                            &relocation->assigned};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        LIST_EACH(entry, lists[i])
            drop_orphan(directory, orphan_at(entry));
    }
}

static void rescan(struct directory *directory)
{
    const struct node *node = &directory->node;
    directory->relocation.needs_rescan = false;
    drop_all_orphans(directory);
    for (size_t i = 0; i < node->members.count; i++) {
        LIST_EACH(entry, &node->members.all[i]->log.claims) {
            if (claim_in_log(entry)->is_head && claim_is_orphan(claim_in_log(entry)))
                add_orphan(directory, claim_in_log(entry));
        }
    }
}

/* ---- As a survivor ---- */

static void drop_takeover(struct takeover *takeover)
{
    bid_cancel(&takeover->bid);
    table_remove(&takeover->directory->relocation.takeovers, &takeover->by_name);
    heap_free(takeover->directory->node.heap, takeover);
}

static void on_decided(struct bid *bid, const struct bid_result *result)
{
    struct takeover *takeover = CONTAINER_OF(bid, struct takeover, bid);
    struct directory *directory = takeover->directory;
    const struct claim *head = registry_head(&directory->node.registry, bid->id);
    if (head != NULL && result->outcome == BID_DONE)
        events_about_claim(directory, COVEY_EVENT_RELOCATION_COMPLETED, head, COVEY_OK, "");
    else if (head != NULL && result->outcome == BID_FAILED)
        events_about_claim(directory, COVEY_EVENT_RELOCATION_FAILED, head,
                           (covey_status)result->code, result->message);
    drop_takeover(takeover);
}

/* Whatever keeps this node from bidding, the coordinator reminds it. */
static void take_over(struct directory *directory, struct name_id id, uint64_t stamp)
{
    struct node *node = &directory->node;
    const struct claim *head = registry_head(&node->registry, id);
    const uint64_t key = id.low ^ stamp;
    if (!claim_is_orphan(head) || head->fields.stamp != stamp || !node_may_claim(node) ||
        !member_can_host(node->self) || table_find(&directory->relocation.takeovers, key) != NULL)
        return;
    struct takeover *takeover = heap_alloc(node->heap, sizeof *takeover);
    if (takeover == NULL)
        return;
    *takeover = (struct takeover){
        .directory = directory,
        .bid = {.kind = BID_TAKE_OVER, .id = id, .replaces = stamp, .decided = on_decided}};
    table_insert(&directory->relocation.takeovers, &takeover->by_name, key);
    if (!bid_place(node, &takeover->bid))
        drop_takeover(takeover);
}

void relocation_on_assignment(struct directory *directory, struct reader *body)
{
    struct name_id id = {.high = read_u64(body)};
    id.low = read_u64(body);
    const uint64_t stamp = read_u64(body);
    if (!body->failed)
        take_over(directory, id, stamp);
}

/* ---- As the coordinator ---- */

/* A released actor goes round the members in order of age, so that each gets to try it. */
static const struct member *pick_survivor(struct directory *directory, const struct orphan *orphan,
                                          const struct claim *head)
{
    struct node *node = &directory->node;
    const struct recipe recipe = recipe_of(head);
    const struct member *passed_over = members_find(node, orphan->passed_over);
    if (passed_over != NULL)
        return placement_next_oldest(node, recipe.role, passed_over);
    if (head->fields.state == CLAIM_RELEASED)
        return placement_next_oldest(node, recipe.role, claim_owner(head));
    if (recipe.singleton)
        return placement_next_oldest(node, recipe.role, NULL);
    return placement_pick(&directory->placement, node, COVEY_LEAST_LOAD, recipe.role);
}

static void assign(struct directory *directory, struct orphan *orphan)
{
    struct relocation *relocation = &directory->relocation;
    const struct claim *head = registry_head(&directory->node.registry, orphan->id);
    const struct member *survivor = pick_survivor(directory, orphan, head);
    if (survivor == NULL) {
        if (!orphan->is_reported)
            events_about_claim(directory, COVEY_EVENT_RELOCATION_FAILED, head, COVEY_NO_CANDIDATE,
                               "no member can host it; it starts when one joins");
        orphan->is_reported = true;
        defer(relocation, orphan, NEVER);
        return;
    }
    orphan->ticket = ticket_take(&directory->placement, survivor, 0);
    orphan->is_reminder = false;
    orphan->assigned_at = directory->node.now;
    relocation->assigned_count++;
    list_move(&relocation->unsent, &orphan->link);
}

/* A survivor nearly always has the claim, so it is sent only where that is in doubt. */
static void packet_add_assignment(struct node *node, const struct orphan *orphan)
{
    const struct claim *head = registry_head(&node->registry, orphan->id);
    if (orphan->is_reminder || head->fields.state == CLAIM_RELEASED ||
        (head->fields.traits & CLAIM_SINGLETON) != 0) {
        packet_add_claim(node, head);
    } else if (node->packet_owner != claim_owner(head)) {
        packet_add_member(node, claim_owner(head));
        node->packet_owner = claim_owner(head);
    }
    const size_t mark = section_begin(&node->packet, SECTION_ASSIGNMENT);
    write_u64(&node->packet, orphan->id.high);
    write_u64(&node->packet, orphan->id.low);
    write_u64(&node->packet, orphan->stamp);
    section_end(&node->packet, mark);
}

static void send_assignments_to(struct directory *directory, const struct member *survivor)
{
    struct relocation *relocation = &directory->relocation;
    struct node *node = &directory->node;
    const uint64_t due = node->now + node_retry_interval(node) * 2;
    packet_begin(node, survivor);
    LIST_EACH(entry, &relocation->unsent) {
        struct orphan *orphan = orphan_at(entry);
        if (orphan->ticket.member != member_id(survivor))
            continue;
        packet_add_assignment(node, orphan);
        orphan->due = due;
        list_move(&relocation->assigned, entry);
        /* A singleton travels alone, so that it fits a datagram and waits for nothing. */
        const struct claim *head = registry_head(&node->registry, orphan->id);
        if (node->packet.size >= node->settings.chunk_bytes ||
            (head->fields.traits & CLAIM_SINGLETON) != 0)
            break;
    }
    packet_send(node, &survivor->address);
    relocation->next_review = min_u64(relocation->next_review, due);
}

static void review(struct directory *directory, bool view_has_changed)
{
    struct relocation *relocation = &directory->relocation;
    const struct node *node = &directory->node;
    uint64_t next = NEVER;
    LIST_EACH(entry, &relocation->assigned) {
        struct orphan *orphan = orphan_at(entry);
        const struct member *survivor = members_find(node, orphan->ticket.member);
        const bool has_departed = survivor == NULL || !member_can_host(survivor);
        /* A survivor can be alive to everybody else, and still out of this node's reach. */
        if (has_departed || node->now >= orphan->assigned_at + 2 * node->lease) {
            orphan->passed_over = has_departed ? 0 : orphan->ticket.member;
            unassign(directory, orphan);
            enqueue(relocation, orphan, registry_head(&node->registry, orphan->id));
        } else if (orphan->due <= node->now) {
            orphan->is_reminder = true;
            list_move(&relocation->unsent, entry);
        } else {
            next = min_u64(next, orphan->due);
        }
    }
    LIST_EACH(entry, &relocation->deferred) {
        struct orphan *orphan = orphan_at(entry);
        if (orphan->due <= node->now || (orphan->due == NEVER && view_has_changed))
            enqueue(relocation, orphan, registry_head(&node->registry, orphan->id));
        else
            next = min_u64(next, orphan->due);
    }
    relocation->next_review = max_u64(next, node->now + node->lease / 100);
    relocation->view_number = node->view_number;
}

/* While a split heals, claims arrive from members that are not yet known to be alive again. */
static bool is_healing(struct node *node)
{
    return node->table.charter.keep_serving &&
           !node_is_due(node, node->swim.healed_at + node->lease);
}

void relocation_step(struct directory *directory)
{
    struct relocation *relocation = &directory->relocation;
    struct node *node = &directory->node;
    if (relocation->needs_rescan)
        rescan(directory);
    if (relocation->orphans.count == 0 || node->coordinator != node->self ||
        !node_may_claim(node) || is_healing(node))
        return;
    const bool view_has_changed = relocation->view_number != node->view_number;
    if (view_has_changed || node->now >= relocation->next_review)
        review(directory, view_has_changed);
    while (!list_is_empty(&relocation->unassigned) && relocation->assigned_count < ASSIGNED_MAX)
        assign(directory, orphan_at(relocation->unassigned.next));
    while (!list_is_empty(&relocation->unsent))
        send_assignments_to(directory,
                            members_find(node, orphan_at(relocation->unsent.next)->ticket.member));
    node_wake_at(node, relocation->next_review);
}

bool relocation_init(struct directory *directory)
{
    struct relocation *relocation = &directory->relocation;
    struct node *node = &directory->node;
    list_init(&relocation->unassigned);
    list_init(&relocation->deferred);
    list_init(&relocation->unsent);
    list_init(&relocation->assigned);
    return table_init(&relocation->orphans, node->heap, random_u64(&node->random)) &&
           table_init(&relocation->takeovers, node->heap, random_u64(&node->random));
}

void relocation_free(struct directory *directory)
{
    struct relocation *relocation = &directory->relocation;
    drop_all_orphans(directory);
    for (uint64_t cursor = 0; relocation->takeovers.count > 0;) {
        struct table_entry *entry = table_scan(&relocation->takeovers, &cursor);
        while (entry != NULL) {
            struct table_entry *next = entry->next;
            drop_takeover(CONTAINER_OF(entry, struct takeover, by_name));
            entry = next;
        }
    }
    table_free(&relocation->orphans);
    table_free(&relocation->takeovers);
}

/* Listings of members and actors, and the directory's metrics. */
#include <stdlib.h>

#include "lib/address_text.h"
#include "lib/names/names.h"

enum {
    BUCKETS_PER_LISTING = 1024
};

/* A snapshot, since the visitor may do anything. */
struct member_row {
    struct address address;
    uint64_t id;
    uint64_t rank; /* NEVER while it joins */
    bool is_live;
};

static int compare_by_age(const void *a, const void *b)
{
    const struct member_row *x = a;
    const struct member_row *y = b;
    return x->rank != y->rank ? compare_u64(x->rank, y->rank) : compare_u64(x->id, y->id);
}

/* At each address, the member to show comes first: a live one, else the last to have joined. */
static int compare_by_address(const void *a, const void *b)
{
    const struct member_row *x = a;
    const struct member_row *y = b;
    const int by_address = address_compare(&x->address, &y->address);
    if (by_address != 0)
        return by_address;
    if (x->is_live != y->is_live)
        return x->is_live ? -1 : 1;
    return compare_by_age(b, a);
}

covey_status directory_each_member(const struct directory *directory,
                                   void (*visit)(const covey_member_info *, void *), void *context)
{
    const struct node *node = &directory->node;
    struct member_row *rows = heap_alloc(node->heap, node->members.count * sizeof *rows);
    if (rows == NULL)
        return COVEY_NO_MEMORY;
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        rows[i] = (struct member_row){member->address, member_id(member),
                                      member->profile.rank == 0 ? NEVER : member->profile.rank,
                                      member_is_live(member)};
    }
    qsort(rows, node->members.count, sizeof *rows, compare_by_address);
    size_t count = 0;
    for (size_t i = 0; i < node->members.count; i++) {
        if (count == 0 || !address_equal(&rows[count - 1].address, &rows[i].address))
            rows[count++] = rows[i];
    }
    qsort(rows, count, sizeof *rows, compare_by_age);

    for (size_t i = 0; i < count; i++) {
        const struct member *member = members_find(node, rows[i].id);
        const struct address_text address = address_text(&member->address);
        const covey_member_info info = {
            .address = address.text,
            .state = member_state(member),
            .roles = member->roles == NULL ? "" : member->roles,
            .actors = member_is_present(member) ? member->log.heads : 0,
            .witness = seats_at(&node->table, node->electorate.seated, &member->address) != 0,
            .self = member == node->self};
        visit(&info, context);
    }
    heap_free(node->heap, rows);
    return COVEY_OK;
}

static void visit_actor(const struct claim *head, void (*visit)(const covey_actor_info *, void *),
                        void *context)
{
    const struct recipe recipe = recipe_of(head);
    const struct name_text name = name_text(claim_name(head));
    const struct name_text class_name = name_text(recipe.class_name);
    const struct name_text role = name_text(recipe.role);
    const struct address_text node = address_text(&claim_owner(head)->address);
    const covey_actor_info info = {.name = name.text,
                                   .class_name = class_name.text,
                                   .node = claim_is_orphan(head) ? "" : node.text,
                                   .role = role.text,
                                   .token = head->fields.stamp,
                                   .singleton = recipe.singleton,
                                   .relocatable = recipe.relocatable};
    visit(&info, context);
}

void directory_each_actor(const struct directory *directory, uint64_t *cursor,
                          void (*visit)(const covey_actor_info *, void *), void *context)
{
    size_t buckets = 0;
    do {
        for (struct table_entry *entry = table_scan(&directory->node.registry.names, cursor);
             entry != NULL; entry = entry->next) {
            const struct claim *claim = CONTAINER_OF(entry, struct claim, by_name);
            if (claim->is_head && claim_takes_name(claim))
                visit_actor(claim, visit, context);
        }
    } while (*cursor != 0 && ++buckets < BUCKETS_PER_LISTING);
}

void directory_each_metric(const struct directory *directory,
                           void (*visit)(const covey_metric *, void *), void *context)
{
    const struct node *node = &directory->node;
    const covey_metric metrics[] = {
        {"covey_ready", "Whether this node has joined and synced.", false,
         directory->readiness != COVEY_NOT_READY},
        {"covey_quorum", "Whether this node may serve names.", false,
         directory->readiness == COVEY_OK},
        {"covey_coordinator", "Whether this node is the coordinator.", false,
         node->coordinator == node->self},
        {"covey_members", "Members that are alive or suspect.", false, node->live_count},
        {"covey_member_records", "Members in the table, departed ones included.", false,
         node->members.count},
        {"covey_witnesses", "Seated witnesses.", false, seat_count(node->electorate.seated)},
        {"covey_names", "Names that have an actor.", false, node->registry.actor_count},
        {"covey_claim_records", "Claims in the registry, ended ones included.", false,
         node->registry.claim_count},
        {"covey_owned_names", "Names that this node holds.", false, node->self->log.heads},
        {"covey_orphans", "Names that wait for a new owner.", false,
         directory->relocation.orphans.count},
        {"covey_name_calls_in_flight", "Spawns, stops and resolves under way.", false,
         directory->calls.count},
        {"covey_evictions_total", "Times that the cluster gave this node up.", true,
         node->findings.evictions},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        visit(&metrics[i], context);
}

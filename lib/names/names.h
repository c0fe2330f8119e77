/* The inside of the directory, shared by the files of lib/names/. */
#ifndef LIB_NAMES_NAMES_H
#define LIB_NAMES_NAMES_H

#include "gossip/node.h"
#include "lib/names/calls.h"
#include "lib/names/directory.h"
#include "lib/names/errands.h"
#include "lib/names/placement.h"
#include "lib/names/relocation.h"

enum names_section {
    SECTION_ERRAND = SECTION_HOST,
    SECTION_ERRAND_DONE,
    SECTION_ASSIGNMENT
};

/* What has been said in events, to compare the node with. */
struct announced {
    uint64_t view_number;
    uint64_t coordinator;
    seat_set seated;
    struct findings findings;
    bool was_ready; /* ever, under this identity */
    enum {
        QUORUM_NEVER,
        QUORUM_HELD,
        QUORUM_LOST
    } quorum;
};

struct directory {
    struct node node;
    struct directory_actors actors;
    struct directory_world world;
    size_t max_calls;
    bool is_inside; /* a step or a packet, where callbacks are allowed */
    covey_status readiness;
    struct announced announced;
    struct placement placement;
    struct calls calls;
    struct errands errands;
    struct relocation relocation;
};

/* ---- events.c ---- */

covey_member_state member_state(const struct member *member);

void events_member_changed(struct directory *directory, struct member *member);

/* Announces what the node's step has changed. */
void events_step(struct directory *directory);

/* An event about a claim; `node` is its owner. */
void events_about_claim(struct directory *directory, covey_event_kind kind,
                        const struct claim *claim, covey_status reason, const char *message);

/* ---- recipe.c ---- */

/* Its traits travel in the claim, beside these bytes. */
void write_recipe(struct writer *writer, const struct recipe *recipe);
uint8_t recipe_traits(const struct recipe *recipe);

/* The result borrows from `encoded`. Its class name is empty if that is malformed. */
struct recipe recipe_parse(struct bytes encoded, uint8_t traits);

static inline struct recipe recipe_of(const struct claim *claim)
{
    return recipe_parse(claim_recipe(claim), claim->fields.traits);
}

/* Room for any name, with its NUL. Returned by value, so that it can be an argument. */
struct name_text {
    char text[NAME_SIZE_MAX + 1];
};

struct name_text name_text(struct bytes name);

#endif

/* A packet is a header and a series of sections, handled in order. Sections that merge state come
 * before those that rely on it, and sections of unknown kinds are skipped. */
#ifndef GOSSIP_PACKET_H
#define GOSSIP_PACKET_H

#include "gossip/era.h"
#include "gossip/members.h"

enum section {
    SECTION_TABLE = 1,
    SECTION_RUMOUR = 2, /* a member, to be passed on */
    SECTION_MEMBER = 3, /* a member, for the receiver alone */
    SECTION_DELTA = 4,
    SECTION_CLAIM = 5,
    SECTION_PING = 6,
    SECTION_ACK = 7,
    SECTION_PING_FOR = 8,
    SECTION_NACK = 9,
    SECTION_ROUND = 10,
    SECTION_ANSWER = 11,
    SECTION_PULL = 12,
    SECTION_PULLED = 13,
    SECTION_HOST = 32 /* this and above go to the node's host */
};

/* The packet being handled. */
struct inbound {
    struct member *sender;
    struct era_report era;
    bool has_same_table; /* the sender's seat table equals this node's */
    bool is_incomplete;  /* an earlier section could not be merged */
};

/* One packet is built at a time. `peer` is the member at the destination, or NULL if unknown. */
struct writer *packet_begin(struct node *node, const struct member *peer);

/* Returns the mark to pass to section_end(). */
size_t section_begin(struct writer *writer, uint8_t kind);
void section_end(struct writer *writer, size_t mark);

void packet_add_member(struct node *node, const struct member *member);

/* Each of these first adds the owner, unless the packet's last claim had the same one. */
void packet_add_claim(struct node *node, const struct claim *claim);

/* Returns false if the budget cut the delta short. */
bool packet_add_delta(struct node *node, struct member *owner, uint64_t since, size_t limit,
                      bool strict);

/* A packet to this node's own address is handled later in the step. */
void packet_send(struct node *node, const struct address *to);

/* Sends a header and the seat table. */
void packet_send_notice(struct node *node, const struct address *to);

/* False if the packet is malformed. */
bool packet_receive(struct node *node, const struct address *from, struct bytes packet);

/* Handles the packets that this node sent to itself. Returns whether there were any. */
bool packet_receive_own(struct node *node);

#endif

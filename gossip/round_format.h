/* What rounds.c and witness.c say to each other. docs/protocol.md has the layouts. */
#ifndef GOSSIP_ROUND_FORMAT_H
#define GOSSIP_ROUND_FORMAT_H

enum round_flag {
    /* The round follows a delta, or carries reads. Only the answer to such a round speaks for
     * pending claims; the others stay small, so that a lease never waits behind bulk data. */
    ROUND_FULL = 1,
    ROUND_CUT_OFF = 2, /* the sender has had no quorum for a lease */
    ROUND_WANTS_ROTATION = 4
};

enum answer_flag {
    ANSWER_FULL = 1,
    ANSWER_KEEPS_TABLE = 2 /* the table is on disk, and the witness has caught up under it */
};

enum {
    INQUIRIES_MAX = 48, /* members asked about in one round */
    REFUSAL_SIZE = 24   /* a name id and a stamp */
};

#endif

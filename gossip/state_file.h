/* The contents of the one file that a node keeps. */
#ifndef GOSSIP_STATE_FILE_H
#define GOSSIP_STATE_FILE_H

#include "gossip/seats.h"

struct state_file {
    struct seat_table table;
    uint64_t ceiling; /* this witness has backed no claim with a higher stamp */
};

enum state_file_verdict {
    STATE_FILE_SOUND,
    STATE_FILE_DAMAGED,
    STATE_FILE_TOO_NEW
};

/* `writer` must be empty. */
void write_state_file(struct writer *writer, const struct state_file *state);
enum state_file_verdict parse_state_file(struct bytes contents, struct state_file *state);

#endif

/* The datagram that sets up channels. It can ask for a cookie, offer one, or do both. */
#ifndef GOSSIP_FRAMES_GREETING_H
#define GOSSIP_FRAMES_GREETING_H

#include "base/address.h"

/* One datagram of one channel. A channel id of 0 means none. */
struct postmark {
    uint64_t channel;
    uint32_t serial;
};

struct greeting {
    struct address sender;
    struct postmark request;

    struct postmark answered; /* what the offer replies to */
    uint64_t cookie;
    struct address recipient; /* whom the sender takes that channel's packets to be from */
};

void write_greeting(struct writer *writer, const struct greeting *greeting);

/* False if it is malformed. Bytes after the known fields are skipped. */
bool read_greeting(struct bytes body, struct greeting *greeting);

#endif

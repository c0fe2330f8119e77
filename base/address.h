/* A node's IP address and port, as a plain value. */
#ifndef BASE_ADDRESS_H
#define BASE_ADDRESS_H

#include "base/wire.h"

/* An IPv6 zone means something on one host only, so it is no part of an address. */
struct address {
    uint8_t ip[16]; /* IPv4 uses the first four bytes; the rest are zero */
    uint16_t port;
    bool is_ipv6;
};

/* A total order that is the same on every node. */
int address_compare(const struct address *a, const struct address *b);

static inline bool address_equal(const struct address *a, const struct address *b)
{
    return address_compare(a, b) == 0;
}

void write_address(struct writer *writer, const struct address *address);
struct address read_address(struct reader *reader);

#endif

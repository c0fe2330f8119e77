/* "host:port" as users write it. */
#ifndef LIB_NET_ENDPOINT_H
#define LIB_NET_ENDPOINT_H

#include "base/address.h"
#include "lib/error.h"

enum {
    HOST_SIZE = 256,
    ZONE_SIZE = 16
};

struct endpoint {
    struct address address; /* only the port, if the host is a name */
    char name[HOST_SIZE];   /* "" if the host is an IP address */
    char zone[ZONE_SIZE];
};

/* `what` says where the text came from, for the error. Blank space around it is skipped. */
covey_status endpoint_parse(struct endpoint *endpoint, struct bytes text, const char *what,
                            struct error *error);

/* The same for an endpoint that cannot wait for DNS: the only name allowed is "localhost". */
covey_status endpoint_parse_ip(struct endpoint *endpoint, const char *text, const char *what,
                               struct error *error);

bool address_is_wildcard(const struct address *address);
bool address_is_link_local(const struct address *address);

/* Takes the next item, without its blank space, off a list that commas separate. Skips empty
 * items, and returns false at the end. `*list` may be NULL. */
bool next_list_item(const char **list, struct bytes *item);

#endif

#include "lib/address_text.h"

#include <stdio.h>
#include <uv.h>

struct address_text address_text(const struct address *address)
{
    char host[INET6_ADDRSTRLEN];
    uv_inet_ntop(address->is_ipv6 ? AF_INET6 : AF_INET, address->ip, host, sizeof host);
    struct address_text result;
    (void)snprintf(result.text, sizeof result.text, address->is_ipv6 ? "[%s]:%u" : "%s:%u", host,
                   (unsigned)address->port);
    return result;
}

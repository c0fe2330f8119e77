#include "base/address.h"

#include <string.h>

enum {
    IPV4_SIZE = 4,
    IPV6_SIZE = 16
};

int address_compare(const struct address *a, const struct address *b)
{
    if (a->is_ipv6 != b->is_ipv6)
        return a->is_ipv6 ? 1 : -1;
    const int by_ip = memcmp(a->ip, b->ip, sizeof a->ip);
    return by_ip != 0 ? by_ip : compare_u64(a->port, b->port);
}

void write_address(struct writer *writer, const struct address *address)
{
    write_blob(writer, (struct bytes){address->ip, address->is_ipv6 ? IPV6_SIZE : IPV4_SIZE});
    write_varint(writer, address->port);
}

struct address read_address(struct reader *reader)
{
    const struct bytes ip = read_blob(reader, IPV6_SIZE);
    struct address address = {.is_ipv6 = ip.size == IPV6_SIZE};
    if (ip.size == IPV4_SIZE || ip.size == IPV6_SIZE)
        memcpy(address.ip, ip.data, ip.size);
    else
        reader_fail(reader);
    address.port = (uint16_t)read_bounded(reader, UINT16_MAX);
    return address;
}

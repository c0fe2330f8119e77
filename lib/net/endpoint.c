#include "lib/net/endpoint.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <uv.h>

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define HOST_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_."

enum {
    TEXT_SIZE = HOST_SIZE + 8,
    QUOTED_MAX = 100
};

static bool is_blank(uint8_t character)
{
    return character != '\0' && strchr(BLANKS, character) != NULL;
}

static struct bytes trimmed(struct bytes text)
{
    while (text.size > 0 && is_blank(text.data[text.size - 1]))
        text.size--;
    while (text.size > 0 && is_blank(text.data[0]))
        text = (struct bytes){text.data + 1, text.size - 1};
    return text;
}

bool next_list_item(const char **list, struct bytes *item)
{
    if (*list == NULL)
        return false;
    *list += strspn(*list, "," BLANKS);
    const size_t size = strcspn(*list, ",");
    *item = trimmed((struct bytes){(const uint8_t *)*list, size});
    *list += size;
    return size > 0;
}

static bool consists_of(const char *text, const char *characters)
{
    return text[0] != '\0' && text[strspn(text, characters)] == '\0';
}

/* Each of these returns what is wrong, or NULL. */

static const char *parse_port(struct endpoint *endpoint, const char *text)
{
    const unsigned long port = consists_of(text, DIGITS) ? strtoul(text, NULL, 10) : UINT32_MAX;
    endpoint->address.port = (uint16_t)port;
    return port <= UINT16_MAX ? NULL : "its port must be a number up to 65535";
}

static const char *parse_ipv6(struct endpoint *endpoint, char *host)
{
    char *zone = strchr(host, '%');
    if (zone != NULL) {
        *zone++ = '\0';
        if (zone[0] == '\0' || strlen(zone) >= ZONE_SIZE)
            return "its zone must name a network interface";
        memcpy(endpoint->zone, zone, strlen(zone) + 1);
    }
    endpoint->address.is_ipv6 = true;
    struct in6_addr ip;
    if (uv_inet_pton(AF_INET6, host, &ip) != 0)
        return "what stands in brackets is not an IPv6 address";
    memcpy(endpoint->address.ip, &ip, sizeof ip);
    return IN6_IS_ADDR_V4MAPPED(&ip) ? "write an IPv4 address plainly, as 192.0.2.1:7946" : NULL;
}

static const char *parse_host(struct endpoint *endpoint, const char *host)
{
    if (uv_inet_pton(AF_INET, host, endpoint->address.ip) == 0)
        return NULL;
    if (host[0] == '\0')
        return "it has no host";
    if (consists_of(host, DIGITS "."))
        return "its host is not an IPv4 address";
    if (!consists_of(host, HOST_CHARACTERS) || strlen(host) >= HOST_SIZE)
        return "its host is neither an IP address nor a DNS name";
    memcpy(endpoint->name, host, strlen(host) + 1);
    return NULL;
}

static const char *parse(struct endpoint *endpoint, char *text)
{
    char *colon = strrchr(text, ':');
    const bool bracketed = text[0] == '[';
    if (strpbrk(text, BLANKS) != NULL)
        return "it has blank space inside; separate addresses with commas";
    if (strstr(text, "://") != NULL)
        return "write HOST:PORT, not a URL";
    if (colon == NULL || (bracketed && colon[-1] != ']'))
        return "it has no port; write HOST:PORT, or [IPV6]:PORT";
    if (!bracketed && strchr(text, ':') != colon)
        return "an IPv6 address needs brackets and a port, as in [2001:db8::1]:7946";
    colon[bracketed ? -1 : 0] = '\0';
    const char *fault = bracketed ? parse_ipv6(endpoint, text + 1) : parse_host(endpoint, text);
    return fault != NULL ? fault : parse_port(endpoint, colon + 1);
}

covey_status endpoint_parse(struct endpoint *endpoint, struct bytes text, const char *what,
                            struct error *error)
{
    *endpoint = (struct endpoint){0};
    text = trimmed(text);
    const char *fault = "it is too long";
    if (text.size < TEXT_SIZE) {
        char copy[TEXT_SIZE] = {0};
        memcpy(copy, text.data, text.size);
        fault = parse(endpoint, copy);
    }
    if (fault == NULL)
        return COVEY_OK;
    return fail(error, COVEY_INVALID_ARGUMENT, "%s \"%.*s\" is not valid: %s", what,
                (int)min_u64(text.size, QUOTED_MAX), (const char *)text.data, fault);
}

covey_status endpoint_parse_ip(struct endpoint *endpoint, const char *text, const char *what,
                               struct error *error)
{
    const covey_status status = endpoint_parse(endpoint, bytes_of_text(text), what, error);
    if (status != COVEY_OK || endpoint->name[0] == '\0')
        return status;
    if (strcasecmp(endpoint->name, "localhost") != 0)
        return fail(error, COVEY_INVALID_ARGUMENT,
                    "%s \"%s\" must be an IP address: only seeds are looked up in DNS", what,
                    endpoint->name);
    *endpoint =
        (struct endpoint){.address = {.ip = {127, 0, 0, 1}, .port = endpoint->address.port}};
    return COVEY_OK;
}

bool address_is_wildcard(const struct address *address)
{
    return load_u64(address->ip) == 0 && load_u64(address->ip + 8) == 0;
}

bool address_is_link_local(const struct address *address)
{
    return address->is_ipv6 && address->ip[0] == 0xfe && (address->ip[1] & 0xc0) == 0x80;
}

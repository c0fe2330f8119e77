#include "lib/cluster_settings.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

#include "crdt/name.h"
#include "lib/net/report.h"

#define NAME_RULE "a letter or digit, then letters, digits, '-', '_' or '.'"

enum {
    LEASE_DEFAULT_MS = 2000,
    LEASE_MIN_MS = 200,
    LEASE_MAX_MS = 10 * 60 * 1000,
    QUOTED_MAX = 100
};

covey_status status_of_io_error(int error)
{
    return error == UV_ENOMEM ? COVEY_NO_MEMORY : COVEY_IO_ERROR;
}

static covey_status check_choices(const covey_cluster_options *options, const covey_limits *limits,
                                  struct error *error)
{
    const char *fault = NULL;
    if (options->key_file == NULL && options->keys == NULL)
        fault = "clustering needs a key: give a key file or keys, made by covey keygen";
    else if (options->key_file != NULL && options->keys != NULL)
        fault = "give either a key file or keys, not both";
    else if (options->bind == NULL)
        fault = "clustering needs a bind address, as HOST:PORT";
    else if (options->diskless && options->state_dir != NULL)
        fault = "give either a state directory or diskless, not both";
    else if (!options->diskless && (options->state_dir == NULL || options->state_dir[0] == '\0'))
        fault = "clustering needs a state directory, or an explicit diskless";
    else if ((unsigned)options->duty > COVEY_DUTY_NEVER_WITNESS)
        fault = "the duty is none of covey_duty's values";
    else if (options->minimum_member_quorum > limits->members)
        fault = "the minimum member quorum is above the limit on members, so it is never met";
    return fault == NULL ? COVEY_OK : fail(error, COVEY_INVALID_ARGUMENT, "%s", fault);
}

static covey_status check_addresses(struct cluster_settings *settings,
                                    const covey_cluster_options *options, struct error *error)
{
    covey_status status =
        endpoint_parse_ip(&settings->bind, options->bind, "the bind address", error);
    settings->advertise = settings->bind;
    if (status == COVEY_OK && options->advertise != NULL)
        status = endpoint_parse_ip(&settings->advertise, options->advertise,
                                   "the advertised address", error);
    if (status != COVEY_OK)
        return status;
    const struct address *bind = &settings->bind.address;
    const struct address *advertise = &settings->advertise.address;
    settings->zone =
        settings->bind.zone[0] != '\0' ? settings->bind.zone : settings->advertise.zone;

    const char *fault = NULL;
    if (address_is_wildcard(advertise) && options->advertise == NULL)
        fault = "the bind address is a wildcard, which peers cannot dial: give an address to "
                "advertise too";
    else if (address_is_wildcard(advertise))
        fault = "the advertised address is a wildcard, which peers cannot dial";
    else if (bind->is_ipv6 != advertise->is_ipv6 && !(bind->is_ipv6 && address_is_wildcard(bind)))
        fault = "one of the bind and advertised addresses is IPv4 and the other IPv6";
    else if ((address_is_link_local(bind) || address_is_link_local(advertise)) &&
             settings->zone[0] == '\0')
        fault = "a link-local address needs a zone, as in [fe80::1%eth0]:7946";
    return fault == NULL ? COVEY_OK : fail(error, COVEY_INVALID_ARGUMENT, "%s", fault);
}

static bool list_has(const char *list, struct bytes wanted)
{
    struct bytes item;
    while (next_list_item(&list, &item)) {
        if (item.size == wanted.size && memcmp(item.data, wanted.data, item.size) == 0)
            return true;
    }
    return false;
}

static covey_status check_roles(struct cluster_settings *settings, const char *list,
                                struct error *error)
{
    unsigned count = 0;
    struct bytes role;
    while (next_list_item(&list, &role)) {
        if (role.size > COVEY_ROLE_MAX || !name_is_valid(role))
            return fail(error, COVEY_INVALID_NAME,
                        "the role \"%.*s\" is not valid: a role is up to %d bytes: " NAME_RULE,
                        (int)min_u64(role.size, QUOTED_MAX), (const char *)role.data,
                        COVEY_ROLE_MAX);
        if (list_has(settings->roles, role))
            continue;
        if (++count > COVEY_ROLES_MAX)
            return fail(error, COVEY_LIMIT_REACHED, "a node can have at most %d roles",
                        COVEY_ROLES_MAX);
        const size_t used = strlen(settings->roles);
        (void)snprintf(settings->roles + used, sizeof settings->roles - used, "%s%.*s",
                       used == 0 ? "" : ",", (int)role.size, (const char *)role.data);
    }
    return COVEY_OK;
}

covey_status settings_check(struct cluster_settings *settings, const covey_cluster_options *options,
                            const covey_limits *limits, struct error *error)
{
    *settings = (struct cluster_settings){.name = options->name == NULL ? "covey" : options->name,
                                          .lease_ms = options->lease_ms == 0 ? LEASE_DEFAULT_MS
                                                                             : options->lease_ms};
    if (!name_is_valid(bytes_of_text(settings->name)))
        return fail(error, COVEY_INVALID_NAME,
                    "the cluster name \"%.*s\" is not valid: a name is 1 to %d bytes: " NAME_RULE,
                    QUOTED_MAX, settings->name, COVEY_NAME_MAX);
    if (settings->lease_ms < LEASE_MIN_MS || settings->lease_ms > LEASE_MAX_MS)
        return fail(error, COVEY_INVALID_ARGUMENT, "the lease must be from %d to %d ms, not %u",
                    LEASE_MIN_MS, LEASE_MAX_MS, (unsigned)settings->lease_ms);
    covey_status status = check_choices(options, limits, error);
    if (status == COVEY_OK)
        status = check_addresses(settings, options, error);
    return status == COVEY_OK ? check_roles(settings, options->roles, error) : status;
}

/* ---- Keys ---- */

/* The errors never quote the text: a damaged key is still a secret. */
static covey_status parse_keys(struct keyring *keyring, const struct key_source *source,
                               struct bytes text, const char *origin, struct error *error)
{
    unsigned line = 0;
    switch (keyring_parse(keyring, text, bytes_of_text(source->cluster_name), &line)) {
    case KEYRING_OK:
        return COVEY_OK;
    case KEYRING_EMPTY:
        return fail(error, COVEY_INVALID_ARGUMENT, "%s holds no key; make one with covey keygen",
                    origin);
    case KEYRING_TOO_MANY:
        return fail(error, COVEY_LIMIT_REACHED, "%s holds more than %d keys", origin, KEYRING_MAX);
    case KEYRING_UTF16:
        return fail(error, COVEY_INVALID_ARGUMENT, "%s is UTF-16; save it as UTF-8 or ASCII",
                    origin);
    default:
        return fail(error, COVEY_INVALID_ARGUMENT,
                    "line %u of %s is not a key: a key is 44 characters of base64 in ASCII, as "
                    "covey keygen prints it",
                    line, origin);
    }
}

covey_status keys_load(struct keyring *keyring, const struct key_source *source, const char *keys,
                       struct error *error)
{
    if (keys != NULL)
        return parse_keys(keyring, source, bytes_of_text(keys), "the key text", error);
    if (source->file == NULL)
        return fail(error, COVEY_INVALID_ARGUMENT, "this node has no key file to read again");
    char origin[COVEY_ERROR_TEXT_SIZE / 2];
    (void)snprintf(origin, sizeof origin, "the key file %s", source->file);
    struct writer text = {.heap = source->heap};
    const int failure = io_read_secret(source->io, source->file, &text);
    covey_status status = COVEY_OK;
    if (failure == UV_EPERM)
        status =
            fail(error, COVEY_REFUSED,
                 "%s can be read or changed by other users; restrict it with chmod 600", origin);
    else if (failure != 0)
        status = fail(error, status_of_io_error(failure), "cannot read %s: %s", origin,
                      io_error_text(failure).text);
    else
        status = parse_keys(keyring, source, writer_bytes(&text), origin, error);
    if (text.data != NULL)
        sodium_memzero(text.data, text.size);
    writer_free(&text);
    return status;
}

#include "lib/net/seeds.h"

#include <stdio.h>
#include <string.h>
#include <uv.h>

#include "base/list.h"
#include "lib/address_text.h"
#include "lib/net/endpoint.h"
#include "lib/net/report.h"

enum {
    ENTRIES_MAX = 2 * COVEY_SEEDS_MAX, /* dropped entries stay until their lookups end */
    FIRST_PAUSES_PER_LEASE = 4,
    LONGEST_PAUSE_LEASES = 8
};

/* Sorted and without repeats. Past the limit the lowest stay, the same on every node. */
struct address_set {
    struct address items[COVEY_SEEDS_MAX];
    size_t count;
};

struct seed {
    struct list entry;
    struct seeds *seeds;
    struct endpoint endpoint;
    struct address_set found;
    bool is_fixed;   /* from the list, not the source */
    bool is_listed;  /* fixed, or in the source's latest answer */
    bool is_pending; /* a lookup is in flight */
    int error;       /* of the latest lookup */
};

struct alias {
    struct address dialled;
    struct address actual;
    bool is_set_aside; /* it would have merged two founders */
};

struct seeds {
    struct seed_options options;
    struct list entries;
    size_t entry_count;
    struct address self; /* known once there is an alias */
    struct address_set dialled;
    struct alias aliases[COVEY_SEEDS_MAX];
    size_t alias_count;
    struct error source_fault; /* "" if the source's latest answer was good */
    uint64_t next_refresh;
    uint64_t pause;
    bool changed;
    bool complete;
};

static struct seed *seed_at(struct list *entry)
{
    return CONTAINER_OF(entry, struct seed, entry);
}

static void set_add(struct address_set *set, const struct address *address)
{
    size_t at = 0;
    while (at < set->count && address_compare(&set->items[at], address) < 0)
        at++;
    if (at == COVEY_SEEDS_MAX || (at < set->count && address_equal(&set->items[at], address)))
        return;
    if (set->count < COVEY_SEEDS_MAX)
        set->count++;
    memmove(&set->items[at + 1], &set->items[at], (set->count - 1 - at) * sizeof *address);
    set->items[at] = *address;
}

static bool set_has(const struct address_set *set, const struct address *address)
{
    for (size_t i = 0; i < set->count; i++) {
        if (address_equal(&set->items[i], address))
            return true;
    }
    return false;
}

/* ---- Entries ---- */

static const char *fault_of(const struct seeds *seeds, const struct endpoint *endpoint)
{
    const struct address *address = &endpoint->address;
    if (address->port == 0)
        return "its port is 0";
    if (endpoint->name[0] != '\0')
        return NULL;
    if (address_is_wildcard(address))
        return "a wildcard is no node's address";
    if (address->is_ipv6 != seeds->options.is_ipv6 && !seeds->options.dual_stack)
        return "one of it and the bind address is IPv4 and the other IPv6";
    if (address_is_link_local(address) && !seeds->options.has_zone)
        return "it is link-local, so the bind or advertised address needs a zone such as %eth0";
    return NULL;
}

static struct seed *find(const struct seeds *seeds, const struct endpoint *endpoint)
{
    LIST_EACH(entry, &seeds->entries) {
        const struct endpoint *known = &seed_at(entry)->endpoint;
        if (address_equal(&known->address, &endpoint->address) &&
            strcmp(known->name, endpoint->name) == 0)
            return seed_at(entry);
    }
    return NULL;
}

static covey_status add(struct seeds *seeds, struct bytes text, bool is_fixed, struct error *error)
{
    struct endpoint endpoint;
    const covey_status status = endpoint_parse(&endpoint, text, "the seed", error);
    if (status != COVEY_OK)
        return status;
    const char *fault = fault_of(seeds, &endpoint);
    if (fault != NULL)
        return fail(error, COVEY_INVALID_ARGUMENT, "the seed \"%.*s\" cannot be used: %s",
                    (int)text.size, (const char *)text.data, fault);
    struct seed *seed = find(seeds, &endpoint);
    if (seed == NULL) {
        if (seeds->entry_count >= (is_fixed ? COVEY_SEEDS_MAX : ENTRIES_MAX))
            return fail(error, COVEY_LIMIT_REACHED, "there are more than %d seeds",
                        COVEY_SEEDS_MAX);
        seed = heap_alloc(seeds->options.heap, sizeof *seed);
        if (seed == NULL)
            return fail(error, COVEY_NO_MEMORY, "out of memory for the seeds");
        *seed = (struct seed){.seeds = seeds, .endpoint = endpoint, .is_fixed = is_fixed};
        if (endpoint.name[0] == '\0')
            set_add(&seed->found, &endpoint.address);
        list_append(&seeds->entries, &seed->entry);
        seeds->entry_count++;
    }
    seed->is_listed = true;
    return COVEY_OK;
}

static void drop(struct seed *seed)
{
    list_remove(&seed->entry);
    seed->seeds->entry_count--;
    heap_free(seed->seeds->options.heap, seed);
}

static void drop_unlisted(struct seeds *seeds)
{
    LIST_EACH(entry, &seeds->entries) {
        if (!seed_at(entry)->is_listed && !seed_at(entry)->is_pending)
            drop(seed_at(entry));
    }
}

/* A source that knows of nobody yet must not make this node found a cluster of its own. */
static void ask_source(struct seeds *seeds)
{
    const struct seed_options *options = &seeds->options;
    const char *texts[COVEY_SEEDS_MAX] = {0};
    const size_t count = options->source(options->source_context, texts, COVEY_SEEDS_MAX);
    bool has_fixed = false;
    drop_unlisted(seeds);
    LIST_EACH(entry, &seeds->entries) {
        seed_at(entry)->is_listed = seed_at(entry)->is_fixed;
        has_fixed |= seed_at(entry)->is_fixed;
    }
    struct error fault = {""};
    for (size_t i = 0; i < count && i < COVEY_SEEDS_MAX; i++) {
        const char *text = texts[i] == NULL ? "" : texts[i];
        add(seeds, bytes_of_text(text), false, &fault);
    }
    if (count == 0 && !has_fixed)
        fail(&fault, COVEY_NOT_READY,
             "the seed callback has given no address yet; to found a cluster alone, it must give "
             "this node's own");
    make_printable(fault.text);
    if (fault.text[0] != '\0' && strcmp(fault.text, seeds->source_fault.text) != 0)
        report_line(&options->logger, COVEY_LOG_WARNING, "%s", fault.text);
    seeds->source_fault = fault;
    seeds->changed = true;
}

/* ---- DNS ---- */

static struct error describe_lookup(const struct seed *seed)
{
    struct error words;
    const char *cause = seed->error == 0 ? "no answer yet" : uv_strerror(seed->error);
    (void)snprintf(words.text, sizeof words.text,
                   "the seed %s has no address in DNS (%s); it is being tried again",
                   seed->endpoint.name, cause);
    return words;
}

/* A host with both kinds of record is one node, so only one family counts: this node's own. */
static struct address_set usable_records(const struct seeds *seeds, const struct address *addresses,
                                         size_t count)
{
    struct address_set own = {0};
    struct address_set other = {0};
    for (size_t i = 0; i < count; i++)
        set_add(addresses[i].is_ipv6 == seeds->options.is_ipv6 ? &own : &other, &addresses[i]);
    return own.count == 0 && seeds->options.dual_stack ? other : own;
}

/* After a failure the old addresses stay: they are the best that is known. */
static void on_resolved(void *context, int error, const struct address *addresses, size_t count)
{
    struct seed *seed = context;
    const struct address_set found = usable_records(seed->seeds, addresses, count);
    if (error == 0 && found.count == 0)
        error = UV_EAI_ADDRFAMILY;
    const bool is_news = error != seed->error;
    seed->is_pending = false;
    seed->error = error;
    if (error == 0) {
        seed->found = found;
        seed->seeds->changed = true;
    } else if (is_news) {
        report_line(&seed->seeds->options.logger, COVEY_LOG_WARNING, "%s",
                    describe_lookup(seed).text);
    }
}

static void look_up(struct seed *seed)
{
    if (!seed->is_listed || seed->is_pending || seed->endpoint.name[0] == '\0')
        return;
    seed->is_pending = true;
    const int error = io_resolve(seed->seeds->options.io, seed->endpoint.name,
                                 seed->endpoint.address.port, on_resolved, seed);
    if (error != 0)
        on_resolved(seed, error, NULL, 0);
}

/* ---- Aliases ---- */

static struct alias *find_alias(struct seeds *seeds, const struct address *dialled)
{
    for (size_t i = 0; i < seeds->alias_count; i++) {
        if (address_equal(&seeds->aliases[i].dialled, dialled))
            return &seeds->aliases[i];
    }
    return NULL;
}

void seeds_identified(struct seeds *seeds, const struct address *self,
                      const struct address *dialled, const struct address *actual)
{
    struct alias *alias = find_alias(seeds, dialled);
    if (address_equal(alias == NULL ? dialled : &alias->actual, actual) ||
        !set_has(&seeds->dialled, dialled))
        return;
    if (alias == NULL)
        alias = &seeds->aliases[seeds->alias_count++];
    *alias = (struct alias){.dialled = *dialled, .actual = *actual};
    if (address_equal(dialled, actual))
        *alias = seeds->aliases[--seeds->alias_count];
    seeds->self = *self;
    seeds->changed = true;
    report_line(&seeds->options.logger, COVEY_LOG_INFO, "the seed %s leads to the node %s",
                address_text(dialled).text, address_text(actual).text);
}

static void drop_unused_aliases(struct seeds *seeds)
{
    for (size_t i = seeds->alias_count; i-- > 0;) {
        if (!set_has(&seeds->dialled, &seeds->aliases[i].dialled))
            seeds->aliases[i] = seeds->aliases[--seeds->alias_count];
    }
}

/* Anyone at a seed's address can pass greetings on, or send them back, with no key. Fewer founders
 * would mean a smaller majority, so only this host's own word can merge two of them. */
static struct address_set without_aliases(struct seeds *seeds)
{
    struct address_set actual = {0};
    for (size_t i = 0; i < seeds->dialled.count; i++) {
        if (find_alias(seeds, &seeds->dialled.items[i]) == NULL)
            set_add(&actual, &seeds->dialled.items[i]);
    }
    for (struct alias *alias = seeds->aliases; alias < seeds->aliases + seeds->alias_count;
         alias++) {
        if (address_equal(&alias->actual, &seeds->self))
            alias->is_set_aside = !io_listens_at(seeds->options.io, &alias->dialled);
        else
            alias->is_set_aside =
                set_has(&actual, &alias->actual) || set_has(&seeds->dialled, &alias->actual);
        set_add(&actual, alias->is_set_aside ? &alias->dialled : &alias->actual);
    }
    return actual;
}

/* ---- Stepping ---- */

static void publish(struct seeds *seeds)
{
    seeds->changed = false;
    seeds->complete = seeds->source_fault.text[0] == '\0';
    seeds->dialled.count = 0;
    LIST_EACH(entry, &seeds->entries) {
        const struct seed *seed = seed_at(entry);
        if (!seed->is_listed)
            continue;
        seeds->complete &= seed->found.count > 0;
        for (size_t i = 0; i < seed->found.count; i++)
            set_add(&seeds->dialled, &seed->found.items[i]);
    }
    drop_unused_aliases(seeds);
    const struct address_set actual = without_aliases(seeds);
    const struct seed_hooks *hooks = &seeds->options.hooks;
    hooks->changed(hooks->context, actual.items, actual.count, seeds->complete);
}

static void refresh(struct seeds *seeds, uint64_t now)
{
    const uint64_t lease = *seeds->options.lease;
    const uint64_t doubled = max_u64(2 * seeds->pause, lease / FIRST_PAUSES_PER_LEASE);
    seeds->pause = min_u64(doubled, LONGEST_PAUSE_LEASES * lease);
    seeds->next_refresh = now + seeds->pause;
    if (seeds->options.source != NULL)
        ask_source(seeds);
    LIST_EACH(entry, &seeds->entries)
        look_up(seed_at(entry));
    for (size_t i = 0; i < seeds->alias_count; i++)
        seeds->options.hooks.identify(seeds->options.hooks.context, &seeds->aliases[i].dialled);
}

uint64_t seeds_step(struct seeds *seeds, uint64_t now)
{
    if (now >= seeds->next_refresh) {
        if (!seeds->complete || seeds->options.hooks.lacks_contact(seeds->options.hooks.context))
            refresh(seeds, now);
        else
            seeds->pause = 0;
    }
    if (seeds->changed)
        publish(seeds);
    return now < seeds->next_refresh ? seeds->next_refresh : NEVER;
}

covey_status seeds_open(const struct seed_options *options, struct seeds **opened,
                        struct error *error)
{
    struct seeds *seeds = heap_alloc(options->heap, sizeof *seeds);
    *opened = seeds;
    if (seeds == NULL)
        return fail(error, COVEY_NO_MEMORY, "out of memory for the seeds");
    *seeds = (struct seeds){.options = *options, .changed = true};
    list_init(&seeds->entries);
    covey_status status = COVEY_OK;
    const char *list = options->list;
    struct bytes item;
    while (status == COVEY_OK && next_list_item(&list, &item))
        status = add(seeds, item, true, error);
    return status;
}

void seeds_free(struct seeds *seeds)
{
    LIST_EACH(entry, &seeds->entries)
        drop(seed_at(entry));
    heap_free(seeds->options.heap, seeds);
}

static struct error describe_alias(const struct alias *alias)
{
    struct error words;
    (void)snprintf(words.text, sizeof words.text,
                   "the seed %s leads to %s, which is a founder already. List each node once, by "
                   "its advertised address",
                   address_text(&alias->dialled).text, address_text(&alias->actual).text);
    return words;
}

void seeds_health(const struct seeds *seeds, covey_health *health)
{
    for (size_t i = 0; i < seeds->alias_count && !health->ready; i++) {
        if (seeds->aliases[i].is_set_aside)
            report_problem(health, describe_alias(&seeds->aliases[i]).text);
    }
    if (seeds->source_fault.text[0] != '\0' && !health->quorum)
        report_problem(health, seeds->source_fault.text);
    LIST_EACH(entry, &seeds->entries) {
        const struct seed *seed = seed_at(entry);
        if (seed->is_listed && (seed->found.count == 0 || (seed->error != 0 && !health->quorum)))
            report_problem(health, describe_lookup(seed).text);
    }
}

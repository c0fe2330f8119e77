#include "lib/mail/post.h"

#include "lib/address_text.h"
#include "lib/mail/inlet.h"
#include "lib/mail/route.h"

enum {
    IDLE_LINK_LEASES = 15,
    KEPT_RECORD_BYTES = 256 * 1024
};

static struct courier *courier_at(struct list *link)
{
    return CONTAINER_OF(link, struct courier, all);
}

static enum presence presence_of(const struct courier *courier)
{
    struct address address;
    return directory_find_system(courier->system->directory, courier->peer, &address);
}

struct census {
    struct address_text address;
    bool has_left;  /* the member at that address */
    bool has_hosts; /* any member but this one */
};

static void count_member(const covey_member_info *member, void *context)
{
    struct census *census = context;
    census->has_left |=
        member->state == COVEY_MEMBER_LEFT && strcmp(member->address, census->address.text) == 0;
    census->has_hosts |= !member->self && (member->state == COVEY_MEMBER_READY ||
                                           member->state == COVEY_MEMBER_SUSPECT);
}

static struct census take_census(const covey_system *system, const struct address *address)
{
    struct census census = {.address = address_text(address)};
    if (directory_each_member(system->directory, count_member, &census) != COVEY_OK)
        census.has_left = census.has_hosts = true;
    return census;
}

bool post_has_heir(covey_system *system, const struct location *location)
{
    return location->whereabouts != NAME_UNKNOWN &&
           take_census(system, cluster_address(system->cluster)).has_hosts;
}

/* A node that has left is still handing mail back, so its links get a lease in which to part. */
static void check_presence(struct courier *courier)
{
    if (presence_of(courier) != SYSTEM_LOST) {
        courier->lost = false;
    } else if (!courier->lost) {
        courier->lost = true;
        courier->last_heard = io_now_coarse(courier->system->io);
        if (!take_census(courier->system, &courier->address).has_left)
            courier_break(courier, "the node was declared dead");
    }
}

static void wake_every_route(covey_system *system)
{
    for (uint32_t i = 0; i < system->post.routes.used; i++) {
        struct route *route = slots_at(&system->post.routes, i);
        if (route != NULL)
            route_wake(system, route);
    }
}

static void review(covey_system *system)
{
    system->post.view_changed = false;
    wake_every_route(system);
    LIST_EACH(link, &system->post.couriers) {
        check_presence(courier_at(link));
        inlets_wake_all(courier_at(link));
        courier_mark_due(courier_at(link));
    }
}

void post_work(covey_system *system)
{
    if (system->post.view_changed)
        review(system);
    inlets_work(system);
    routes_work(system);
}

void post_flush(covey_system *system)
{
    struct list *due = &system->post.due_couriers;
    while (!list_is_empty(due))
        courier_flush(CONTAINER_OF(due->next, struct courier, due));
}

void post_name_changed(covey_system *system, covey_ref name)
{
    struct route *route = route_find(system, name);
    if (route != NULL)
        route_wake(system, route);
    inlets_wake(system, name);
}

void post_review(covey_system *system)
{
    if (system->post.routes.count != 0 || !list_is_empty(&system->post.couriers)) {
        system->post.view_changed = true;
        system_wake(system);
    }
}

static bool is_unused(const struct courier *courier)
{
    return list_is_empty(&courier->routes) && list_is_empty(&courier->calls) &&
           list_is_empty(&courier->watches);
}

static void sweep_courier(struct courier *courier, uint64_t now)
{
    const uint64_t quiet = now - courier->last_heard;
    const uint64_t lease = courier->system->lease;
    inlets_give_credit(courier);
    routes_sweep(courier);
    if (courier->record.size == 0 &&
        (quiet >= lease || courier->record.capacity > KEPT_RECORD_BYTES))
        writer_free(&courier->record);
    if (courier->lost && quiet >= lease)
        courier_break(courier, "the node has left or died");
    else if (quiet < IDLE_LINK_LEASES * lease)
        return;
    else if (courier->dialled && !courier->said_bye && is_unused(courier))
        courier_say_bye(courier);
    else if (quiet >= IDLE_LINK_LEASES * lease * 2 &&
             (courier->said_bye || presence_of(courier) != SYSTEM_PRESENT))
        courier_break(courier, "the node has fallen silent");
}

static void sweep(covey_system *system, struct alarm *alarm)
{
    (void)alarm;
    const uint64_t now = io_now_coarse(system->io);
    LIST_EACH(link, &system->post.couriers)
        sweep_courier(courier_at(link), now);
    if (!list_is_empty(&system->post.couriers))
        post_start_sweeping(system);
}

void post_start_sweeping(covey_system *system)
{
    if (!alarm_is_set(&system->post.sweep))
        system_set_alarm(system, &system->post.sweep, io_now(system->io) + system->lease / 4,
                         sweep);
}

bool post_is_settled(const covey_system *system)
{
    return system->post.routes.count == 0 && list_is_empty(&system->post.couriers) &&
           (system->cluster == NULL || transport_is_flushed(cluster_transport(system->cluster)));
}

void post_close(covey_system *system)
{
    LIST_EACH(link, &system->post.couriers) {
        struct courier *courier = courier_at(link);
        courier->ending = false;
        courier_break(courier, "the system closed");
    }
    post_flush(system);
    system->post.view_changed = false;
    wake_every_route(system);
}

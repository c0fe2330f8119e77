#include "lib/actors/timer.h"

#include "lib/actors/named.h"
#include "lib/mail/send.h"

struct timer {
    struct list link;
    struct alarm alarm;
    covey_actor *actor;
    uint64_t id;
    uint64_t due;
    uint32_t interval_ms;
    uint32_t tag;
    uint32_t size;
    uint8_t data[];
};

static void free_timer(covey_system *system, struct timer *timer)
{
    alarm_clear(&system->alarms, &timer->alarm);
    list_remove(&timer->link);
    slots_remove(&system->timers, timer->id);
    heap_free(&system->heap, timer);
}

static void tick(covey_system *system, struct alarm *alarm)
{
    struct timer *timer = CONTAINER_OF(alarm, struct timer, alarm);
    const struct letter letter = {.tag = timer->tag,
                                  .size = timer->size,
                                  .flags = LETTER_TICK | LETTER_HAS_REPLY,
                                  .sender = actor_ref(timer->actor),
                                  .reply = ref_to_instance(0, timer->id),
                                  .data = timer->data};
    if (!mailbox_push(timer->actor, &letter))
        system_set_alarm(system, alarm, io_now(system->io) + MEMORY_RETRY_DELAY, tick);
}

bool timer_redeem(covey_system *system, uint64_t id)
{
    struct timer *timer = slots_find(&system->timers, id);
    if (timer == NULL)
        return false;
    if (timer->interval_ms == 0) {
        free_timer(system, timer);
        return true;
    }
    /* The next tick keeps to the beat of the first, and skips any that were missed. */
    const uint64_t interval = timer->interval_ms * MILLISECOND;
    timer->due += ((io_now(system->io) - timer->due) / interval + 1) * interval;
    system_set_alarm(system, &timer->alarm, timer->due, tick);
    return true;
}

covey_status covey_timer_start(covey_actor *self, uint32_t delay_ms, uint32_t interval_ms,
                               const covey_payload *message, covey_id *id)
{
    covey_system *system = self->system;
    message = payload_or_empty(message);
    covey_status status = check_payload(system, message->tag, message->data, message->size);
    if (status != COVEY_OK)
        return status;
    if (actor_extras(self) == NULL)
        return system_no_memory(system);
    void *block = NULL;
    uint64_t timer_id = 0;
    status = system_new_item(system, &system->timers, "timers",
                             sizeof(struct timer) + message->size, &block, &timer_id);
    if (status != COVEY_OK)
        return status;
    struct timer *timer = block;
    *timer = (struct timer){.actor = self,
                            .id = timer_id,
                            .due = io_now(system->io) + delay_ms * MILLISECOND,
                            .interval_ms = interval_ms,
                            .tag = message->tag,
                            .size = (uint32_t)message->size};
    if (message->size != 0)
        memcpy(timer->data, message->data, message->size);
    list_append(&self->extras->timers, &timer->link);
    system_set_alarm(system, &timer->alarm, timer->due, tick);
    if (id != NULL)
        *id = timer_id;
    return COVEY_OK;
}

covey_status covey_timer_cancel(covey_actor *self, covey_id id)
{
    struct timer *timer = slots_find(&self->system->timers, id);
    if (timer == NULL || timer->actor != self)
        return fail(&self->system->error, COVEY_NOT_FOUND, "the actor has no such timer");
    free_timer(self->system, timer);
    return COVEY_OK;
}

void timers_cancel_owned(covey_actor *actor)
{
    LIST_EACH(link, &actor->extras->timers)
        free_timer(actor->system, CONTAINER_OF(link, struct timer, link));
}

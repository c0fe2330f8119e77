#include "tests/sim/world/world.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tests/sim/world/host.h"

struct errand {
    struct alarm alarm;
    struct world *world;
    void (*action)(void *context);
    void *context;
};

void world_init(struct world *world, uint64_t seed, enum verbosity verbosity)
{
    *world = (struct world){.random = {mix_u64(seed)}, .verbosity = verbosity};
    arena_init(&world->arena);
    world->agenda.heap = &world->arena.heap;
}

void world_add_hosts(struct world *world, size_t count)
{
    world->hosts = world_alloc(world, count * sizeof *world->hosts);
    world->host_count = count;
    for (size_t i = 0; i < count; i++)
        host_init(&world->hosts[i], world, i);
    network_init(world);
}

void world_free(struct world *world)
{
    for (size_t i = 0; i < world->host_count; i++)
        arena_clear(&world->hosts[i].arena);
    arena_clear(&world->arena);
}

void *world_alloc(struct world *world, size_t size)
{
    return heap_zalloc(&world->arena.heap, size);
}

void world_discard(struct world *world, void *block)
{
    heap_free(&world->arena.heap, block);
}

char *world_text(struct world *world, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return heap_copy(&world->arena.heap, text, strlen(text) + 1);
}

void world_run_for(struct world *world, uint64_t duration)
{
    uint64_t end = world->now + duration;
    for (struct alarm *alarm; (alarm = agenda_take(&world->agenda, end)) != NULL;) {
        world->now = alarm->time;
        world_absorb(world, world->now);
        alarm->ring(alarm);
    }
    world->now = max_u64(world->now, end);
}

void world_set_alarm(struct world *world, struct alarm *alarm, uint64_t delay)
{
    agenda_set(&world->agenda, alarm, world->now + delay);
}

static void run_errand(struct alarm *alarm)
{
    struct errand *errand = CONTAINER_OF(alarm, struct errand, alarm);
    errand->action(errand->context);
    world_discard(errand->world, errand);
}

void world_later(struct world *world, uint64_t delay, void (*action)(void *context), void *context)
{
    struct errand *errand = world_alloc(world, sizeof *errand);
    *errand = (struct errand){{.ring = run_errand}, world, action, context};
    world_set_alarm(world, &errand->alarm, delay);
}

uint64_t world_between(struct world *world, uint64_t low, uint64_t high)
{
    return low + random_below(&world->random, high - low + 1);
}

size_t world_pick(struct world *world, size_t count)
{
    return (size_t)random_below(&world->random, count);
}

bool world_chance(struct world *world, unsigned percent)
{
    return percent > 0 && random_below(&world->random, 100) < percent;
}

void world_absorb(struct world *world, uint64_t value)
{
    world->digest = mix_u64(world->digest + value);
}

void world_note(const struct world *world, enum verbosity level, const struct host *host,
                const char *format, ...)
{
    if (level > world->verbosity)
        return;
    printf("%11.6f  %-5s", (double)world->now / SECOND, host != NULL ? host->name : "");
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void world_fail(struct world *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(world->failure, sizeof world->failure, format, arguments);
    va_end(arguments);
    world_note(world, TIMELINE, NULL, "FAILED: %s", world->failure);
    longjmp(world->on_failure, 1);
}

#include "tests/process/timeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static struct timeline timeline;
static long bytes_read[SITE_NODES];

static struct reign *reign_of(struct device *device, uint64_t token)
{
    for (size_t i = timeline.count; i-- > 0;)
        if (timeline.reigns[i].device == device && timeline.reigns[i].token == token)
            return &timeline.reigns[i];
    cr_assert(timeline.count < REIGNS_MAX);
    timeline.reigns[timeline.count] =
        (struct reign){.device = device, .token = token, .first_ns = UINT64_MAX};
    return &timeline.reigns[timeline.count++];
}

static void take_line(struct device *device, const char *line)
{
    json_t *tick = json_loads(line, 0, NULL);
    const uint64_t token = strtoull(text_at(tick, "token"), NULL, 10);
    const uint64_t at_ns = (uint64_t)integer_at(tick, "monotonic_ns");
    if (token == 0 || at_ns == 0)
        cr_assert_fail("%s wrote %s", device->address, line);
    struct reign *reign = reign_of(device, token);
    if (at_ns < reign->first_ns)
        reign->first_ns = at_ns;
    if (at_ns > reign->last_ns) {
        reign->last_ns = at_ns;
        reign->pid = (pid_t)integer_at(tick, "pid");
        reign->parent = (pid_t)integer_at(tick, "parent");
    }
    json_decref(tick);
}

static int by_beginning(const void *a, const void *b)
{
    const struct reign *first = a;
    const struct reign *second = b;
    return (first->first_ns > second->first_ns) - (first->first_ns < second->first_ns);
}

const struct timeline *timeline_read(void)
{
    for (int i = 0; i < SITE_NODES; i++) {
        FILE *file = fopen(devices[i].out, "re");
        if (!file)
            continue;
        fseek(file, bytes_read[i], SEEK_SET);
        for (char line[512]; fgets(line, sizeof line, file) && strchr(line, '\n');) {
            bytes_read[i] += (long)strlen(line);
            take_line(&devices[i], line);
        }
        fclose(file);
    }
    qsort(timeline.reigns, timeline.count, sizeof *timeline.reigns, by_beginning);
    return &timeline;
}

struct reign timeline_await_reign(size_t count)
{
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    UNTIL(timeline_read()->count > count && timeline.reigns[timeline.count - 1].last_ns > now_ns);
    return timeline.reigns[timeline.count - 1];
}

uint64_t timeline_check(void)
{
    cr_assert(timeline_read()->count > 0, "nothing ran");
    uint64_t longest_gap_ns = 0;
    for (size_t i = 1; i < timeline.count; i++) {
        const struct reign *before = &timeline.reigns[i - 1];
        const struct reign *after = &timeline.reigns[i];
        cr_assert(before->last_ns < after->first_ns, "%s ran %" PRIu64 " us into the time of %s",
                  before->device->address, (before->last_ns - after->first_ns) / 1000,
                  after->device->address);
        cr_assert(before->token < after->token, "token %" PRIu64 " followed %" PRIu64, after->token,
                  before->token);
        if (after->first_ns - before->last_ns > longest_gap_ns)
            longest_gap_ns = after->first_ns - before->last_ns;
    }
    return longest_gap_ns / NS_PER_MS;
}

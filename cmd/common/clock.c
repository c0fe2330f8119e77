#include "cmd/common/clock.h"

#include <stdio.h>

uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t clock_ms(void)
{
    return clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;
}

void clock_sleep_ms(uint32_t ms)
{
    const struct timespec duration = clock_timespec(ms * NS_PER_MS);
    nanosleep(&duration, NULL);
}

struct timespec clock_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)};
}

struct timestamp clock_timestamp(void)
{
    const uint64_t ns = clock_ns(CLOCK_REALTIME);
    const time_t seconds = (time_t)(ns / NS_PER_S);
    struct tm utc;
    struct timestamp stamp;
    const size_t used = strftime(stamp.text, sizeof stamp.text, "%FT%T", gmtime_r(&seconds, &utc));
    snprintf(stamp.text + used, sizeof stamp.text - used, ".%03uZ",
             (unsigned)(ns % NS_PER_S / NS_PER_MS));
    return stamp;
}

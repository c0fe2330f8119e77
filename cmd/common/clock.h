#ifndef CMD_COMMON_CLOCK_H
#define CMD_COMMON_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

uint64_t clock_ns(clockid_t clock);

/* CLOCK_MONOTONIC. */
uint64_t clock_ms(void);

void clock_sleep_ms(uint32_t ms);

struct timespec clock_timespec(uint64_t ns);

/* The wall time in UTC, such as "2030-01-31T23:59:59.123Z". */
struct timestamp {
    char text[40];
};

struct timestamp clock_timestamp(void);

#endif

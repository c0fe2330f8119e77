/* A network namespace for each device, joined by a bridge in one more. They have no names, so they
 * vanish with the test, and no route leads out of them. */
#ifndef TESTS_PROCESS_NETWORK_H
#define TESTS_PROCESS_NETWORK_H

#include "tests/process/site.h"

/* Before the devices start. Skips the test where namespaces cannot be made. */
void network_build(int count);

/* Has `device` drop the incoming packets that match an nftables expression. */
void network_drop(const struct device *device, const char *match);

/* In both directions, between a pair or between one device and all others. */
void network_cut(const struct device *a, const struct device *b);
void network_isolate(const struct device *device);

void network_heal(void);

#endif

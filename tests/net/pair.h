/* The fixture of the transport's tests: two stations, and a relay in front of the second. */
#ifndef TESTS_NET_PAIR_H
#define TESTS_NET_PAIR_H

#include "tests/net/keys.h"
#include "tests/net/relay.h"
#include "tests/net/station.h"

static struct rig rig;
static struct station a;
static struct station b;
static struct relay to_b;

static inline void pair_open(void)
{
    rig_open(&rig, NULL, 0);
    station_start(&a, &rig, KEY_A);
    station_start(&b, &rig, KEY_A);
    relay_open(&to_b, &rig, &b.address);
}

/* The relay is an alias of the second station, until that advertises it. */
static inline void pair_advertise_relay(void)
{
    station_stop(&b);
    b.advertised_port = to_b.address.port;
    station_start(&b, &rig, KEY_A);
}

static inline void pair_close(void)
{
    relay_close(&to_b);
    station_stop(&a);
    station_stop(&b);
    rig_close(&rig);
}

/* Sends a packet every few milliseconds until `condition` holds. */
#define SEND_UNTIL(to, size, condition)                                                            \
    RIG_UNTIL(&rig, (station_send_packet(&a, to, size), rig_run_for(&rig, 20), condition))

#endif

/* The class behind fixture.h's `probe_props`. */
#ifndef TESTS_CLUSTER_PROBE_H
#define TESTS_CLUSTER_PROBE_H

#include <covey.h>

extern const covey_class probe_class;

#endif

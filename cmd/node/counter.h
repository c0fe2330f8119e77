/* An actor that counts its messages, and keeps the count in its checkpoint. It gives out a count
 * only once that is saved, so no successor goes back on one. */
#ifndef CMD_NODE_COUNTER_H
#define CMD_NODE_COUNTER_H

#include <covey.h>

covey_class counter_class(void);

#endif

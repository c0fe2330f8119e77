/* Virtual TCP: ordered and windowed, with a kernel's back-off when the path is closed. */
#ifndef SIM_WORLD_STREAM_H
#define SIM_WORLD_STREAM_H

#include "tests/sim/world/host.h"

/* Calls back each stream that is ready, once. */
void streams_poll(struct io *io);
bool streams_have_news(struct io *io);

void streams_close_all(struct io *io);

/* The process has died. */
void streams_abandon(struct io *io, enum death death);

/* Breaks every connection of the host, as a middlebox might. Bytes on their way are lost. */
void streams_reset(struct host *host);

#endif

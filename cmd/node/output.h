/* Lines for standard output or error. A thread writes them, so that a reader who stalls, or a slow
 * disk, cannot hold the loop and cost the node its lease. */
#ifndef CMD_NODE_OUTPUT_H
#define CMD_NODE_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

struct output;

struct output *output_open(int fd);

/* Queues a line, newline included. Returns false if it was dropped because 128 KiB already wait. */
bool output_line(struct output *output, const char *line, size_t size);

/* Waits up to a second for what is queued. `output` may be NULL. */
void output_close(struct output *output);

#endif

/* The commands that send one request to a running node and print its answer. */
#ifndef CMD_VERBS_VERBS_H
#define CMD_VERBS_VERBS_H

#include <stdbool.h>

/* Writes a line of `covey --help` for each verb. */
void verbs_list(void);

/* Runs the verb named by argv[0]. Returns false if there is none. */
bool verbs_run(int argc, char **argv, int *exit_status);

#endif

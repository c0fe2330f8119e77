/* `covey run`: a node that keeps a command running on exactly one member. */
#ifndef CMD_RUN_RUN_H
#define CMD_RUN_RUN_H

int run_main(int argc, char **argv);

#endif

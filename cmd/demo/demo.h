/* `covey demo`: a cluster of real processes on this machine, shown and checked step by step. */
#ifndef CMD_DEMO_DEMO_H
#define CMD_DEMO_DEMO_H

int demo_main(int argc, char **argv);

#endif

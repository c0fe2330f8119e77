/* `covey top`: a live view of a node and its cluster. */
#ifndef CMD_TOP_TOP_H
#define CMD_TOP_TOP_H

int top_main(int argc, char **argv);

#endif

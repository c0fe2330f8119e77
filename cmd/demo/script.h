#ifndef CMD_DEMO_SCRIPT_H
#define CMD_DEMO_SCRIPT_H

/* Plays the demo, using the current directory. Exits with a failure if a check does not hold. */
void script_play(void);

#endif

/* Cheap stand-ins for libsodium's AEADs and X25519, put in place by the linker's --wrap. They hide
 * nothing, but a wrong key, nonce or byte still fails to open. */
#ifndef SIM_STAND_INS_H
#define SIM_STAND_INS_H

#include <stdbool.h>

/* With `false`, the calls reach libsodium. Change it only between runs. */
void stand_ins_enable(bool enabled);

#endif

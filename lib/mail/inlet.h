/* An inlet is the receiving end of a channel: one other node's mail for one actor here.
 *
 * The sender gets credit for a letter only once it has been handled, which bounds what an inlet can
 * put in a mailbox. Mail for an actor that is not here goes back to the sender, in order; so only
 * a sender ever routes its own mail, and newer mail cannot overtake it. */
#ifndef LIB_MAIL_INLET_H
#define LIB_MAIL_INLET_H

#include "lib/mail/courier.h"

/* The first two return false if the frame breaks the protocol. */
bool inlet_open(struct courier *courier, const struct frame *frame);
bool inlet_receive(struct courier *courier, struct frame *frame);
void inlet_close(struct courier *courier, const struct frame *frame);

/* For a letter marked LETTER_REMOTE that leaves a mailbox. */
void inlet_note_handled(covey_system *system, uint32_t note, uint32_t size);

enum disposal {
    DISPOSED,
    DISPOSE_ONWARD, /* this node must pass it on */
    DISPOSE_DEAD
};

/* The same for one that was not handled. Returns it to its sender if the name is moving. */
enum disposal inlet_dispose(covey_system *system, const struct letter *letter, bool moving);

void inlets_give_credit(struct courier *courier);
void inlets_lose_courier(struct courier *courier);

/* Has inlets that hold mail look for their actor again, on the next inlets_work(). */
void inlets_wake(covey_system *system, covey_ref target);
void inlets_wake_all(struct courier *courier);
void inlets_work(covey_system *system);

#endif

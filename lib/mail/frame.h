/* The frames that fill the records of a mail link. docs/wire-mail.md specifies them. */
#ifndef LIB_MAIL_FRAME_H
#define LIB_MAIL_FRAME_H

#include "lib/mail/letters.h"

/* The numbers cross the wire and never change. */
enum frame_kind {
    FRAME_HELLO = 1,
    FRAME_WELCOME = 2,
    FRAME_BYE = 3,
    FRAME_OPEN = 4,
    FRAME_MAIL = 5,
    FRAME_CREDIT = 6,
    FRAME_REFUSE = 7,
    FRAME_RETURN = 8,
    FRAME_CLOSE = 9,
    FRAME_CLOSED = 10,
    FRAME_REPLY = 11,
    FRAME_FAILURE = 12,
    FRAME_WATCH = 13,
    FRAME_WATCHING = 14,
    FRAME_UNWATCH = 15,
    FRAME_TERMINATED = 16,
    FRAME_STOP = 17
};

enum {
    FRAME_HEADER_SIZE = 12,
    FRAME_KIND_MASK = 0x3f,
    FRAME_HAS_SENDER = 0x40,
    FRAME_HAS_REPLY = 0x80,
    FRAME_REF_SIZE = COVEY_REF_PACKED_SIZE,
    FRAME_OPEN_SIZE = FRAME_REF_SIZE + 8, /* the target and a token */
    FRAME_OVERHEAD_MAX = FRAME_HEADER_SIZE + 2 * FRAME_REF_SIZE,

    /* A channel may have this much unacknowledged until its first credit. */
    FIRST_WINDOW = 16 * 1024,
    LETTER_COST = 32, /* against the window, besides the data */
    CLOSE_ABANDONS = 1
};

/* Every frame is laid out as a letter, whose tag holds the frame's one number. */
struct frame {
    enum frame_kind kind;
    uint32_t channel;
    struct letter letter;
};

static inline uint32_t letter_cost(uint32_t size)
{
    return size + LETTER_COST;
}

/* Writes all but the data, into at most FRAME_OVERHEAD_MAX bytes, and returns where that goes.
 * A sender is written only when it differs from *sender, the last one written. */
static inline uint8_t *frame_write_head(uint8_t *at, enum frame_kind kind, uint32_t channel,
                                        const struct letter *letter, covey_ref *sender)
{
    uint32_t lead = kind | channel << 8;
    uint8_t *end = at + FRAME_HEADER_SIZE;
    if ((kind == FRAME_MAIL || kind == FRAME_RETURN) && !ref_equal(letter->sender, *sender)) {
        lead |= FRAME_HAS_SENDER;
        *sender = letter->sender;
        store_ref(end, letter->sender);
        end += FRAME_REF_SIZE;
    }
    if (letter->flags & LETTER_HAS_REPLY) {
        lead |= FRAME_HAS_REPLY;
        store_ref(end, letter->reply);
        end += FRAME_REF_SIZE;
    }
    store_u32(at, lead);
    store_u32(at + 4, letter->tag);
    store_u32(at + 8, letter->size);
    return end;
}

/* Takes one frame off the front of `record`; false if it is cut short. The sender in `frame` is
 * left as it was unless the frame has one. */
static inline bool frame_read(struct bytes *record, struct frame *frame)
{
    if (record->size < FRAME_HEADER_SIZE)
        return false;
    const uint8_t *at = record->data;
    const uint32_t lead = load_u32(at);
    const uint32_t size = load_u32(at + 8);
    const size_t head = (size_t)FRAME_HEADER_SIZE + (lead & FRAME_HAS_SENDER ? FRAME_REF_SIZE : 0) +
                        (lead & FRAME_HAS_REPLY ? FRAME_REF_SIZE : 0);
    if (record->size < head || record->size - head < size)
        return false;
    struct letter *letter = &frame->letter;
    frame->kind = (enum frame_kind)(lead & FRAME_KIND_MASK);
    frame->channel = lead >> 8;
    letter->tag = load_u32(at + 4);
    letter->size = size;
    letter->flags = lead & FRAME_HAS_REPLY ? LETTER_HAS_REPLY : 0;
    if (lead & FRAME_HAS_SENDER)
        letter->sender = load_ref(at + FRAME_HEADER_SIZE);
    letter->reply = lead & FRAME_HAS_REPLY ? load_ref(at + head - FRAME_REF_SIZE) : NOBODY;
    letter->data = at + head;
    record->data += head + size;
    record->size -= head + size;
    return true;
}

#endif

#include "gossip/frames/greeting.h"

enum {
    HAS_REQUEST = 1,
    HAS_OFFER = 2
};

static void write_postmark(struct writer *writer, struct postmark postmark)
{
    write_u64(writer, postmark.channel);
    write_varint(writer, postmark.serial);
}

static struct postmark read_postmark(struct reader *reader)
{
    const uint64_t channel = read_u64(reader);
    return (struct postmark){channel, (uint32_t)read_bounded(reader, UINT32_MAX)};
}

void write_greeting(struct writer *writer, const struct greeting *greeting)
{
    const bool requests = greeting->request.channel != 0;
    const bool offers = greeting->answered.channel != 0;
    write_u8(writer, (uint8_t)((requests ? HAS_REQUEST : 0) | (offers ? HAS_OFFER : 0)));
    write_address(writer, &greeting->sender);
    if (requests)
        write_postmark(writer, greeting->request);
    if (offers) {
        write_postmark(writer, greeting->answered);
        write_u64(writer, greeting->cookie);
        write_address(writer, &greeting->recipient);
    }
}

bool read_greeting(struct bytes body, struct greeting *greeting)
{
    struct reader reader = reader_of(body);
    const uint8_t parts = read_u8(&reader);
    *greeting = (struct greeting){.sender = read_address(&reader)};
    if ((parts & HAS_REQUEST) != 0)
        greeting->request = read_postmark(&reader);
    if ((parts & HAS_OFFER) != 0) {
        greeting->answered = read_postmark(&reader);
        greeting->cookie = read_u64(&reader);
        greeting->recipient = read_address(&reader);
        if (greeting->cookie == 0)
            return false;
    }
    return !reader.failed;
}

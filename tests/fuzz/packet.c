/* The protocol's packets. */
#include "lib/names/directory.h"
#include "tests/fuzz/conversation.h"

struct arrival {
    struct directory *directory;
    uint64_t now;
    const struct address *from;
    bool was_sound;
};

WRAP(directory_receive);

static void decode(void *context, struct bytes packet)
{
    struct arrival *arrival = context;
    arrival->was_sound =
        real_directory_receive(arrival->directory, arrival->now, arrival->from, packet);
}

bool wrapped_directory_receive(struct directory *directory, uint64_t now,
                               const struct address *from, struct bytes packet)
{
    struct arrival arrival = {directory, now, from, false};
    conversation_intercept(packet, decode, &arrival);
    return arrival.was_sound;
}

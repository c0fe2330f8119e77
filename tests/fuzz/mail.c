/* The frames on mail links. */
#include "lib/mail/courier.h"
#include "tests/fuzz/conversation.h"

struct arrival {
    struct courier *courier;
    bool was_sound;
};

WRAP(courier_receive);

static void decode(void *context, struct bytes record)
{
    struct arrival *arrival = context;
    arrival->was_sound = arrival->was_sound && real_courier_receive(arrival->courier, record);
}

bool wrapped_courier_receive(struct courier *courier, struct bytes record)
{
    struct arrival arrival = {courier, true};
    conversation_intercept(record, decode, &arrival);
    return arrival.was_sound;
}

/* An actor class of your own, for `covey node`:
 *
 *     cc -shared -fPIC $(pkg-config --cflags covey) plugin.c -o plugin.so
 *     covey node --load plugin.so ...
 *     covey spawn door greeter
 *     covey ask door Ada
 *
 * The node provides the functions of covey.h, so the plugin links with nothing. */
#include <covey.h>
#include <stdio.h>

struct greeter {
    unsigned visitors;
};

static covey_status greet(covey_actor *self, const covey_message *message)
{
    struct greeter *greeter = covey_state(self);
    greeter->visitors++;
    if (!message->wants_reply)
        return COVEY_OK;
    char reply[128];
    const int size = snprintf(reply, sizeof reply, "Hello, %.*s. You are visitor %u.",
                              message->size < 64 ? (int)message->size : 64,
                              (const char *)message->data, greeter->visitors);
    return covey_reply(self, 0, reply, (size_t)size);
}

/* Called once, before the node joins. An error keeps the node from starting. */
covey_status covey_plugin_init(covey_system *system);

covey_status covey_plugin_init(covey_system *system)
{
    return covey_register(
        system,
        &(covey_class){.name = "greeter", .state_size = sizeof(struct greeter), .receive = greet});
}

/* A program with its own poll() loop drives Covey from one descriptor and a timeout.
 * Its actor counts the bytes on standard input:  own_loop < FILE */
#include <covey.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* An empty message marks the end. */
static covey_status count(covey_actor *self, const covey_message *message)
{
    size_t *total = covey_state(self);
    *total += message->size;
    if (message->size > 0)
        return COVEY_OK;
    printf("%zu bytes\n", *total);
    return covey_shutdown(covey_system_of(self), NULL, NULL);
}

static covey_status run(covey_system *node, covey_ref counter)
{
    struct pollfd watched[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                               {.fd = covey_poll_fd(node), .events = POLLIN}};
    while (covey_poll(node)) {
        if (poll(watched, 2, covey_poll_timeout_ms(node)) <= 0 || watched[0].revents == 0)
            continue;

        char input[4096];
        ssize_t size = read(STDIN_FILENO, input, sizeof input);
        if (size <= 0)
            watched[0].fd = -1;
        covey_status status = covey_tell(node, counter, 0, input, size > 0 ? (size_t)size : 0);
        if (status != COVEY_OK)
            return status;
    }
    return COVEY_OK;
}

int main(void)
{
    covey_system *node;
    char error[COVEY_ERROR_TEXT_SIZE];
    if (covey_create(NULL, &node, error) != COVEY_OK) {
        fprintf(stderr, "%s\n", error);
        return 1;
    }

    covey_class counter = {.name = "counter", .state_size = sizeof(size_t), .receive = count};
    covey_ref ref;
    bool failed =
        covey_register(node, &counter) != COVEY_OK ||
        covey_spawn_local(node, &(covey_props){.class_name = "counter"}, &ref) != COVEY_OK ||
        run(node, ref) != COVEY_OK;
    if (failed)
        fprintf(stderr, "%s\n", covey_last_error(node));
    covey_destroy(node);
    return failed;
}

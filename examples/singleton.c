#include <covey.h>
#include <inttypes.h>
#include <stdio.h>

static covey_status start_ticking(covey_actor *self, const covey_start *start)
{
    (void)start;
    return covey_timer_start(self, 0, 1000, NULL, NULL);
}

static covey_status tick(covey_actor *self, const covey_message *message)
{
    (void)message;
    fprintf(stderr, "%s runs here, with token %" PRIu64 "\n", covey_name(self), covey_token(self));
    return COVEY_OK;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: singleton KEY_FILE STATE_DIR HOST:PORT SEED,SEED,...\n", stderr);
        return 2;
    }
    covey_cluster_options cluster = {
        .key_file = argv[1], .state_dir = argv[2], .bind = argv[3], .seeds = argv[4]};
    covey_system *node;
    char error[COVEY_ERROR_TEXT_SIZE];
    if (covey_create(&(covey_options){.cluster = &cluster}, &node, error) != COVEY_OK) {
        fprintf(stderr, "%s\n", error);
        return 1;
    }

    /* Every device makes the same calls. One runs the actor; if it fails, another takes over. */
    covey_class clock = {.name = "clock", .pre_start = start_ticking, .receive = tick};
    covey_props props = {.class_name = "clock"};
    bool failed = covey_register(node, &clock) != COVEY_OK ||
                  covey_spawn_singleton(node, "site-clock", &props, NULL, NULL) != COVEY_OK ||
                  covey_run(node) != COVEY_OK;
    if (failed)
        fprintf(stderr, "%s\n", covey_last_error(node));
    covey_destroy(node);
    return failed;
}

/* A link's handshake and records. A bare stream dials a node, and then follows the input: the body
 * of its hello, and a series of steps, each a byte that picks one and a blob. */
#include "gossip/frames/handshake.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/scene.h"

enum {
    BLOB_MAX = 6000,
    HELLO_BODY_SIZE = HELLO_SIZE - SEAL_OVERHEAD
};

/* Lower numbers send the blob as a record of that kind. */
enum step {
    STEP_UNKNOWN_KIND = RECORD_GOODBYE + 1,
    STEP_PROVE,
    STEP_RAW,
    STEP_WAIT,
    STEPS
};

struct caller {
    struct world *world;
    struct io_stream *stream;
    struct keyring keyring;
    struct ephemeral ephemeral;
    struct link_keys keys;
};

static struct caller new_caller(struct world *world)
{
    struct caller caller = {.world = world, .ephemeral.secret = {9, 9}};
    unsigned line = 0;
    keyring_parse(&caller.keyring, bytes_of_text(FUZZ_KEY), bytes_of_text("covey"), &line);
    return caller;
}

static void say(struct caller *caller, struct bytes data)
{
    if (data.size > 0)
        io_stream_write(caller->stream, data);
    world_run_for(caller->world, 5 * MILLISECOND);
}

static void say_record(struct caller *caller, uint32_t kind, struct bytes body)
{
    uint8_t record[BLOB_MAX + 64];
    record_seal(&caller->keys.sending, record, kind, body);
    say(caller, (struct bytes){record, record_size(&caller->keys.sending, body.size)});
}

static bool shake_hands(struct caller *caller, struct bytes body)
{
    const struct ring_key *key = &caller->keyring.keys[0];
    uint8_t padded[HELLO_BODY_SIZE] = {0};
    bytes_copy(padded, body);
    struct hello hello;
    seal_frame(hello.frame, key, SEALED_DIAL, caller->ephemeral.nonce,
               (struct bytes){padded, sizeof padded});
    say(caller, (struct bytes){hello.frame, HELLO_SIZE});
    struct hello answer;
    if (io_stream_read(caller->stream, answer.frame, HELLO_SIZE) != HELLO_SIZE)
        return false;
    struct opened_hello own;
    struct opened_hello peer;
    fuzz_require(hello_open(&hello, SEALED_DIAL, &caller->keyring, &own) == FRAME_ACCEPTED &&
                     hello_open(&answer, SEALED_ANSWER, &caller->keyring, &peer) == FRAME_ACCEPTED,
                 "only a good hello is answered, and with a good one");
    const struct exchange exchange = {&hello, &answer, &caller->ephemeral,
                                      &peer,  key,     own.peer.ciphers};
    return link_keys_agree(&caller->keys, &exchange);
}

static void take_step(struct caller *caller, struct reader *input)
{
    const uint8_t step = read_u8(input);
    const struct bytes blob = read_blob(input, BLOB_MAX);
    if (step % STEPS == STEP_PROVE) {
        const struct proofs proofs = proofs_make(&caller->keys, &caller->keyring);
        say_record(caller, RECORD_PROOFS, (struct bytes){proofs.proof[0], PROOF_SIZE});
    } else if (step % STEPS == STEP_RAW) {
        say(caller, blob);
    } else if (step % STEPS == STEP_WAIT) {
        world_run_for(caller->world, (uint64_t)(step / STEPS) * 100 * MILLISECOND);
    } else {
        say_record(caller, step % STEPS, blob);
    }
}

static uint64_t do_nothing(void *context)
{
    (void)context;
    return NEVER;
}

static void dial(struct scene *scene, void *context)
{
    struct reader *input = context;
    struct host *host = &scene->world.hosts[1];
    struct caller caller = new_caller(&scene->world);
    struct io *io = NULL;
    fuzz_require(scene_start(scene, 0), "a node starts");
    io_open(&(struct io_options){&host->arena.heap, host_loop(host), .turn = do_nothing}, &io);
    io_connect(io, &scene->world.hosts[0].address, &caller.stream);
    world_run_for(caller.world, 5 * MILLISECOND);
    if (shake_hands(&caller, read_raw(input, HELLO_BODY_SIZE))) {
        for (int steps = 0; steps < 32 && input->left > 0; steps++)
            take_step(&caller, input);
    }
    host_kill(host, KILLED);
    world_run_for(caller.world, 5 * MILLISECOND);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader input = reader_of((struct bytes){data, size});
    scene_play(dial, &input);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const uint8_t steps[] = {STEP_PROVE,  RECORD_RECEIPT,        RECORD_DATA,   STEP_PROVE,
                                    RECORD_DATA, STEP_WAIT + 5 * STEPS, RECORD_GOODBYE};
    static const uint8_t zeros[BLOB_MAX] = {0};
    const struct heap heap = heap_system();
    const struct caller caller = new_caller(NULL);
    for (unsigned purpose = LINK_FOR_MAIL; purpose <= LINK_FOR_PROBE; purpose++) {
        const struct introduction self = {{.ip = {10, 0, 0, 2}, .port = 7000},
                                          1 << 16,
                                          1U << purpose,
                                          (enum link_purpose)purpose};
        struct hello hello;
        hello_seal(&hello, SEALED_DIAL, &caller.keyring.keys[0], &self, &caller.ephemeral);
        struct writer seed = {.heap = &heap};
        unsigned key = 0;
        open_frame(write_space(&seed, HELLO_BODY_SIZE), (struct bytes){hello.frame, HELLO_SIZE},
                   &caller.keyring, &key);
        for (size_t i = 0; i < sizeof steps; i++) {
            write_u8(&seed, steps[i]);
            write_blob(&seed, (struct bytes){zeros, i == 4 ? sizeof zeros : 12});
        }
        fuzz_add_seed(seed.data, seed.size);
        writer_free(&seed);
    }
}

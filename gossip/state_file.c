#include "gossip/state_file.h"

#include <sodium.h>
#include <string.h>

#include "crdt/clock.h"

enum {
    VERSION = 1,
    CHECKSUM_SIZE = crypto_generichash_BYTES_MIN
};

static const uint8_t magic[] = {'C', 'O', 'V', 'E', 'Y'};

void write_state_file(struct writer *writer, const struct state_file *state)
{
    write_raw(writer, magic, sizeof magic);
    write_u8(writer, VERSION);
    write_u64(writer, state->ceiling);
    write_seat_table(writer, &state->table);
    const size_t size = writer->size;
    uint8_t *checksum = write_space(writer, CHECKSUM_SIZE);
    if (checksum != NULL)
        crypto_generichash(checksum, CHECKSUM_SIZE, writer->data, size, NULL, 0);
}

enum state_file_verdict parse_state_file(struct bytes contents, struct state_file *state)
{
    if (contents.size <= sizeof magic + CHECKSUM_SIZE ||
        memcmp(contents.data, magic, sizeof magic) != 0)
        return STATE_FILE_DAMAGED;
    const size_t size = contents.size - CHECKSUM_SIZE;
    uint8_t checksum[CHECKSUM_SIZE];
    crypto_generichash(checksum, sizeof checksum, contents.data, size, NULL, 0);
    if (memcmp(checksum, contents.data + size, sizeof checksum) != 0)
        return STATE_FILE_DAMAGED;

    struct reader reader = {contents.data + sizeof magic, size - sizeof magic, false};
    if (read_u8(&reader) != VERSION)
        return STATE_FILE_TOO_NEW;
    state->ceiling = read_u64(&reader);
    read_seat_table(&reader, &state->table);
    return reader.failed || state->ceiling > STAMP_MAX ? STATE_FILE_DAMAGED : STATE_FILE_SOUND;
}

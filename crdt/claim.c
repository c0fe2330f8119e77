#include "crdt/claim.h"

#include "crdt/clock.h"

enum {
    FIXED_WIRE_SIZE = 48
};

size_t claim_wire_size(const struct claim *claim)
{
    return (size_t)FIXED_WIRE_SIZE + claim->name_size + claim->recipe_size + claim->checkpoint_size;
}

void write_claim_record(struct writer *writer, const struct claim_record *record)
{
    const struct claim_fields *fields = &record->fields;
    write_u8(writer, fields->state);
    write_varint(writer, fields->seq);
    write_u64(writer, fields->stamp);
    write_varint(writer, fields->after);
    write_blob(writer, record->name);
    write_u8(writer, record->ticks_left);
    if (state_is_decided(fields->state))
        write_u64(writer, fields->lineage);
    if (!state_has_actor(fields->state))
        return;
    write_u8(writer, fields->traits);
    write_u8(writer, fields->releases);
    write_blob(writer, record->recipe);
    write_blob(writer, record->checkpoint);
}

struct claim_record read_claim_record(struct reader *reader)
{
    struct claim_record record = {0};
    struct claim_fields *fields = &record.fields;
    fields->state = (uint8_t)read_bounded(reader, CLAIM_WITHDRAWN);
    fields->seq = read_varint(reader);
    fields->stamp = read_u64(reader);
    fields->after = read_bounded(reader, STAMP_MAX);
    record.name = read_blob(reader, NAME_SIZE_MAX);
    record.ticks_left = (uint8_t)read_bounded(reader, RETENTION_TICKS);
    if (state_is_decided(fields->state))
        fields->lineage = read_u64(reader);
    if (state_has_actor(fields->state)) {
        fields->traits = read_u8(reader);
        fields->releases = read_u8(reader);
        record.recipe = read_blob(reader, RECIPE_SIZE_MAX);
        record.checkpoint = read_blob(reader, CHECKPOINT_SIZE_MAX);
    }
    if (fields->seq == 0 || fields->stamp == 0 || fields->stamp > STAMP_MAX ||
        !name_is_valid(record.name))
        reader_fail(reader);
    return record;
}

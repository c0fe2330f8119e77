#include "lib/actors/actor.h"

enum {
    STATE_SIZE_MAX = 1 << 30
};

struct registered_class {
    struct table_entry entry;
    covey_class class;
    size_t name_size;
    char name[];
};

/* Only the host chooses the names in this table, so a hash without a key will do. */
static uint64_t class_key(struct bytes name)
{
    uint64_t key = 0;
    for (size_t i = 0; i < name.size; i++)
        key = key * 31 + name.data[i];
    return key;
}

const covey_class *class_find(const covey_system *system, struct bytes name)
{
    struct table_entry *entry = table_find(&system->classes, class_key(name));
    for (; entry != NULL; entry = table_find_next(entry)) {
        const struct registered_class *found = CONTAINER_OF(entry, struct registered_class, entry);
        if (found->name_size == name.size && memcmp(found->name, name.data, name.size) == 0)
            return &found->class;
    }
    return NULL;
}

covey_status check_name(covey_system *system, const char *what, const char *text,
                        struct bytes *name)
{
    *name =
        (struct bytes){(const uint8_t *)text, text == NULL ? 0 : strnlen(text, COVEY_NAME_MAX + 1)};
    if (name_is_valid(*name))
        return COVEY_OK;
    return fail(
        &system->error, COVEY_INVALID_NAME,
        "%s must be 1 to %d bytes: a letter or digit, then letters, digits, '-', '_' or '.'", what,
        COVEY_NAME_MAX);
}

covey_status covey_register(covey_system *system, const covey_class *actor_class)
{
    if (actor_class == NULL || actor_class->receive == NULL)
        return fail(&system->error, COVEY_INVALID_ARGUMENT, "a class needs a receive function");
    struct bytes name;
    covey_status status = check_name(system, "the name of a class", actor_class->name, &name);
    if (status == COVEY_OK)
        status = check_supervisor(system, &actor_class->supervisor);
    if (status != COVEY_OK)
        return status;
    if (actor_class->state_size > STATE_SIZE_MAX)
        return fail(&system->error, COVEY_INVALID_ARGUMENT, "state_size may be at most %d",
                    STATE_SIZE_MAX);
    if (class_find(system, name) != NULL)
        return fail(&system->error, COVEY_ALREADY_EXISTS, "the class '%s' is already registered",
                    actor_class->name);
    struct registered_class *entry = heap_alloc(&system->heap, sizeof *entry + name.size + 1);
    if (entry == NULL)
        return system_no_memory(system);
    entry->class = *actor_class;
    entry->class.name = memcpy(entry->name, actor_class->name, name.size + 1);
    entry->name_size = name.size;
    table_insert(&system->classes, &entry->entry, class_key(name));
    return COVEY_OK;
}

covey_status check_supervisor(covey_system *system, const covey_supervisor *supervisor)
{
    if ((unsigned)supervisor->directive <= COVEY_ESCALATE)
        return COVEY_OK;
    return fail(&system->error, COVEY_INVALID_ARGUMENT, "%u is not a supervisor's directive",
                (unsigned)supervisor->directive);
}

void classes_free(covey_system *system)
{
    if (system->classes.count == 0)
        return;
    uint64_t cursor = 0;
    do {
        struct table_entry *entry = table_scan(&system->classes, &cursor);
        while (entry != NULL) {
            struct table_entry *next = entry->next;
            heap_free(&system->heap, CONTAINER_OF(entry, struct registered_class, entry));
            entry = next;
        }
    } while (cursor != 0);
}

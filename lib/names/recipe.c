#include "lib/names/names.h"

_Static_assert((size_t)COVEY_ARGS_MAX + COVEY_NAME_MAX + COVEY_ROLE_MAX + 64 <= RECIPE_SIZE_MAX,
               "a claim must hold the largest recipe");
_Static_assert((size_t)COVEY_CHECKPOINT_MAX <= CHECKPOINT_SIZE_MAX,
               "a claim must hold the largest checkpoint");

void write_recipe(struct writer *writer, const struct recipe *recipe)
{
    write_blob(writer, recipe->class_name);
    write_blob(writer, recipe->role);
    write_varint(writer, recipe->args_tag);
    write_blob(writer, recipe->args);
    write_varint(writer, recipe->reentrancy);
    write_varint(writer, recipe->max_requests);
    write_varint(writer, recipe->passivation.idle_ms);
    write_varint(writer, recipe->passivation.after_messages);
}

uint8_t recipe_traits(const struct recipe *recipe)
{
    if (recipe->singleton)
        return CLAIM_SINGLETON | CLAIM_RELOCATABLE;
    return recipe->relocatable ? CLAIM_RELOCATABLE : 0;
}

struct recipe recipe_parse(struct bytes encoded, uint8_t traits)
{
    struct reader reader = reader_of(encoded);
    const struct recipe malformed = {.singleton = (traits & CLAIM_SINGLETON) != 0,
                                     .relocatable = (traits & CLAIM_RELOCATABLE) != 0};
    struct recipe recipe = malformed;
    recipe.class_name = read_blob(&reader, COVEY_NAME_MAX);
    recipe.role = read_blob(&reader, COVEY_ROLE_MAX);
    recipe.args_tag = (uint32_t)read_bounded(&reader, UINT32_MAX);
    recipe.args = read_blob(&reader, COVEY_ARGS_MAX);
    recipe.reentrancy = (covey_reentrancy)read_bounded(&reader, COVEY_REENTRANCY_STASH);
    recipe.max_requests = (uint32_t)read_bounded(&reader, UINT32_MAX);
    recipe.passivation.idle_ms = (uint32_t)read_bounded(&reader, UINT32_MAX);
    recipe.passivation.after_messages = (uint32_t)read_bounded(&reader, UINT32_MAX);
    const bool is_sound = !reader.failed && name_is_valid(recipe.class_name) &&
                          (recipe.role.size == 0 || name_is_valid(recipe.role));
    return is_sound ? recipe : malformed;
}

struct name_text name_text(struct bytes name)
{
    struct name_text result;
    bytes_copy(result.text, name);
    result.text[name.size] = '\0';
    return result;
}

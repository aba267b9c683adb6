#include "schema/older.h"

#include <stdlib.h>
#include <string.h>

#include "schema/description.h"

enum {
    FIRST_WITH_MAINTAIN = 170000,
    FIRST_WITH_NAMED_NOT_NULL = 180000,
    RANK_OF_NOT_NULL = 9, /* as in parts.sql */
};

static bool is_not_null_constraint(const json_t *object)
{
    return field_is(object, "kind", "CONSTRAINT") &&
           json_integer_value(json_object_get(object, "rank")) == RANK_OF_NOT_NULL;
}

/* rights.sql names each after its privilege. */
static void remove_maintain(json_t *properties)
{
    const char *name = NULL;
    json_t *property = NULL;
    void *next = NULL;

    json_object_foreach_safe(properties, next, name, property)
    {
        if (strstr(name, "grant ") && strcmp(strrchr(name, ' '), " MAINTAIN") == 0)
            json_object_del(properties, name);
    }
}

static void suit_family(json_t *family, int version)
{
    for (size_t i = json_array_size(family); i-- > 0;) {
        json_t *properties = json_object_get(json_array_get(family, i), KEY_PROPERTIES);

        /* The column's own property does the constraint's work. */
        json_object_del(json_object_get(properties, "not null"), "named");
        if (version < FIRST_WITH_MAINTAIN)
            remove_maintain(properties);
        if (is_not_null_constraint(json_array_get(family, i)))
            json_array_remove(family, i);
    }
}

char *older_descriptions(char *text, int version)
{
    if (version >= FIRST_WITH_NAMED_NOT_NULL ||
        !(strstr(text, "\"named\"") || strstr(text, " MAINTAIN")))
        return text;

    json_t *frame = description_from_text(text);
    const json_t *families = json_object_get(frame, "families");

    for (size_t i = 0; i < json_array_size(families); i++)
        suit_family(json_array_get(families, i), version);
    free(text);
    text = description_text(frame);
    json_decref(frame);
    return text;
}

#include "ddl.h"

#include <stdlib.h>

#include "base/mem.h"
#include "schema/description.h"

static json_t *list_objects(const json_t *message)
{
    const json_t *changes = json_object_get(message, "changes");
    json_t *objects = json_array();

    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);

        json_array_append_new(objects,
                              json_pack("{sO? sO? sb}", "type", json_object_get(change, "type"),
                                        "name", json_object_get(change, "identity"), "dropped",
                                        field_flag(change, "dropped")));
    }
    return objects;
}

static json_t *show_table(const json_t *family)
{
    const json_t *root = json_array_get(family, 0);
    json_t *columns = json_array();

    for (size_t i = 1; i < json_array_size(family); i++) {
        const json_t *part = json_array_get(family, i);

        if (field_is(part, "kind", "COLUMN"))
            json_array_append_new(columns,
                                  json_pack("{sO? sO? sO?}", "name", json_object_get(part, "name"),
                                            "type", json_object_get(part, "type"), "missing",
                                            json_object_get(part, "missing")));
    }
    return json_pack("{sO? sO? so}", "schema", json_object_get(root, "schema"), "table",
                     json_object_get(root, "name"), "columns", columns);
}

char *ddl_fields(const Frame *frame)
{
    json_t *message = description_parse(frame->payload);
    const json_t *families = json_object_get(message, "families");
    json_t *tables = json_array();
    char *fields = NULL;

    for (size_t i = 0; i < json_array_size(families); i++) {
        if (field_is(json_array_get(json_array_get(families, i), 0), "kind", "TABLE"))
            json_array_append_new(tables, show_table(json_array_get(families, i)));
    }

    json_t *shown = json_pack("{sO? so so sO?}", "command", json_object_get(message, "command"),
                              "objects", list_objects(message), "tables", tables, "rewritten",
                              json_object_get(message, "table"));
    if (frame->kind == FRAME_DDL ? !field_flag(message, "polled") : json_array_size(tables) > 0) {
        char *text = description_text(shown);
        fields = xstrndup(text + 1, strlen(text) - 2);
        free(text);
    }
    json_decref(shown);
    json_decref(message);
    return fields;
}

#include "memory.h"

#include <stdlib.h>

#include "base/mem.h"
#include "format/header.h"
#include "pg/query.h"
#include "rules/keyed.h"
#include "schema/description.h"
#include "source/publication.h"

bool memory_is_possible(Conn *source, bool begun)
{
    if (setting_given(SET_OUTPUT))
        return true;
    if (!begun)
        return !setting_given(SET_PUBLICATION);
    return publication_is_own(source) &&
           query_is_true(source,
                         "SELECT pg_has_role(pubowner, 'USAGE') AND NOT pg_is_in_recovery()"
                         " FROM pg_publication WHERE pubname = $1",
                         PARAMS(publication_name()));
}

static char *file_path(void)
{
    return xsprintf("%s.look", setting_text(SET_OUTPUT));
}

/* A file's checkpoint has its filter; a command has only this. */
static json_t *recall_from_publication(Conn *source)
{
    char *text = query_text(source,
                            "SELECT split_part(obj_description(oid, 'pg_publication'), E'\\n', 2)"
                            " FROM pg_publication WHERE pubname = $1",
                            PARAMS(publication_name()));
    json_t *look = text && *text ? description_from_text(text) : NULL;

    if (look)
        header_check_filter(keyed_filter_mark(), strtoull(field_text(look, "filter"), NULL, 10));
    free(text);
    return look;
}

json_t *memory_recall(Conn *source)
{
    if (!setting_given(SET_OUTPUT))
        return publication_is_own(source) ? recall_from_publication(source) : NULL;

    char *path = file_path();
    json_t *look = description_load(path);
    free(path);
    return look;
}

static void keep_in_publication(Conn *source, json_t *look)
{
    field_set(look, "filter", number_text(keyed_filter_mark()).text);

    char *text = description_text(look);
    char *sql = query_text(
        source, "SELECT format('COMMENT ON PUBLICATION %I IS %L', $1::text, $2::text || $3::text)",
        PARAMS(publication_name(), OWNER_COMMENT "\n", text));

    query_run(source, sql, NO_PARAMS);
    free(sql);
    free(text);
}

void memory_keep(Conn *source, json_t *look)
{
    if (!setting_given(SET_OUTPUT)) {
        keep_in_publication(source, look);
        return;
    }

    char *path = file_path();
    description_save(look, path, true);
    free(path);
}

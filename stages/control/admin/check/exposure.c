#include "exposure.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/output.h"
#include "job/cloning.h"
#include "pg/usercode.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/subset.h"

bool exposure_is_of_clone(Settings *settings)
{
    const bool asked = setting_is_on(settings, SET_CLONE);

    setting_put(settings, SET_CLONE, "true");
    if (!asked && !rules_of(settings)->has_subset) {
        setting_put(settings, SET_CLONE, NULL);
        return false;
    }
    cloning_settle(settings);
    return true;
}

static json_t *survey_table(const Rules *rules, const Relation *table, const Work *work)
{
    const bool empty =
        work->flags & WORK_NO_ROWS || rules_emptying(rules, table->schema, table->name);
    json_t *unmasked = json_array();
    json_t *partly = json_array();

    for (size_t i = 0; i < table->column_count && !empty; i++) {
        const char *column = table->columns[i].name;
        const Rule *rule = rules_for_column(rules, table->schema, table->name, column);

        if (!rule || rule->fake == FAKE_PATHS)
            json_array_append_new(rule ? partly : unmasked, output_text(column));
    }
    return json_pack("{so so so so so}", "schema", output_text(table->schema), "table",
                     output_text(table->name), "rows",
                     empty || work->flags & WORK_SUBSET ? json_integer((json_int_t) work->rows)
                                                        : json_null(),
                     "unmasked", unmasked, "partly_masked", partly);
}

static json_t *survey_list(Conn *source, const char *publication, const WorkList *list)
{
    char *oids = worklist_oids(list, 0, list->count, 0);
    OidMap tables = publication_describe(source, publication, oids);
    OidMap works = {0};
    json_t *survey = json_array();

    for (size_t i = 0; i < list->count; i++)
        oidmap_put(&works, list->items[i].oid, &list->items[i]);
    for (size_t i = 0; i < tables.count; i++) {
        const Relation *table = ((const PublishedTable *) tables.entries[i].value)->relation;

        json_array_append_new(survey, survey_table(rules_of(source->settings), table,
                                                   relation_lookup(&works, table->oid)));
    }
    oidmap_clear(&works, NULL);
    oidmap_clear(&tables, published_table_free);
    free(oids);
    return survey;
}

json_t *exposure_survey(Conn *source)
{
    const Settings *settings = source->settings;

    if (!setting_given(settings, SET_FILTER))
        return NULL;

    char *tables = setting_given(settings, SET_PUBLICATION)
                       ? publication_tables(source, publication_name(settings))
                       : publication_planned_tables(source);
    const WorkList list = worklist_measure(source, tables);
    json_t *survey = survey_list(source, setting_text(settings, SET_PUBLICATION), &list);

    free(list.items);
    free(tables);
    return survey;
}

json_t *exposure_check_clone(Findings *findings, Conn *source, Conn *target)
{
    json_t *survey = NULL;
    bool readable = true;

    findings_on(findings, TOPIC_COLUMNS); /* for a rule that does not fit */
    usercode_adopt_path(source, source_read_path(source));
    query_run(source, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", NO_PARAMS);

    WorkList list = cloning_measure(source);
    cloning_check(findings, source, target, &list);
    for (const Finding *f = findings->items; f < findings->items + findings->count; f++)
        readable &= f->grade != GRADE_FAIL || f->topic != TOPIC_SOURCE_PRIVILEGES;

    findings_on(findings, TOPIC_COLUMNS);
    if (readable && target)
        free(cloning_admit(source, target, &list));
    if (readable && rules_of(source->settings)->has_subset)
        subset_choose(source, &list);
    if (readable && setting_given(source->settings, SET_FILTER))
        survey = survey_list(source, NO_PUBLICATION, &list);
    query_run(source, "ROLLBACK", NO_PARAMS);
    free(list.items);
    return survey;
}

static void put_columns(Buf *text, const json_t *names, const char *remark)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        buf_printf(text, "%s%s%s", text->len > 0 ? ", " : "",
                   json_string_value(json_array_get(names, i)), remark);
}

void exposure_print(const json_t *survey)
{
    Grid grid = {.right_aligned = 1 << 1};

    if (!survey)
        return;
    printf("\n");
    grid_row(&grid, "Table", "Rows", "Leaves the source unmasked");
    for (size_t i = 0; i < json_array_size(survey); i++) {
        const json_t *table = json_array_get(survey, i);
        const json_t *rows = json_object_get(table, "rows");
        Buf columns = {0};

        put_columns(&columns, json_object_get(table, "unmasked"), "");
        put_columns(&columns, json_object_get(table, "partly_masked"), " (in part)");
        grid_cell(&grid, "%s.%s", output_field(table, "schema"), output_field(table, "table"));
        grid_cell(&grid, "%s",
                  json_is_null(rows) ? "all"
                                     : number_text((uint64_t) json_integer_value(rows)).text);
        grid_cell(&grid, "%s", columns.len > 0 ? buf_str(&columns) : "nothing");
        grid_end_row(&grid);
        buf_free(&columns);
    }
    grid_print(&grid);
}

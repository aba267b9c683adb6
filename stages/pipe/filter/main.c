/*
 * pgs-filter: a snapshot or changes in; the same out, less what the rules leave out or mask.
 *
 * Only frames that it understands get through. Plans would no longer fit, and logical messages and
 * frames of unknown kinds could hold anything.
 */
#include <stdlib.h>
#include <unistd.h>

#include "admit.h"
#include "base/mem.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "definitions.h"
#include "descriptions.h"
#include "format/changes.h"
#include "format/header.h"
#include "format/mend.h"
#include "format/reader.h"
#include "format/snapshot.h"
#include "job/reading.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "rules/keyed.h"
#include "schema/families.h"
#include "sieve.h"
#include "source/publication.h"
#include "source/vet.h"

static const Program program = {
    .name = "pgs-filter",
    .summary = "leave out, rename and mask tables and columns",
    .example = "pgs-replay shop | pgs-filter --filter rules.json | pgs-archive shop-masked",
    .settings = SETTINGS(SET_FILTER, SET_STRICT, SET_READING, SET_SOURCE, SET_TEE, SET_TIMEOUT),
    .drains = true,
};

typedef struct {
    Settings *settings;
    Writer *out;
    Header header;
    Gate gate;     /* it has no roster until the rules have been vetted */
    OidMap sieves; /* for the tables that the current stream has described */
    Buf schema;    /* the open schema unit's frames */
    uint32_t copying;
    Buf rows;
} Filter;

static void read_catalog(Filter *filter)
{
    Conn *source = conn_open(filter->settings, CONN_SOURCE);
    const Header *header = &filter->header;

    if (!query_is_true(source,
                       "SELECT oid = $1 FROM pg_database WHERE datname = current_database()",
                       PARAMS(number_text(header->database_oid).text)))
        die_hint(PGS_EXIT_USAGE, "Check --source.", "the stream is not from the source database");

    char *tables = publication_tables(source, header->publication);
    oidmap_clear(&filter->gate.catalog, relation_free);
    filter->gate.catalog = vet_read_catalog(source, header->publication, tables);
    setting_assign(filter->settings, SET_JOB, header->job, "in the stream");
    if (vet_find_idle_rule(filter->gate.rules, &filter->gate.catalog))
        vet_excuse_for_waiting_changes(source, header->publication);
    free(tables);
    conn_close(source);
}

/*
 * Whoever took a reading has vetted the rules, and made a roster. Without one, the filter takes
 * what it finds: in a schema that has all tables, or else on the source.
 */
static void open_gate(Filter *filter, const json_t *reading_in_stream)
{
    Gate *gate = &filter->gate;

    if (gate->roster)
        return;

    json_t *reading = reading_load(filter->settings);
    json_t *roster = roster_of(reading ? reading : reading_in_stream);

    if (!roster_has_current_rules(filter->gate.rules, roster))
        roster = NULL;
    vet_excuse_rules(filter->gate.rules, roster);
    if (setting_given(filter->settings, SET_SOURCE) &&
        (roster || gate->catalog.count == 0 ||
         vet_find_idle_rule(filter->gate.rules, &gate->catalog)))
        read_catalog(filter);
    else if (!roster && gate->catalog.count == 0)
        die_hint(PGS_EXIT_USAGE, "Give --source, or put the first copy before the changes.",
                 "cannot check the rules without a list of the tables");

    if (roster) {
        gate->roster = roster_new(filter->gate.rules, roster);
    } else if (roster_of(reading)) {
        die(getenv(RUN_DIR_VARIABLE) ? PGS_EXIT_TRANSIENT : PGS_EXIT_USAGE,
            "the reading of the schema was taken under other rules");
    } else {
        vet_rules(filter->gate.rules, &gate->catalog);
        admit_catalog(filter->settings, gate);
    }
    json_decref(reading);
}

static void start_stream(Filter *filter, const Frame *frame)
{
    Header *header = &filter->header;
    const uint64_t mark = keyed_filter_mark(filter->gate.rules);

    header_free(header);
    *header = header_parse(frame);
    header_require_decoded(header);
    if (strcmp(header->encoding, "UTF8") != 0 && strcmp(header->encoding, "SQL_ASCII") != 0)
        die_hint(PGS_EXIT_USAGE, "Give pgs-snapshot and pgs-stream --encoding UTF8.",
                 "cannot filter a stream in encoding %s", header->encoding);
    if (filter->gate.rules->has_subset &&
        (header->publication_oid != 0 || !setting_given(filter->settings, SET_WORK)))
        rules_refuse_subset(filter->gate.rules);
    if (header->content == CONTENT_CHANGES)
        open_gate(filter, NULL);

    if (mark != FILTER_WITHOUT_KEY || header->filter == FILTER_NONE)
        header->filter = mark;
    header_put(writer_buf(filter->out), header);
    oidmap_clear(&filter->sieves, sieve_free);
}

static void remember(Filter *filter, const Frame *frame)
{
    Relation *relation = relation_parse(frame);

    if (oidmap_get(&filter->gate.catalog, relation->oid))
        relation_free(relation);
    else
        oidmap_put(&filter->gate.catalog, relation->oid, relation);
}

static void describe(Filter *filter, const Frame *frame, Buf *out)
{
    open_gate(filter, NULL);
    remember(filter, frame);

    Sieve *sieve = sieve_new(filter->settings, relation_parse(frame), &filter->gate);
    sieve_free(oidmap_put(&filter->sieves, sieve->relation->oid, sieve));
    buf_put(out, sieve->description.data, sieve->description.len);
}

/* The rules may refuse it, and the transactions before it should still land. */
static void take_relation(Filter *filter, const Frame *frame)
{
    writer_flush(filter->out);
    describe(filter, frame, writer_buf(filter->out));
}

static void take_ddl(Filter *filter, const Frame *frame)
{
    writer_flush(filter->out);
    descriptions_filter(filter->settings, frame, &filter->gate, true, writer_buf(filter->out));
}

static bool is_omitted(const Filter *filter, uint32_t oid)
{
    return ((const Sieve *) relation_lookup(&filter->sieves, oid))->omitted;
}

/* True if it has steps, which have warnings of their own. */
static bool survey_schema(Filter *filter)
{
    bool has_steps = false;
    json_t *reading = NULL;
    Frame frame;

    for (Bytes run = buf_bytes(&filter->schema); frame_next(&run, &frame);) {
        has_steps |= frame.kind == FRAME_STEP;
        if (frame.kind == FRAME_RELATION) {
            remember(filter, &frame);
        } else if (frame.kind == FRAME_READING) {
            json_decref(reading);
            reading = description_parse(frame.payload);
            lineage_learn(reading);
        }
    }
    open_gate(filter, reading);
    json_decref(reading);
    return has_steps;
}

/* A refusal ends the stream in good order, so that a job that has not begun can be removed. */
static void filter_schema(Filter *filter)
{
    Findings refusals = {0};
    Buf unit = {0};
    Frame frame;

    const bool has_steps = survey_schema(filter);
    for (Bytes run = buf_bytes(&filter->schema); frame_next(&run, &frame);) {
        if (frame.kind == FRAME_RELATION)
            describe(filter, &frame, &unit);
        else if (frame.kind == FRAME_READING)
            descriptions_filter(filter->settings, &frame, &filter->gate, !has_steps, &unit);
        else if (frame.kind == FRAME_SCHEMA_BEGIN ||
                 (frame.kind == FRAME_TABLE &&
                  !is_omitted(filter, table_notice_parse(&frame).relation)))
            buf_put(&unit, frame.whole.data, frame.whole.len);
    }
    schema_filter_steps(filter->gate.rules, buf_bytes(&filter->schema), &filter->sieves, &unit,
                        &refusals);

    if (refusals.count > 0)
        unit.len = 0;
    frame_put_empty(&unit, refusals.count > 0 ? FRAME_END : FRAME_SCHEMA_END);
    writer_put(filter->out, buf_bytes(&unit));
    writer_flush(filter->out);
    findings_enforce(&refusals, PGS_EXIT_PREREQUISITE);
    buf_free(&unit);
}

static void take_of_schema(Filter *filter, const Frame *frame)
{
    buf_put(&filter->schema, frame->whole.data, frame->whole.len);
    if (frame->kind == FRAME_SCHEMA_END)
        filter_schema(filter);
    if (frame->kind == FRAME_SCHEMA_END || frame->kind == FRAME_ABORT)
        buf_free(&filter->schema);
}

static void take_of_copy(Filter *filter, const Frame *frame)
{
    if (frame->kind == FRAME_COPY_BEGIN)
        filter->copying = copy_begin_parse(frame).relation;

    const Sieve *sieve = relation_lookup(&filter->sieves, filter->copying);
    if (sieve->omitted || (sieve->emptied && frame->kind == FRAME_ROWS))
        return;
    if (sieve->emptied && frame->kind == FRAME_COPY_END) {
        copy_end_put(writer_buf(filter->out), 0);
        return;
    }
    if (frame->kind != FRAME_ROWS || sieve->untouched) {
        writer_forward(filter->out, frame);
        return;
    }

    Buf *out = writer_buf(filter->out);
    const size_t start = frame_start(out, FRAME_ROWS);
    sieve_tuples(sieve, frame->payload, out);
    frame_finish(out, start);
}

static void take_change(Filter *filter, const Frame *frame)
{
    Change change = change_parse(frame);
    const Sieve *sieve = relation_lookup(&filter->sieves, change.relation);
    Buf *rows = &filter->rows;

    if (sieve->omitted || sieve->emptied)
        return;
    if (sieve->untouched) {
        writer_forward(filter->out, frame);
        return;
    }

    sieve_tuples(sieve, change.old_row, rows);
    const size_t old_len = rows->len;
    sieve_tuples(sieve, change.new_row, rows);
    change.old_row = (Bytes){rows->data, old_len};
    change.new_row = (Bytes){rows->data + old_len, rows->len - old_len};
    change_put(writer_buf(filter->out), &change);
}

static void take_truncate(Filter *filter, const Frame *frame)
{
    Truncate truncate = truncate_parse(frame);

    for (Cursor oids = cursor_over(truncate.relations); oids.left > 0;) {
        const uint32_t oid = cursor_u32(&oids, "a table's OID");
        if (!is_omitted(filter, oid))
            buf_put_u32(&filter->rows, oid);
    }
    truncate.relations = buf_bytes(&filter->rows);
    if (truncate.relations.len > 0)
        truncate_put(writer_buf(filter->out), &truncate);
}

static void take(Filter *filter, const Frame *frame, FrameKind unit)
{
    enum {
        SPARE_CAPACITY = 1 << 20
    };
    const FrameKind kind = frame->kind;

    if (kind == FRAME_HEADER)
        start_stream(filter, frame);
    else if (kind == FRAME_SCHEMA_BEGIN || unit == FRAME_SCHEMA_BEGIN)
        take_of_schema(filter, frame);
    else if (kind == FRAME_RELATION)
        take_relation(filter, frame);
    else if (kind == FRAME_COPY_BEGIN || kind == FRAME_ROWS || kind == FRAME_COPY_END ||
             (kind == FRAME_ABORT && unit == FRAME_COPY_BEGIN))
        take_of_copy(filter, frame);
    else if (frame_is_row_change(kind))
        take_change(filter, frame);
    else if (kind == FRAME_DDL)
        take_ddl(filter, frame);
    else if (kind == FRAME_TRUNCATE)
        take_truncate(filter, frame);
    else if (kind == FRAME_BEGIN || kind == FRAME_ORIGIN || kind == FRAME_PARTITION ||
             kind == FRAME_COMMIT || kind == FRAME_ABORT || kind == FRAME_POSITION ||
             kind == FRAME_END)
        writer_forward(filter->out, frame);
    buf_reset(&filter->rows, SPARE_CAPACITY);
}

int main(int argc, char **argv)
{
    static Settings settings;

    stage_init(&settings, &program, argc, argv);
    setting_required(&settings, SET_FILTER);

    static Filter filter = {.settings = &settings};
    filter.gate.rules = rules_of(&settings);
    keyed_filter_mark(filter.gate.rules); /* reads the key before any input */

    Reader *in = reader_open_stdin();
    FrameKind unit = 0;

    filter.out = writer_open(STDOUT_FILENO);
    if (setting_given(&settings, SET_TEE))
        mend_and_tee(filter.out, setting_text(&settings, SET_TEE));
    for (Frame frame; reader_next(in, &frame, filter.out); unit = reader_unit(in))
        take(&filter, &frame, unit);

    writer_close(filter.out);
    reader_close(in);
    return PGS_EXIT_OK;
}

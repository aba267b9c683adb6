/* Takes a frame apart with the parsers that the sinks use. */
#include <stdlib.h>

#include "format/changes.h"
#include "format/header.h"
#include "format/plan.h"
#include "format/relation.h"
#include "format/snapshot.h"
#include "format/tuple.h"
#include "fuzz.h"

static Value values[MAX_COLUMNS];

static void parse_change(const OidMap *relations, const Frame *frame)
{
    const Change change = change_parse(frame);
    const Relation *relation = relation_lookup(relations, change.relation);

    if (change.old_row.len > 0)
        tuple_split(change.old_row, values, relation->column_count);
    if (change.new_row.len > 0)
        tuple_split(change.new_row, values, relation->column_count);
}

void fuzz_parse(void *relations, const Frame *frame)
{
    switch (frame->kind) {
    case FRAME_HEADER: {
        Header header = header_parse(frame);
        header_free(&header);
        break;
    }
    case FRAME_RELATION: {
        Relation *relation = relation_parse(frame);
        relation_free(oidmap_put(relations, relation->oid, relation));
        break;
    }
    case FRAME_PLAN: {
        Plan plan = {0};
        plan_parse(frame, &plan);
        free(plan.entries);
        break;
    }
    case FRAME_INSERT:
    case FRAME_UPDATE:
    case FRAME_DELETE:
        parse_change(relations, frame);
        break;
    case FRAME_POSITION:
        position_parse(frame);
        break;
    case FRAME_PGOUTPUT:
        pgoutput_parse(frame);
        break;
    case FRAME_BEGIN:
        begin_parse(frame);
        break;
    case FRAME_COMMIT:
        commit_parse(frame);
        break;
    case FRAME_TRUNCATE:
        truncate_parse(frame);
        break;
    case FRAME_ORIGIN:
        origin_parse(frame);
        break;
    case FRAME_PARTITION:
        partition_notice_parse(frame);
        break;
    case FRAME_MESSAGE:
        message_parse(frame);
        break;
    case FRAME_SCHEMA_BEGIN:
        schema_begin_parse(frame);
        break;
    case FRAME_TABLE:
        table_notice_parse(frame);
        break;
    case FRAME_STEP:
        step_parse(frame);
        break;
    case FRAME_COPY_BEGIN:
        copy_begin_parse(frame);
        break;
    case FRAME_COPY_END:
        copy_end_parse(frame);
        break;
    default:
        break;
    }
}

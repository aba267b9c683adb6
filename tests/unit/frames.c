/* Each frame's payload: its bytes, which files on users' disks rely on, and its parser's checks. */
#include <stdlib.h>

#include "format/changes.h"
#include "format/header.h"
#include "format/plan.h"
#include "format/relation.h"
#include "format/snapshot.h"
#include "format/tuple.h"
#include "lib/check.h"

#define U32(low_byte) "\0\0\0" low_byte
#define U64(low_byte) "\0\0\0\0\0\0\0" low_byte

static Buf out;

/* The frame just written to `out`, which must have this payload. Valid until the next is written.
 */
static Frame written(FrameKind kind, Bytes payload)
{
    const Frame frame = frame_at(out.data + (kind == FRAME_HEADER ? PREAMBLE_SIZE : 0));

    CHECK(frame.kind == kind && bytes_equal(frame.payload, payload));
    CHECK(frame_head_is_intact(frame.whole.data) && frame_payload_is_intact(&frame));
    out.len = 0;
    return frame;
}

static void header_round_trip(void)
{
    char names[][5] = {"db", "pub", "job", "UTF8"};
    Fork fork = {7, 8};

    header_put(&out, &(Header){CONTENT_CHANGES, 1, 2, 3, 4, 5, 6, names[0], names[1], names[2],
                               names[3], &fork, 1, 9, 10, true, NULL});
    const Bytes payload = BYTES("c" U64("\1") U64("\2") U32("\3") U32("\4") U32("\5") U32(
        "\6") "db\0pub\0job\0UTF8\0" U32("\1") U32("\7") U64("\10") U64("\11") U64("\12") "\1");
    const Frame frame = written(FRAME_HEADER, payload);
    Header header = header_parse(&frame);

    header_put(&out, &header);
    written(FRAME_HEADER, payload);
    header_free(&header);
}

static void transaction_round_trip(void)
{
    begin_put(&out, &(Begin){1, -1, 3});
    Frame frame =
        written(FRAME_BEGIN, BYTES(U64("\1") "\xff\xff\xff\xff\xff\xff\xff\xff" U32("\3")));
    const Begin begin = begin_parse(&frame);
    CHECK(begin.commit_lsn == 1 && begin.time == -1 && begin.xid == 3);

    truncate_put(&out, &(Truncate){1, TRUNCATE_RESTART_IDENTITY, BYTES(U32("\7"))});
    frame = written(FRAME_TRUNCATE, BYTES(U64("\1") "\2" U32("\4") U32("\7")));
    const Truncate truncate = truncate_parse(&frame);
    CHECK(truncate.options == TRUNCATE_RESTART_IDENTITY && truncate.relations.len == 4);

    message_put(&out, &(Message){1, true, "p", BYTES("\0")});
    frame = written(FRAME_MESSAGE, BYTES(U64("\1") "\1p\0" U32("\1") "\0"));
    CHECK(frame_flags(frame.whole.data) == FRAME_OPTIONAL);
    CHECK(bytes_equal(message_parse(&frame).content, BYTES("\0")));

    commit_put(&out, &(Commit){1, 2, 3});
    frame = written(FRAME_COMMIT, BYTES(U64("\1") U64("\2") U64("\3")));
    const Commit commit = commit_parse(&frame);
    CHECK(commit.commit_lsn == 1 && commit.end_lsn == 2 && commit.time == 3);
}

static void change_has_the_rows_of_its_kind(void)
{
    change_put(&out, &(Change){FRAME_UPDATE, 1, 2, BYTES("old"), BYTES("new!")});
    Frame frame =
        written(FRAME_UPDATE, BYTES(U32("\1") U64("\2") U32("\3") "old" U32("\4") "new!"));
    const Change change = change_parse(&frame);
    CHECK(change.relation == 1 && change.lsn == 2);
    CHECK(bytes_equal(change.old_row, BYTES("old")) && bytes_equal(change.new_row, BYTES("new!")));

    frame.kind = FRAME_INSERT;
    CHECK_DIES(PGS_EXIT_DAMAGED, "wrong rows", change_parse(&frame));
    frame.kind = FRAME_DELETE;
    CHECK_DIES(PGS_EXIT_DAMAGED, "wrong rows", change_parse(&frame));
}

static void tuple_tells_empty_from_null_from_unchanged(void)
{
    const Value row[] = {
        {(const uint8_t *) "x", 1}, {NULL, 0}, {NULL, VALUE_NULL}, {NULL, VALUE_UNCHANGED}};
    Value parsed[LENGTH(row)];

    buf_put_u16(&out, LENGTH(row));
    for (size_t i = 0; i < LENGTH(row); i++)
        value_put(&out, row[i]);
    CHECK(bytes_equal(buf_bytes(&out),
                      BYTES("\0\4" U32("\1") "x" U32("\0") "\xff\xff\xff\xff\xff\xff\xff\xfe")));
    tuple_split(buf_bytes(&out), parsed, LENGTH(row));
    for (size_t i = 0; i < LENGTH(row); i++) {
        for (size_t j = 0; j < LENGTH(row); j++)
            CHECK(value_equal(row[i], parsed[j]) == (i == j));
    }
    CHECK_DIES(PGS_EXIT_DAMAGED, "3 columns", tuple_split(buf_bytes(&out), parsed, 3));
    CHECK_DIES(PGS_EXIT_DAMAGED, "a value", tuple_split(BYTES("\0\1\xff\xff\xff\xfd"), parsed, 1));
}

static void relation_round_trip_and_cuts(void)
{
    const Bytes payload = BYTES(U32("\1") "s\0t\0f\1\0\1k\0\1" U32("\2") U32("\3") "ts\0tn\0");
    Frame frame = {.kind = FRAME_RELATION, .payload = payload};
    Relation *relation = relation_parse(&frame);

    CHECK(relation->identity == IDENTITY_FULL && relation->binary && relation->columns[0].is_key);
    CHECK(relation_column(relation, "k") == 0 && relation_column(relation, "K") == -1);
    relation_put(&out, relation);
    written(FRAME_RELATION, payload);
    relation_free(relation);

    /* In memory of the exact size, where the sanitizer sees a read past the end. */
    for (size_t len = 1; len < payload.len; len++) {
        uint8_t *cut = memcpy(xcalloc(len, 1), payload.data, len);
        frame.payload = (Bytes){cut, len};
        CHECK_DIES(PGS_EXIT_DAMAGED, "malformed frame", relation_parse(&frame));
        free(cut);
    }
}

static void snapshot_round_trip(void)
{
    copy_begin_put(&out, &(CopyBegin){1, 2, 3});
    Frame frame = written(FRAME_COPY_BEGIN, BYTES(U32("\1") U64("\2") U32("\3")));
    const CopyBegin begin = copy_begin_parse(&frame);
    CHECK(begin.relation == 1 && begin.snapshot == 2 && begin.piece == 3);

    step_put(&out, &(Step){2, 1, PHASE_INDEX, true, 9, "INDEX", "s", "n", "sql"});
    frame = frame_at(out.data);
    const Step step = step_parse(&frame);
    CHECK(step.id == 2 && step.parent == 1 && step.phase == PHASE_INDEX && step.optional);
    CHECK(step.relation == 9 && strcmp(step.name, "n") == 0 && strcmp(step.sql, "sql") == 0);
}

static void later_fields_are_ignored(void)
{
    const Frame frame = {.kind = FRAME_POSITION,
                         .payload = BYTES(U64("\7") "from a later version")};
    CHECK(position_parse(&frame) == 7);
}

static void parse_plan_with(uint32_t successor_of_second)
{
    PlanEntry entries[] = {{0, 1}, {1, successor_of_second}, {2, NO_SUCCESSOR}};
    Plan plan = {0};

    plan_put(&out, &(Plan){10, 20, entries, LENGTH(entries)});
    const Frame frame = frame_at(out.data);
    plan_parse(&frame, &plan);
    CHECK(plan.batch_size == 10 && plan.digest == 20 && plan.count == LENGTH(entries));
    CHECK(memcmp(plan.entries, entries, sizeof entries) == 0);
    free(plan.entries);
    out.len = 0;
}

static void plan_points_only_forward(void)
{
    parse_plan_with(2);
    CHECK_DIES(PGS_EXIT_DAMAGED, "does not follow", parse_plan_with(1));
    CHECK_DIES(PGS_EXIT_DAMAGED, "does not follow", parse_plan_with(3));
}

static uint64_t digest_of(Lsn first, Lsn second)
{
    uint64_t digest = 0;

    out.len = 0;
    position_put(&out, first);
    position_put(&out, second);

    Bytes run = buf_bytes(&out);
    for (Frame frame; frame_next(&run, &frame);)
        digest = plan_digest(digest, &frame);
    return digest;
}

static void plan_digest_sees_content_and_order(void)
{
    const uint64_t digest = digest_of(1, 2);
    CHECK(digest == digest_of(1, 2) && digest != digest_of(1, 3) && digest != digest_of(2, 1));
}

static bool continues(uint64_t system_id, uint32_t timeline, Lsn forked_at, Lsn start)
{
    char name[] = "name";
    Fork fork = {2, forked_at};
    const Header header = {
        CONTENT_CHANGES,  start,       system_id,      timeline,
        .database = name, .job = name, .forks = &fork, .fork_count = forked_at != LSN_NONE};

    return header_check_continues(&header,
                                  &(Bookmark){.system_id = 1, .timeline = 2, .position = 100});
}

static void header_must_continue_the_bookmark(void)
{
    CHECK(continues(1, 2, LSN_NONE, 100) && continues(1, 2, LSN_NONE, 99));
    CHECK(continues(1, 3, 100, 100) && !continues(1, 1, LSN_NONE, 50));
    CHECK_DIES(PGS_EXIT_CONTINUITY, "gap", continues(1, 2, LSN_NONE, 101));
    CHECK_DIES(PGS_EXIT_CONTINUITY, "another source", continues(9, 2, LSN_NONE, 100));
    CHECK_DIES(PGS_EXIT_CONTINUITY, "forked", continues(1, 3, 99, 99));
    CHECK_DIES(PGS_EXIT_CONTINUITY, "does not descend", continues(1, 3, LSN_NONE, 100));
}

int main(void)
{
    static const Test tests[] = {
        {"a header survives a round trip", header_round_trip},
        {"a transaction's frames survive a round trip", transaction_round_trip},
        {"a change has the rows of its kind", change_has_the_rows_of_its_kind},
        {"empty, NULL and unchanged values differ", tuple_tells_empty_from_null_from_unchanged},
        {"a relation survives a round trip, and no cut", relation_round_trip_and_cuts},
        {"a snapshot's frames survive a round trip", snapshot_round_trip},
        {"fields from a later version are ignored", later_fields_are_ignored},
        {"a plan points only forward", plan_points_only_forward},
        {"a plan's digest sees content and order", plan_digest_sees_content_and_order},
        {"a header must continue the bookmark", header_must_continue_the_bookmark},
    };
    return tests_run(tests, LENGTH(tests));
}

/*
 * To find the rows behind a difference, both sides group theirs by the leading bits of the key's
 * hash. The first few groups that differ are split by more bits, until they are small enough to
 * list. Each step is one scan, and up to some ten million rows one split is enough.
 */
#include "compare.h"

#include <inttypes.h>
#include <stdlib.h>

#include "pg/query.h"

enum {
    HASH_BITS = 64,
    BITS_A_STEP = 12,
    ROWS_TO_LIST = 50000,
};

/* The columns of every query here. */
enum {
    FIELD_COUNT,
    FIELD_SUM,
    FIELD_INTACT,
    FIELD_GROUP,
    FIELD_KEY,
};

/* The groups in which differences are being looked for. */
typedef struct {
    int bits;
    Buf groups; /* between commas; unused while `bits` is 0 */
    int64_t count;
    uint64_t rows;
} Search;

static bool is_intact(const Task *task)
{
    return task->result &&
           (PQntuples(task->result) == 0 || result_bool(task->result, 0, FIELD_INTACT));
}

static bool rows_match(const Task *pair, const int *at)
{
    for (int field = FIELD_COUNT; field <= FIELD_SUM; field++) {
        if (strcmp(PQgetvalue(pair[SOURCE].result, at[SOURCE], field),
                   PQgetvalue(pair[TARGET].result, at[TARGET], field)) != 0)
            return false;
    }
    return true;
}

/* Without a group, the row that the empty grouping set adds still says whether it is intact. */
static char *groups_sql(const Reading *reading, Search *search, int bits)
{
    Buf sql = {0};

    buf_printf(&sql, "SELECT count(*), sum(%s), %s, %s >> %d", reading->row_hash, reading->intact,
               reading->key_hash, HASH_BITS - bits);
    if (bits == HASH_BITS)
        buf_printf(&sql, ", min(%s::text)", reading->key);
    buf_printf(&sql, " FROM %s", reading->rows);
    if (search->bits > 0)
        buf_printf(&sql, " AND %s >> %d = ANY ('{%s}')", reading->key_hash,
                   HASH_BITS - search->bits, buf_str(&search->groups));
    buf_printf(&sql, " GROUP BY 4 UNION ALL SELECT 0, 0, %s, NULL%s ORDER BY 4 NULLS FIRST",
               reading->intact, bits == HASH_BITS ? ", NULL" : "");
    return buf_str(&sql);
}

static void add_difference(Subject *subject, const char *key, const uint64_t *rows)
{
    json_t *text = output_text(key);
    const char *kind = rows[SOURCE] > rows[TARGET]   ? "missing"
                       : rows[SOURCE] < rows[TARGET] ? "extra"
                                                     : "changed";

    json_array_append_new(
        json_object_get(subject->report, "differences"),
        json_pack("{ss so?}", "kind", kind, "key", json_loads(json_string_value(text), 0, NULL)));
    json_decref(text);
}

/* Merges the two sides' groups, which are in order, and keeps the first that differ. */
static Search pick_groups(const Settings *settings, Subject *subject, const Task *pair, int bits)
{
    Search found = {.bits = bits};

    for (int at[SIDES] = {1, 1};;) {
        int64_t group[SIDES];
        bool more[SIDES];
        uint64_t rows[SIDES] = {0};

        for (Side side = 0; side < SIDES; side++) {
            more[side] = at[side] < PQntuples(pair[side].result);
            group[side] =
                more[side] ? strtoll(PQgetvalue(pair[side].result, at[side], FIELD_GROUP), NULL, 10)
                           : INT64_MAX;
        }
        if (!more[SOURCE] && !more[TARGET])
            return found;

        const int64_t least = MIN(group[SOURCE], group[TARGET]);
        for (Side side = 0; side < SIDES; side++) {
            if (more[side] && group[side] == least)
                rows[side] = result_number(pair[side].result, at[side], FIELD_COUNT);
        }

        if (!rows[SOURCE] || !rows[TARGET] || !rows_match(pair, at)) {
            const Side fuller = rows[SOURCE] >= rows[TARGET] ? SOURCE : TARGET;

            if (found.count == setting_number(settings, SET_MAX_KEYS)) {
                json_object_set_new(subject->report, "more_differences", json_true());
                return found;
            }
            buf_printf(&found.groups, "%s%" PRId64, found.count++ > 0 ? "," : "", least);
            found.rows += rows[fuller];
            if (bits == HASH_BITS)
                add_difference(subject, PQgetvalue(pair[fuller].result, at[fuller], FIELD_KEY),
                               rows);
        }
        at[SOURCE] += rows[SOURCE] > 0;
        at[TARGET] += rows[TARGET] > 0;
    }
}

/* Returns false if the table was rewritten meanwhile. */
static bool narrow(Pool *pool, Subject *subject, uint64_t rows)
{
    const uint64_t listable =
        ROWS_TO_LIST + (uint64_t) setting_number(pool->settings, SET_MAX_KEYS);
    Search search = {.rows = rows};
    bool intact = true;

    while (intact && search.bits < HASH_BITS) {
        const int bits =
            search.rows <= listable ? HASH_BITS : MIN(search.bits + BITS_A_STEP, HASH_BITS);
        Task pair[SIDES];

        for (Side side = 0; side < SIDES; side++)
            pair[side] = (Task){side, groups_sql(&subject->readings[side], &search, bits),
                                (int) setting_number(pool->settings, SET_JOBS) - 1, NULL};
        pool_run(pool, pair, SIDES);
        buf_free(&search.groups);

        intact = is_intact(&pair[SOURCE]) && is_intact(&pair[TARGET]);
        if (intact)
            search = pick_groups(pool->settings, subject, pair, bits);
        task_free(&pair[SOURCE]);
        task_free(&pair[TARGET]);
    }
    buf_free(&search.groups);
    return intact;
}

static Outcome judge(Pool *pool, Subject *subject, const Task *pair)
{
    if (!is_intact(&pair[SOURCE]) || !is_intact(&pair[TARGET]))
        return OUTCOME_UNSETTLED;

    const uint64_t source_rows = result_number(pair[SOURCE].result, 0, FIELD_COUNT);
    const uint64_t target_rows = result_number(pair[TARGET].result, 0, FIELD_COUNT);

    json_object_set_new(subject->report, "source_rows", json_integer((json_int_t) source_rows));
    json_object_set_new(subject->report, "target_rows", json_integer((json_int_t) target_rows));
    if (rows_match(pair, (const int[SIDES]){0}))
        return OUTCOME_SAME;
    return narrow(pool, subject, MAX(source_rows, target_rows)) ? OUTCOME_DIFFERENT
                                                                : OUTCOME_UNSETTLED;
}

void compare_subjects(Pool *pool, Subject *const *subjects, size_t count)
{
    const uint64_t jobs = (uint64_t) setting_number(pool->settings, SET_JOBS);
    Task *tasks = xcalloc(count * SIDES, sizeof *tasks);
    uint64_t total = 1;

    for (size_t i = 0; i < count; i++)
        total += subjects[i]->size;

    /* A table that is more than one session's share gets the server's workers too. */
    for (size_t i = 0; i < count * SIDES; i++) {
        const Subject *subject = subjects[i / SIDES];
        const Reading *reading = &subject->readings[i % SIDES];

        tasks[i] = (Task){(Side) (i % SIDES),
                          xsprintf("SELECT count(*), sum(%s), %s FROM %s", reading->row_hash,
                                   reading->intact, reading->rows),
                          (int) (subject->size * jobs / total), NULL};
    }
    pool_run(pool, tasks, count * SIDES);

    for (size_t i = 0; i < count; i++)
        subjects[i]->outcome = judge(pool, subjects[i], &tasks[i * SIDES]);
    for (size_t i = 0; i < count * SIDES; i++)
        task_free(&tasks[i]);
    free(tasks);
}

#include "source/worklist.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"

WorkList worklist_measure(Conn *source, const char *tables)
{
    PGresult *result =
        query(source,
              "SELECT oid, coalesce(CASE relkind WHEN 'p' THEN (SELECT sum(pg_table_size(relid))"
              "   FROM pg_partition_tree(oid)) ELSE pg_table_size(oid) END, 0),"
              "  pg_relation_size(oid) / current_setting('block_size')::int"
              " FROM pg_class WHERE oid = ANY (string_to_array($1, ',')::oid[]) ORDER BY 2 DESC, 1",
              PARAMS(tables));
    WorkList list = {0};

    for (int row = 0; row < PQntuples(result); row++)
        *APPEND(list.items, list.count) =
            (Work){result_oid(result, row, 0), WORK_CREATE, result_number(result, row, 1),
                   result_number(result, row, 2), 0};
    PQclear(result);
    return list;
}

char *worklist_oids(const WorkList *list, size_t first, size_t count, uint32_t flags)
{
    Buf oids = {0};

    for (size_t i = first; i < first + count; i++) {
        if ((list->items[i].flags & flags) == flags)
            sql_list_oid(&oids, list->items[i].oid);
    }
    return buf_str(&oids);
}

uint64_t worklist_cost(const WorkList *list)
{
    uint64_t total = 0;

    for (size_t i = 0; i < list->count; i++)
        total += list->items[i].size + TABLE_OVERHEAD;
    return total;
}

void worklist_write(const WorkList *list, const char *path)
{
    FILE *file = fopen(path, "we");

    for (size_t i = 0; file && i < list->count; i++) {
        const Work *work = &list->items[i];
        (void) fprintf(file, "%" PRIu32 " %" PRIu32 " %" PRIu64 " %" PRIu64 "\n", work->oid,
                       work->flags, work->size, work->pages);
    }
    if (!file || ferror(file) || fclose(file) != 0)
        die_errno("could not write \"%s\"", path);
}

WorkList worklist_read(const char *path)
{
    FILE *file = fopen(path, "re");
    WorkList list = {0};
    char line[128];

    if (!file)
        die(PGS_EXIT_USAGE, "could not open \"%s\": %s", path, strerror(errno));

    while (fgets(line, sizeof line, file)) {
        Work *work = APPEND(list.items, list.count);
        char *at = line;

        work->oid = (uint32_t) strtoul(at, &at, 10);
        work->flags = (uint32_t) strtoul(at, &at, 10);
        work->size = strtoull(at, &at, 10);
        work->pages = strtoull(at, &at, 10);
        if (*at != '\n' || work->oid == 0)
            die(PGS_EXIT_USAGE, "line %zu of \"%s\" is not as the supervisor writes it", list.count,
                path);
    }
    (void) fclose(file);
    return list;
}

void worklist_leave_creation(WorkList *list)
{
    for (size_t i = 0; i < list->count; i++)
        list->items[i].flags &= ~(uint32_t) WORK_CREATE;
}

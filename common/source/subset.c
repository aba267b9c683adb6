#include "source/subset.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/pattern.h"
#include "pg/error.h"
#include "pg/query.h"
#include "pg/usercode.h"
#include "rules/rules.h"
#include "source/links.h"

#define NO_ROWS "SELECT NULL::oid, NULL::tid WHERE false"

typedef enum {
    SHARE_WHOLE,
    SHARE_NEEDED, /* only the rows that others refer to */
    SHARE_CHOSEN, /* those, and the ones that a condition takes or that refer to such */
} Share;

typedef struct {
    Work *work;
    char *schema;
    char *name;
    char *quoted;
    double estimate; /* of its rows; not positive if there is none */
    Share share;
} Node;

static void node_free(void *value)
{
    Node *node = value;

    free(node->quoted);
    free(node->name);
    free(node->schema);
    free(node);
}

/* A table that is to be empty neither needs rows nor has any to give. */
static OidMap read_nodes(Conn *source, const WorkList *list)
{
    OidMap nodes = {0};

    for (Work *work = list->items; work < list->items + list->count; work++) {
        if (work->flags & WORK_NO_ROWS)
            continue;

        PGresult *result =
            query_often(source,
                        "SELECT nspname, relname, reltuples FROM pg_class c"
                        " JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1",
                        PARAMS(number_text(work->oid).text));
        Node *node = xcalloc(1, sizeof *node);

        *node = (Node){.work = work,
                       .schema = result_copy(result, 0, 0),
                       .name = result_copy(result, 0, 1),
                       .estimate = strtod(PQgetvalue(result, 0, 2), NULL)};
        node->quoted = sql_table_name(node->schema, node->name);
        oidmap_put(&nodes, work->oid, node);
        PQclear(result);
    }
    return nodes;
}

/* In a condition, a partition goes by the name of the table that the rule is about. */
static void put_seed(Buf *sql, Conn *source, const Rule *rule, const Node *node)
{
    char *alias = pattern_only_match(rule->table);
    Buf seed = {0};

    buf_printf(&seed, "SELECT tableoid, ctid FROM ONLY %s AS ", node->quoted);
    sql_put_name(&seed, alias ? alias : node->name);
    buf_printf(&seed, " WHERE (%s\n)", rule->constant);
    buf_printf(sql, " UNION ALL %s", buf_str(&seed));
    buf_puts(&seed, " LIMIT $1"); /* with a parameter, the server takes only one statement */

    PGresult *result = query_try(source, buf_str(&seed), PARAMS("0"));
    if (!result_is_ok(result))
        die_hint(error_exit_code(source, result, PGS_EXIT_USAGE),
                 "Write it as it would follow WHERE.",
                 "invalid condition for the subset of \"%s\": %s", rule->text,
                 error_message(source, result));
    PQclear(result);
    buf_free(&seed);
    free(alias);
}

static void put_seeds(Buf *sql, Conn *source, const Rule *rule, const OidMap *nodes)
{
    const size_t start = sql->len;

    for (size_t i = 0; i < nodes->count; i++) {
        Node *node = nodes->entries[i].value;

        if (rule_reaches(rule, node->schema, node->name)) {
            node->share = SHARE_CHOSEN;
            put_seed(sql, source, rule, node);
        }
    }
    if (sql->len == start)
        die_hint(PGS_EXIT_USAGE, "Start it from a table that is neither left out nor empty.",
                 "the subset of \"%s\" has no table to start from", rule->text);
}

/* The OIDs of those whose share is from `least` to `most`, newly allocated. */
static char *list_tables(const OidMap *tables, Share least, Share most)
{
    Buf oids = {0};

    for (size_t i = 0; i < tables->count; i++) {
        const Node *node = tables->entries[i].value;

        if (node->share >= least && node->share <= most)
            sql_list_oid(&oids, node->work->oid);
    }
    return buf_str(&oids);
}

static bool has_share(const OidMap *tables, Share least)
{
    char *oids = list_tables(tables, least, SHARE_CHOSEN);
    const bool any = *oids != '\0';

    free(oids);
    return any;
}

/* Gives at least this share to all that can be reached by going from one end of links to the other.
 */
static void spread(const Links *links, LinkEnd from, Share share)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (const Link *link = links->items; link < links->items + links->count; link++) {
            const OidMap *to = &link->tables[!from];
            const size_t count = has_share(&link->tables[from], share) ? to->count : 0;

            for (size_t i = 0; i < count; i++) {
                Node *node = to->entries[i].value;

                grew |= node->share < share;
                node->share = MAX(node->share, share);
            }
        }
    }
}

/* Starts a query for the rows at the far end that match one in a subquery, which is left open. */
static void open_hop(Buf *sql, const Link *link, LinkEnd from)
{
    char *oids = list_tables(&link->tables[!from], SHARE_NEEDED, SHARE_CHOSEN);

    buf_printf(sql,
               " UNION ALL SELECT tableoid, ctid FROM %s %c WHERE tableoid = ANY ('{%s}'::oid[])"
               " AND EXISTS (SELECT FROM ",
               link->from[!from], from == LINK_CHILD ? 'p' : 'c', oids);
    free(oids);
}

/*
 * One step from all the rows that the last has found, as a set: so the planner may choose between
 * an index and one scan. A table that the last step has no rows of costs nothing.
 */
static void put_hop(Buf *sql, const Link *link, LinkEnd from, Share least)
{
    const OidMap *near = &link->tables[from];
    char *oids = list_tables(near, least, SHARE_CHOSEN);
    const char *joint = "(";

    open_hop(sql, link, from);
    for (size_t i = 0; i < near->count; i++) {
        const Node *node = near->entries[i].value;

        if (node->share < least)
            continue;
        buf_printf(sql,
                   "%sSELECT %s FROM ONLY %s WHERE ctid = ANY (ARRAY(SELECT tid FROM pgs_last"
                   " WHERE rel = '%" PRIu32 "'))",
                   joint, link->columns[from], node->quoted, node->work->oid);
        joint = " UNION ALL ";
    }
    buf_printf(sql,
               ") %c WHERE %s) AND EXISTS (SELECT FROM pgs_last WHERE rel = ANY ('{%s}'::oid[]))",
               from == LINK_CHILD ? 'c' : 'p', link->match, oids);
    free(oids);
}

/* The recursive half of a query. UNION drops what has been found before, and so cycles end. */
static void put_closure(Buf *sql, const char *name, const Links *links, LinkEnd from, Share least)
{
    buf_printf(
        sql, " UNION (WITH pgs_last AS MATERIALIZED (TABLE %s) SELECT * FROM pgs_last WHERE false",
        name);
    for (const Link *link = links->items; link < links->items + links->count; link++) {
        if (has_share(&link->tables[from], least) && link->tables[!from].count > 0)
            put_hop(sql, link, from, least);
    }
    buf_puts(sql, ")");
}

static void put_needs_of_whole_tables(Buf *sql, const Links *links)
{
    for (const Link *link = links->items; link < links->items + links->count; link++) {
        char *whole = list_tables(&link->tables[LINK_CHILD], SHARE_WHOLE, SHARE_WHOLE);

        if (*whole && has_share(&link->tables[LINK_PARENT], SHARE_NEEDED)) {
            open_hop(sql, link, LINK_CHILD);
            buf_printf(sql, "%s c WHERE c.tableoid = ANY ('{%s}'::oid[]) AND %s)",
                       link->from[LINK_CHILD], whole, link->match);
        }
        free(whole);
    }
}

static char *build_query(Conn *source, const OidMap *nodes)
{
    const Rules *rules = rules_of(source->settings);
    Links links = links_read(source, nodes);
    Buf sql = {0};

    buf_puts(&sql, "COPY (WITH RECURSIVE pgs_chosen (rel, tid) AS (" NO_ROWS);
    for (const Rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (rule->action == RULE_SUBSET)
            put_seeds(&sql, source, rule, nodes);
    }
    spread(&links, LINK_PARENT, SHARE_CHOSEN);
    spread(&links, LINK_CHILD, SHARE_NEEDED);
    put_closure(&sql, "pgs_chosen", &links, LINK_PARENT, SHARE_CHOSEN);
    buf_puts(&sql, "), pgs_needed (rel, tid) AS (SELECT * FROM pgs_chosen");
    put_needs_of_whole_tables(&sql, &links);
    put_closure(&sql, "pgs_needed", &links, LINK_CHILD, SHARE_NEEDED);
    buf_puts(&sql, ") SELECT * FROM pgs_needed ORDER BY 1, 2) TO STDOUT");
    links_free(&links);
    return buf_str(&sql);
}

FILE *subset_open(const Settings *settings, uint32_t table, const char *mode)
{
    char *path = xsprintf("%s.%" PRIu32, setting_required(settings, SET_WORK), table);
    FILE *file = fopen(path, mode);

    if (!file)
        die_errno("could not open \"%s\"", path);
    free(path);
    return file;
}

static void close_file(FILE *file)
{
    if (file && (ferror(file) || fclose(file) != 0))
        die_errno("could not write the list of a subset's rows");
}

static void take_rows(Conn *source, const OidMap *nodes)
{
    Work *work = NULL;
    FILE *file = NULL;

    for (char *line = NULL; PQgetCopyData(source->pg, &line, false) > 0; PQfreemem(line)) {
        char *place = NULL;
        const uint32_t oid = (uint32_t) strtoul(line, &place, 10);

        if (!work || work->oid != oid) {
            work = ((const Node *) relation_lookup(nodes, oid))->work;
            close_file(file);
            file = setting_given(source->settings, SET_WORK)
                       ? subset_open(source->settings, oid, "we")
                       : NULL;
        }
        work->rows++;
        if (file)
            (void) fputs(place + 1, file);
    }
    close_file(file);
}

static void narrow(const Node *node)
{
    Work *work = node->work;

    work->flags =
        (work->flags & ~(uint32_t) WORK_SPLIT) | (work->rows > 0 ? WORK_SUBSET : WORK_NO_ROWS);
    if (work->rows == 0)
        work->size = 0;
    else if (node->estimate > (double) work->rows)
        work->size = (uint64_t) ((double) work->size * (double) work->rows / node->estimate);
}

void subset_choose(Conn *source, WorkList *list)
{
    OidMap nodes = read_nodes(source, list);

    query_run(source, usercode_enter_sql(source), NO_PARAMS);

    char *sql = build_query(source, &nodes);
    PGresult *result = query_try(source, sql, NO_PARAMS);

    if (PQresultStatus(result) == PGRES_COPY_OUT) {
        PQclear(result);
        take_rows(source, &nodes);
        result = PQgetResult(source->pg);
    }
    if (!result_is_ok(result))
        error_die(source, result, "work out the subset");
    query_run(source, USERCODE_LEAVE, NO_PARAMS);

    for (size_t i = 0; i < nodes.count; i++) {
        if (((const Node *) nodes.entries[i].value)->share != SHARE_WHOLE)
            narrow(nodes.entries[i].value);
    }
    PQclear(result);
    free(sql);
    oidmap_clear(&nodes, node_free);
}

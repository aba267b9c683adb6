#include "source/versions.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "schema/sql.h"

static char *read_text(Conn *source, const char *sql, Params params)
{
    PGresult *result = query_often(source, sql, params);
    char *text = result_copy(result, 0, 0);

    PQclear(result);
    return text;
}

char *versions_read_pulse(Conn *source)
{
    return read_text(source, pulse_sql, NO_PARAMS);
}

char *versions_read(Conn *source)
{
    return read_text(source, versions_sql, PARAMS("0", number_text(UINT32_MAX).text, "f"));
}

char *versions_read_table(Conn *source, uint32_t oid)
{
    const NumberText which = number_text(oid);

    return read_text(source, versions_sql, PARAMS(which.text, which.text, "t"));
}

bool versions_include(const char *all, const char *line)
{
    return strstr(all, line) != NULL;
}

/* A line, cut into its words. */
typedef struct {
    char *id;
    const char *mark;
} Entry;

static Entry take_entry(const char **text)
{
    const size_t len = strcspn(*text, "\n");
    char *line = xstrndup(*text, len);
    const char *mark = strrchr(line, ' ');

    *text += len + ((*text)[len] != '\0');
    line[strcspn(line, " ")] = '\0';
    return (Entry){line, mark ? mark + 1 : ""};
}

/* A text that has ended comes after any other. */
static int compare_ids(const char *a, const char *b)
{
    if (!*a || !*b)
        return !*a - !*b;
    return strncmp(a, b, strcspn(a, " ") + 1);
}

void versions_compare(const char *then, const char *now, VersionVisitor *visit, void *context)
{
    while (*then || *now) {
        const int order = compare_ids(then, now);
        const bool same = order == 0 && strncmp(then, now, strcspn(then, "\n") + 1) == 0;
        const Entry before = order <= 0 ? take_entry(&then) : (Entry){0};
        const Entry after = order >= 0 ? take_entry(&now) : (Entry){0};

        if (!same)
            visit(after.id ? after.id : before.id, before.mark, after.mark, context);
        free(before.id);
        free(after.id);
    }
}

char *versions_void_changed(const char *then, const char *now)
{
    Buf text = {0};

    while (*then || *now) {
        const int order = compare_ids(then, now);
        const char *line = then;
        const bool same = order == 0 && strncmp(then, now, strcspn(then, "\n") + 1) == 0;
        const Entry before = order <= 0 ? take_entry(&then) : (Entry){0};
        const Entry after = order >= 0 ? take_entry(&now) : (Entry){0};
        const Entry *kept = order <= 0 ? &before : &after;

        if (same)
            buf_put(&text, line, (size_t) (then - line));
        else
            buf_printf(&text, "%s void %s\n", kept->id, kept->mark);
        free(before.id);
        free(after.id);
    }
    return buf_str(&text);
}

#include "widen.h"

#include "base/mem.h"
#include "pg/query.h"
#include "store/shards.h"

/* After `words`, the column goes first in the next list, with this `suffix`. */
typedef struct {
    const char *words;
    const char *suffix;
} Opening;

static const Opening of_table[] = {{" TABLE ", " text NOT NULL"}, {NULL, NULL}};
static const Opening of_part[] = {{" PRIMARY KEY ", ""},    {" UNIQUE ", ""},
                                  {" FOREIGN KEY ", ""},    {" REFERENCES ", ""},
                                  {" EXCLUDE ", " WITH ="}, {NULL, NULL}};

/* The shard's column is never NULL, so it would let no other be. */
#define MATCH_FULL " MATCH FULL"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The length of the quoted text or the parenthesis that starts here, or else 1. */
static size_t unit_length(const char *sql)
{
    size_t len = 0;
    int depth = 0;
    char quote = '\0';

    do {
        const char c = sql[len++];

        if (quote ? c == quote : c == '"' || c == '\'')
            quote = (char) (quote ? '\0' : c);
        else if (!quote)
            depth += (c == '(') - (c == ')');
    } while (sql[len] && (quote || depth > 0));
    return len;
}

static const Opening *opening_at(const Opening *openings, const char *sql)
{
    while (openings->words && !starts_with(sql, openings->words))
        openings++;
    return openings->words ? openings : NULL;
}

/* Only the first statement with a list is meant. Other shards may be part way through a copy, so a
 * foreign key cannot be validated. */
static char *widen(const char *column, const Opening *openings, const char *sql)
{
    const Opening *due = NULL;
    bool widened = false;
    bool refers = false;
    Buf out = {0};

    while (*sql && !(widened && *sql == ';')) {
        size_t len = unit_length(sql);

        if (due && openings == of_table && starts_with(sql, " OF "))
            die_hint(PGS_EXIT_PREREQUISITE, "Leave it out of the job, or create it yourself.",
                     "cannot add column \"%s\" to typed table %s", column,
                     strstr(buf_str(&out), due->words) + strlen(due->words));
        if (starts_with(sql, MATCH_FULL)) {
            sql += strlen(MATCH_FULL);
            continue;
        }
        if (due && *sql == '(') {
            buf_puts(&out, "(");
            sql_put_name(&out, column);
            sql++;
            len--;
            buf_printf(&out, "%s%s", due->suffix, sql[strspn(sql, " \n")] == ')' ? "" : ", ");
            widened = true;
            due = NULL;
        } else if (!due) {
            due = opening_at(openings, sql);
            refers |= starts_with(sql, " REFERENCES ");
        }
        buf_put(&out, sql, len);
        sql += len;
    }
    buf_printf(&out, "%s%s", refers ? " NOT VALID" : "", sql);
    return buf_str(&out);
}

char *widen_sql(const Conn *target, const char *kind, const char *sql)
{
    const Shard shard = shard_of(target);
    const bool is_table = strcmp(kind, "TABLE") == 0;
    const bool is_part = strcmp(kind, "INDEX") == 0 || strcmp(kind, "CONSTRAINT") == 0 ||
                         strcmp(kind, "FK CONSTRAINT") == 0;

    return *shard.column && (is_table || is_part)
               ? widen(shard.column, is_table ? of_table : of_part, sql)
               : xstrdup(sql);
}

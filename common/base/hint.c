#include "base/hint.h"

#include "base/buf.h"
#include "base/mem.h"

#define COMMAND_START "\"pgs "

typedef struct {
    const char *literal;
    const char *text;
} Hint;

static bool is_reverse;

void hint_set_reverse(bool reverse)
{
    is_reverse = reverse;
}

static const char *add_flag(const char *rest)
{
    Buf text = {0};

    for (const char *at = NULL; (at = strstr(rest, COMMAND_START)); rest = at) {
        at += strlen(COMMAND_START);
        at += strcspn(at, " \"");
        buf_printf(&text, "%.*s --reverse", (int) (at - rest), rest);
    }
    buf_puts(&text, rest);
    return buf_str(&text);
}

const char *for_job(const char *literal)
{
    static Hint *known;
    static size_t count;
    size_t at = 0;

    if (!is_reverse)
        return literal;
    while (at < count && known[at].literal != literal)
        at++;
    if (at == count)
        *APPEND(known, count) = (Hint){literal, add_flag(literal)};
    return known[at].text;
}

const char *hint_start_again(void)
{
    return is_reverse ? "Changes may be missing, so the way back cannot go on. Remove both "
                        "directions with "
                        "\"pgs cleanup --yes\", then start a job with --source and --target "
                        "exchanged, and --replace."
                      : "Changes may be missing, so the job cannot go on. Remove it with \"pgs "
                        "cleanup --yes\", then "
                        "make it again with \"pgs run --replace\", or into a new archive or file.";
}

#include "rules/spec.h"

#include <stdlib.h>

#include "base/pattern.h"

enum {
    USUAL_DAYS = 30,
    MOST_DAYS = 36500,
    MOST_STEPS = 64,
};

static const char *const fakes[] = {
    [FAKE_EMAIL] = "email",         [FAKE_NAME] = "name",         [FAKE_FIRST_NAME] = "first_name",
    [FAKE_LAST_NAME] = "last_name", [FAKE_ADDRESS] = "address",   [FAKE_TEXT] = "text",
    [FAKE_PHONE] = "phone",         [FAKE_SCRAMBLE] = "scramble", [FAKE_DATE_SHIFT] = "date_shift",
};

static bool is_word(const json_t *value, const char *word)
{
    return json_is_string(value) && strcmp(json_string_value(value), word) == 0;
}

static json_t *only_member(const json_t *value, const char *key)
{
    return json_object_size(value) == 1 ? json_object_get(value, key) : NULL;
}

/* Any mask but one of paths. Inside a document, a constant is JSON. */
static const char *read_plain(Rule *rule, const json_t *value, bool inside)
{
    const json_t *constant = only_member(value, "constant");
    const json_t *days = only_member(value, fakes[FAKE_DATE_SHIFT]);

    for (size_t fake = FAKE_EMAIL; fake < LENGTH(fakes); fake++) {
        if (is_word(value, fakes[fake]) || (days && fake == FAKE_DATE_SHIFT))
            rule->fake = (Fake) fake;
    }
    if (days && (json_integer_value(days) < 1 || json_integer_value(days) > MOST_DAYS))
        return "a date is shifted by 1 to 36500 days";

    rule->action = rule->fake ? RULE_FAKE : RULE_CONSTANT;
    rule->days = days ? (uint32_t) json_integer_value(days) : USUAL_DAYS;
    if (rule->fake)
        rule->constant = xsprintf("%s %u", fakes[rule->fake], rule->days);
    else if (json_is_null(value) || is_word(value, "null"))
        rule->action = RULE_NULL;
    else if (is_word(value, "hash"))
        rule->action = RULE_HASH;
    else if (json_is_string(constant) && !inside)
        rule->constant = xstrdup(json_string_value(constant));
    else if (json_is_string(constant) || json_is_number(constant) || json_is_boolean(constant))
        rule->constant = json_dumps(constant, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    else
        return "its mask is unknown";
    return NULL;
}

/* Keys between dots. It may start with "$", and have "[*]" for an array, which goes unsaid. */
static const char *read_path(Rule *rule, const char *at, const Rule *mask)
{
    const size_t first = rule->step_count;

    at += at[0] == '$' && (at[1] == '.' || at[1] == '[');
    while (*at) {
        if (strncmp(at, "[*]", 3) == 0) {
            at += 3;
            continue;
        }
        at += *at == '.';

        const bool quoted = *at == '"';
        const size_t len = strcspn(at + quoted, quoted ? "\"" : ".[]\"*$?");
        const bool any = *at == '*';

        if ((len == 0 && !any) || (quoted && at[len + 1] != '"'))
            return "a path is keys or * between dots, with unusual keys in double quotes";
        *APPEND(rule->steps, rule->step_count) =
            (PathStep){any ? NULL : xstrndup(at + quoted, len), NULL};
        at += any ? 1 : quoted ? len + 2 : len;
        if (*at && *at != '.' && *at != '[')
            return "a path is keys or * between dots, with unusual keys in double quotes";
    }
    if (rule->step_count == first || rule->step_count > MOST_STEPS)
        return "a path needs a key, and a column's paths can have 64 in all";
    rule->steps[rule->step_count - 1].mask = mask;
    return NULL;
}

const char *spec_read_mask(Rule *rule, json_t *value)
{
    json_t *paths = only_member(value, "json");
    const char *path = NULL;
    json_t *inner = NULL;

    if (json_object_size(paths) == 0)
        return read_plain(rule, value, false);

    rule->action = RULE_FAKE;
    rule->fake = FAKE_PATHS;
    rule->constant = json_dumps(paths, JSON_COMPACT);
    json_object_foreach(paths, path, inner)
    {
        Rule *mask = xcalloc(1, sizeof *mask);
        const char *fault = read_plain(mask, inner, true);

        if (fault || (fault = read_path(rule, path, mask))) {
            free(mask);
            return fault;
        }
        if (!rule_keeps_apart(mask))
            rule->action = RULE_BLANK_PATHS;
    }
    return NULL;
}

/* NULL unless there is a name without wildcards. */
static const char *read_name(const char *text, char **name)
{
    Buf like = {0};

    text = pattern_read_name(text + strspn(text, " "), &like);
    *name = text ? pattern_only_match(buf_str(&like)) : NULL;
    buf_free(&like);
    return *name ? text + strspn(text, " ") : NULL;
}

const char *spec_read_key(KeyName *key, const char *text)
{
    static const char fault[] = "it is not a table with columns, or has a wildcard";
    char *own = xstrdup(text);
    bool quoted = false;
    char *open = NULL;
    char *close = NULL;

    /* To the reader of names, a parenthesis is a letter. */
    for (char *c = own; *c; c++) {
        quoted ^= *c == '"';
        if (!quoted && *c == '(' && !open)
            *(open = c) = '.';
        else if (!quoted && *c == ')' && open && !c[1])
            *(close = c) = '\0';
    }

    const char *at = read_name(own, &key->schema);
    at = at && *at == '.' ? read_name(at + 1, &key->table) : NULL;
    while (at && *at == (key->column_count == 0 ? '.' : ','))
        at = read_name(at + 1, APPEND(key->columns, key->column_count));

    const bool valid = at && !*at && key->column_count > 0 && !open == !close;
    free(own);
    return valid ? NULL : fault;
}

/* One rule of a filter; rules.h has the file of them. */
#ifndef PGS_RULES_RULE_H
#define PGS_RULES_RULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    RULE_OMIT,
    RULE_RENAME,
    RULE_NULL,
    RULE_CONSTANT,
    RULE_HASH,
    RULE_KEEP,        /* lets something new pass as it is, unless another rule hides it */
    RULE_LATER,       /* says that the rules for this name need not match anything yet */
    RULE_FAKE,        /* a made-up value; different values stay so where they must */
    RULE_BLANK_PATHS, /* the same inside a document, but some path gets a null or a constant */
    RULE_EMPTY,
    RULE_SUBSET,
    RULE_REFERENCE,
} RuleAction;

/* Rosters store these numbers. */
typedef enum {
    FAKE_NONE,
    FAKE_EMAIL,
    FAKE_NAME,
    FAKE_FIRST_NAME,
    FAKE_LAST_NAME,
    FAKE_ADDRESS,
    FAKE_TEXT,
    FAKE_PHONE,
    FAKE_SCRAMBLE,
    FAKE_DATE_SHIFT,
    FAKE_PATHS,
} Fake;

/* How many parts a rule's name has. */
typedef enum {
    SCOPE_SCHEMA = 1,
    SCOPE_TABLE,
    SCOPE_COLUMN,
} RuleScope;

typedef struct Rule Rule;

/* A rule's paths follow each other, and the last step of each has its mask. */
typedef struct {
    char *key; /* NULL for any key or element */
    const Rule *mask;
} PathStep;

typedef struct {
    char *schema;
    char *table;
    char **columns;
    size_t column_count;
} KeyName;

struct Rule {
    RuleAction action;
    RuleScope scope;
    char *text;       /* the name as it was written */
    char *id;         /* a digest of what it does, a slash, and one of its name */
    char *schema;     /* these three are patterns; see pattern.h */
    char *table;      /* NULL for a schema's rule */
    char *column;     /* NULL unless it is a column's rule */
    bool is_exact;    /* it has no wildcard */
    bool excused;     /* from matching anything; see vet.h */
    char *new_schema; /* NULL if a renamed table goes wherever its schema does */
    char *new_table;
    char *
        constant; /* or a subset's condition, or whatever else tells it from others of its action */
    Fake fake;
    uint32_t days;
    PathStep *steps;
    size_t step_count;
    KeyName from; /* these two are a reference's */
    KeyName to;
    uint32_t unique; /* those of its kinds that get a tag; see rules_make_unique() */
};

/* True of a mask under which unique indexes and foreign keys hold. */
static inline bool rule_keeps_apart(const Rule *rule)
{
    return rule->action == RULE_HASH || rule->action == RULE_FAKE;
}

/* The kinds that give many values one result, unless they are told to be unique. */
static inline bool fake_repeats(Fake fake)
{
    return fake >= FAKE_NAME && fake <= FAKE_TEXT;
}

#endif

#include "choose.h"

#include <stdlib.h>

#include "base/mem.h"
#include "source/trigger.h"

/* Settings of pg_dump's session, the database itself, and the passwords of foreign servers. */
static const char *const never[] = {"ENCODING", "STDSTRINGS",          "SEARCHPATH",
                                    "DATABASE", "DATABASE PROPERTIES", "USER MAPPING"};

/* Kinds of entry that belong to a relation or a domain. */
static const char *const attachments[] = {
    "CHECK CONSTRAINT", "CONSTRAINT",   "DEFAULT", "FK CONSTRAINT",     "INDEX",
    "INDEX ATTACH",     "POLICY",       "RULE",    "ROW SECURITY",      "SEQUENCE",
    "STATISTICS",       "TABLE ATTACH", "TRIGGER", "SEQUENCE OWNED BY",
};

static const char *const holders[] = {"TABLE", "VIEW", "MATERIALIZED VIEW", "FOREIGN TABLE",
                                      "DOMAIN"};

typedef struct {
    const Dump *dump;
    Choice *choices;
} Chooser;

bool entry_is(const Entry *entry, const char *kind)
{
    return strcmp(entry->kind, kind) == 0;
}

static bool is_among(const Entry *entry, const char *const *kinds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (entry_is(entry, kinds[i]))
            return true;
    }
    return false;
}

static const Entry *need(const Dump *dump, const Entry *entry, size_t index)
{
    return oidmap_get(&dump->by_id, entry->needs[index]);
}

/* How well `other` fits as the parent: 0 is not at all, and a longer shared name is better. */
static size_t parent_score(const Entry *entry, const Entry *other)
{
    const size_t len = strlen(other->tag);
    const bool named_after = strcmp(entry->schema, other->schema) == 0 &&
                             strncmp(entry->tag, other->tag, len) == 0 &&
                             (entry->tag[len] == ' ' || entry->tag[len] == '\0');

    if (entry->section == SECTION_NONE)
        return 1;
    if (!is_among(entry, attachments, LENGTH(attachments)))
        return 0;
    if (entry_is(entry, "SEQUENCE OWNED BY"))
        return entry_is(other, "SEQUENCE");
    if (entry_is(entry, "SEQUENCE"))
        return entry_is(other, "TABLE");
    return is_among(other, holders, LENGTH(holders)) ? 1 + (named_after ? len : 0) : 0;
}

static const Entry *find_parent(const Dump *dump, const Entry *entry)
{
    const Entry *best = NULL;
    size_t best_score = 0;

    for (size_t i = 0; i < entry->need_count; i++) {
        const Entry *other = need(dump, entry, i);
        size_t score = other && other < entry ? parent_score(entry, other) : 0;

        /* It needs both tables' indexes; the partition's is the one that it is named after. */
        if (other && entry_is(entry, "INDEX ATTACH")) {
            const size_t skip = strlen(other->tag) - MIN(strlen(other->tag), strlen(entry->tag));
            score = other->section == SECTION_POST_DATA &&
                    strcmp(other->schema, entry->schema) == 0 &&
                    strcmp(other->tag + skip, entry->tag) == 0 &&
                    (skip == 0 || other->tag[skip - 1] == ' ');
        }
        if (score > best_score) {
            best = other;
            best_score = score;
        }
    }
    return best;
}

static Choice *choice_of(const Chooser *chooser, const Entry *entry)
{
    return &chooser->choices[entry - chooser->dump->entries];
}

static void choose_with_needs(const Chooser *chooser, const Entry *entry)
{
    const Entry **pending = NULL;
    size_t count = 0;

    *APPEND(pending, count) = entry;
    for (size_t next = 0; next < count; next++) {
        const Entry *current = pending[next];

        if (!current || choice_of(chooser, current)->chosen)
            continue;
        choice_of(chooser, current)->chosen = true;
        for (size_t i = 0; i < current->need_count; i++)
            *APPEND(pending, count) = need(chooser->dump, current, i);
    }
    free((void *) pending);
}

/* A foreign key to a table that stays behind could never be satisfied. */
static bool reaches_outside(const Chooser *chooser, const Entry *entry, const OidMap *published)
{
    for (size_t i = 0; i < entry->need_count && entry_is(entry, "FK CONSTRAINT"); i++) {
        const Entry *other = need(chooser->dump, entry, i);

        if (other && entry_is(other, "TABLE") && !oidmap_get(published, other->oid))
            return true;
    }
    return false;
}

static void choose_subset(const Chooser *chooser, const OidMap *wanted, const OidMap *published)
{
    const Entry *entries = chooser->dump->entries;
    const Entry *end = entries + chooser->dump->count;

    for (const Entry *entry = entries; entry < end; entry++) {
        if (entry_is(entry, "TABLE") && oidmap_get(wanted, entry->oid))
            choose_with_needs(chooser, entry);
    }

    for (bool grew = true; grew;) {
        grew = false;
        for (const Entry *entry = entries; entry < end; entry++) {
            const Choice *choice = choice_of(chooser, entry);

            if (!choice->chosen && choice->parent && choice_of(chooser, choice->parent)->chosen &&
                !reaches_outside(chooser, entry, published)) {
                choose_with_needs(chooser, entry);
                grew = true;
            }
        }
    }
}

Choice *choose_objects(const Dump *dump, const OidMap *wanted, const OidMap *published)
{
    const Chooser chooser = {dump, xcalloc(dump->count, sizeof(Choice))};

    for (size_t i = 0; i < dump->count; i++)
        chooser.choices[i] = (Choice){wanted == NULL, find_parent(dump, &dump->entries[i])};
    if (wanted)
        choose_subset(&chooser, wanted, published);

    for (size_t i = 0; i < dump->count; i++) {
        const Entry *entry = &dump->entries[i];
        Choice *choice = &chooser.choices[i];
        const bool parent_chosen = choice->parent && choice_of(&chooser, choice->parent)->chosen;

        if (choice->chosen && entry_is(entry, "USER MAPPING"))
            log_warning("left out %s, which may hold a password", entry->tag);
        if (!choice->chosen && parent_chosen && entry_is(entry, "FK CONSTRAINT"))
            log_warning(
                "left out foreign key \"%s\", which refers to a table that is not published",
                entry->tag);
        if (is_among(entry, never, LENGTH(never)) || entry->section == SECTION_DATA ||
            (entry_is(entry, "EVENT TRIGGER") && strstr(entry->create, " " TRIGGER_SCHEMA ".")) ||
            (choice->parent && !parent_chosen))
            choice->chosen = false;
    }
    return chooser.choices;
}

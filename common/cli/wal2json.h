/* The options of the wal2json plug-in, with its names, its syntax and its defaults. */
#ifndef PGS_CLI_WAL2JSON_H
#define PGS_CLI_WAL2JSON_H

#include <stdbool.h>
#include <stddef.h>

#include "cli/settings.h"

/* In a list of tables, a part that is NULL stands for any. Other lists have only names. */
typedef struct {
    char *schema;
    char *name;
} ListItem;

typedef struct {
    bool given;
    ListItem *items;
    size_t count;
} NameList;

typedef struct {
    int version;
    bool xids;
    bool timestamp;
    bool lsn;
    bool transaction;
    bool schemas;
    bool types;
    bool type_oids;
    bool typmod;
    bool domain_data_type;
    bool positions;
    bool not_null;
    bool defaults;
    bool pk;
    bool numbers_as_strings;
    bool pretty;
    bool chunks;
    NameList actions;
    NameList add_tables;
    NameList filter_tables;
    NameList add_prefixes;
    NameList filter_prefixes;
    const char *needs_notes; /* an option in force that only pgs-annotate can serve, or NULL */
} Wal2json;

/* In any other format, the defaults. A bad option exits with PGS_EXIT_USAGE. */
const Wal2json *wal2json_of(const Settings *settings);

/* "insert", "update", "delete" or "truncate". */
bool wal2json_wants_action(const Wal2json *options, const char *action);
bool wal2json_wants_table(const Wal2json *options, const char *schema, const char *name);
bool wal2json_wants_prefix(const Wal2json *options, const char *prefix);

#endif

/* The SQL files beside this one, which the build turns into strings. Each says what it takes. */
#ifndef PGS_SCHEMA_SQL_H
#define PGS_SCHEMA_SQL_H

extern const char catalog_sql[];
extern const char describe_sql[];
extern const char fingerprints_sql[];
extern const char keyless_sql[];
extern const char lent_sql[];
extern const char namesakes_sql[];
extern const char pulse_sql[];
extern const char rare_sql[];
extern const char trigger_sql[];
extern const char versions_sql[];

#endif

/* Which JSON a feed writes: the format setting, and the options that belong to that format. */
#ifndef PGS_CLI_DIALECT_H
#define PGS_CLI_DIALECT_H

#include "cli/settings.h"

/* These enums are in the order of their words in setting_table.c and dialect.c. */
typedef enum {
    FORMAT_FLAT,
    FORMAT_DEBEZIUM,
    FORMAT_WAL2JSON, /* whose options wal2json.h has */
} Format;

typedef enum {
    DECIMALS_PRECISE,
    DECIMALS_DOUBLE,
    DECIMALS_STRING,
} DecimalMode;

typedef enum {
    TIMES_ADAPTIVE,
    TIMES_ADAPTIVE_MICROS,
    TIMES_CONNECT,
    TIMES_ISO,
    TIMES_MICROS,
    TIMES_NANOS,
} TimeMode;

typedef enum {
    BINARY_BYTES,
    BINARY_BASE64,
    BINARY_URL_SAFE,
    BINARY_HEX,
} BinaryMode;

typedef struct {
    Format format;
    bool by_root; /* a partition's rows go by the name of its root */
    bool tombstones;
    bool json_arrays; /* the flat format's */

    /* Debezium's. */
    bool key_schemas;
    bool value_schemas;
    DecimalMode decimals;
    TimeMode times;
    BinaryMode binary;
    bool interval_strings;
    bool hstore_maps;
    char placeholder[256];
    char skipped[sizeof "cudt"]; /* the operations that are left out */
} Dialect;

/* Exits with PGS_EXIT_USAGE for an option that the format lacks, or a bad value. */
Dialect dialect_of(const Settings *settings);

/* Whether events have their topic and key. Exits if they must, and the format has none. */
bool dialect_is_keyed(const Settings *settings);

const char *dialect_topic_prefix(const Settings *settings);

#endif

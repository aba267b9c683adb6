/* The OIDs of built-in types, which are the same on every server. */
#ifndef PGS_FORMAT_BUILTIN_H
#define PGS_FORMAT_BUILTIN_H

enum {
    BOOL_OID = 16,
    INT8_OID = 20,
    INT2_OID = 21,
    INT4_OID = 23,
    TEXT_OID = 25,
    JSON_OID = 114,
    BPCHAR_OID = 1042,
    VARCHAR_OID = 1043,
    DATE_OID = 1082,
    TIMESTAMP_OID = 1114,
    TIMESTAMPTZ_OID = 1184,
    NUMERIC_OID = 1700,
    UUID_OID = 2950,
    JSONB_OID = 3802,
};

#endif

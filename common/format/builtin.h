/* The OIDs of built-in types, which are the same on every server. */
#ifndef PGS_FORMAT_BUILTIN_H
#define PGS_FORMAT_BUILTIN_H

#include <stdbool.h>
#include <stdint.h>

enum {
    BOOL_OID = 16,
    BYTEA_OID = 17,
    CHAR_OID = 18,
    NAME_OID = 19,
    INT8_OID = 20,
    INT2_OID = 21,
    INT4_OID = 23,
    TEXT_OID = 25,
    OID_OID = 26,
    JSON_OID = 114,
    XML_OID = 142,
    JSON_ARRAY_OID = 199,
    POINT_OID = 600,
    LSEG_OID = 601,
    PATH_OID = 602,
    BOX_OID = 603,
    POLYGON_OID = 604,
    LINE_OID = 628,
    CIDR_OID = 650,
    FLOAT4_OID = 700,
    FLOAT8_OID = 701,
    CIRCLE_OID = 718,
    MONEY_OID = 790,
    MACADDR_OID = 829,
    INET_OID = 869,
    BOOL_ARRAY_OID = 1000,
    BYTEA_ARRAY_OID = 1001,
    INT2_ARRAY_OID = 1005,
    INT4_ARRAY_OID = 1007,
    TEXT_ARRAY_OID = 1009,
    BPCHAR_ARRAY_OID = 1014,
    VARCHAR_ARRAY_OID = 1015,
    INT8_ARRAY_OID = 1016,
    FLOAT4_ARRAY_OID = 1021,
    FLOAT8_ARRAY_OID = 1022,
    BPCHAR_OID = 1042,
    VARCHAR_OID = 1043,
    DATE_OID = 1082,
    TIME_OID = 1083,
    TIMESTAMP_OID = 1114,
    TIMESTAMP_ARRAY_OID = 1115,
    DATE_ARRAY_OID = 1182,
    TIMESTAMPTZ_OID = 1184,
    TIMESTAMPTZ_ARRAY_OID = 1185,
    INTERVAL_OID = 1186,
    NUMERIC_ARRAY_OID = 1231,
    TIMETZ_OID = 1266,
    BIT_OID = 1560,
    VARBIT_OID = 1562,
    NUMERIC_OID = 1700,
    UUID_OID = 2950,
    UUID_ARRAY_OID = 2951,
    TSVECTOR_OID = 3614,
    JSONB_OID = 3802,
    JSONB_ARRAY_OID = 3807,
};

enum {
    TYPMOD_OFFSET = 4 /* which the character types and numeric add to their modifiers */
};

static inline int32_t numeric_precision(int32_t typmod)
{
    return (typmod - TYPMOD_OFFSET) >> 16;
}

/* It is eleven bits with a sign. */
static inline int32_t numeric_scale(int32_t typmod)
{
    return ((typmod - TYPMOD_OFFSET) & 0x3ff) - ((typmod - TYPMOD_OFFSET) & 0x400);
}

/* Whether it is a built-in type whose binary form depends on no setting and no OID. */
bool type_is_portable(uint32_t oid);

#endif

#include "format/builtin.h"

#include "base/mem.h"

/* clang-format off */
static const uint32_t portable_types[] = {
    BOOL_OID, BYTEA_OID, BIT_OID, VARBIT_OID, UUID_OID, JSON_OID, JSONB_OID,
    INT2_OID, INT4_OID, INT8_OID, OID_OID, FLOAT4_OID, FLOAT8_OID, NUMERIC_OID,
    CHAR_OID, NAME_OID, TEXT_OID, BPCHAR_OID, VARCHAR_OID,
    DATE_OID, TIME_OID, TIMETZ_OID, TIMESTAMP_OID, TIMESTAMPTZ_OID, INTERVAL_OID,
    CIDR_OID, INET_OID, MACADDR_OID,

    BOOL_ARRAY_OID, BYTEA_ARRAY_OID, UUID_ARRAY_OID, JSON_ARRAY_OID, JSONB_ARRAY_OID,
    INT2_ARRAY_OID, INT4_ARRAY_OID, INT8_ARRAY_OID,
    FLOAT4_ARRAY_OID, FLOAT8_ARRAY_OID, NUMERIC_ARRAY_OID,
    TEXT_ARRAY_OID, BPCHAR_ARRAY_OID, VARCHAR_ARRAY_OID,
    DATE_ARRAY_OID, TIMESTAMP_ARRAY_OID, TIMESTAMPTZ_ARRAY_OID,
};
/* clang-format on */

bool type_is_portable(uint32_t oid)
{
    for (size_t i = 0; i < LENGTH(portable_types); i++) {
        if (portable_types[i] == oid)
            return true;
    }
    return false;
}

#include "types.h"

#include <inttypes.h>

#include "base/mem.h"
#include "format/builtin.h"

enum {
    ANY_PRECISION = 0xffff,
};

typedef struct {
    uint32_t oid;
    uint32_t array_oid;
    const char *name;
    const char *sql_name; /* NULL if it is the same */
} Builtin;

static const Builtin builtins[] = {
    {16, 1000, "bool", "boolean"},
    {17, 1001, "bytea", NULL},
    {18, 1002, "char", "\"char\""},
    {19, 1003, "name", NULL},
    {20, 1016, "int8", "bigint"},
    {21, 1005, "int2", "smallint"},
    {22, 1006, "int2vector", NULL},
    {23, 1007, "int4", "integer"},
    {24, 1008, "regproc", NULL},
    {25, 1009, "text", NULL},
    {26, 1028, "oid", NULL},
    {27, 1010, "tid", NULL},
    {28, 1011, "xid", NULL},
    {29, 1012, "cid", NULL},
    {30, 1013, "oidvector", NULL},
    {114, 199, "json", NULL},
    {142, 143, "xml", NULL},
    {600, 1017, "point", NULL},
    {601, 1018, "lseg", NULL},
    {602, 1019, "path", NULL},
    {603, 1020, "box", NULL},
    {604, 1027, "polygon", NULL},
    {628, 629, "line", NULL},
    {650, 651, "cidr", NULL},
    {700, 1021, "float4", "real"},
    {701, 1022, "float8", "double precision"},
    {718, 719, "circle", NULL},
    {774, 775, "macaddr8", NULL},
    {790, 791, "money", NULL},
    {829, 1040, "macaddr", NULL},
    {869, 1041, "inet", NULL},
    {1033, 1034, "aclitem", NULL},
    {1042, 1014, "bpchar", "character"},
    {1043, 1015, "varchar", "character varying"},
    {1082, 1182, "date", NULL},
    {1083, 1183, "time", "time without time zone"},
    {1114, 1115, "timestamp", "timestamp without time zone"},
    {1184, 1185, "timestamptz", "timestamp with time zone"},
    {1186, 1187, "interval", NULL},
    {1266, 1270, "timetz", "time with time zone"},
    {1560, 1561, "bit", NULL},
    {1562, 1563, "varbit", "bit varying"},
    {1700, 1231, "numeric", NULL},
    {1790, 2201, "refcursor", NULL},
    {2202, 2207, "regprocedure", NULL},
    {2203, 2208, "regoper", NULL},
    {2204, 2209, "regoperator", NULL},
    {2205, 2210, "regclass", NULL},
    {2206, 2211, "regtype", NULL},
    {2950, 2951, "uuid", NULL},
    {2970, 2949, "txid_snapshot", NULL},
    {3220, 3221, "pg_lsn", NULL},
    {3614, 3643, "tsvector", NULL},
    {3615, 3645, "tsquery", NULL},
    {3734, 3735, "regconfig", NULL},
    {3769, 3770, "regdictionary", NULL},
    {3802, 3807, "jsonb", NULL},
    {3904, 3905, "int4range", NULL},
    {3906, 3907, "numrange", NULL},
    {3908, 3909, "tsrange", NULL},
    {3910, 3911, "tstzrange", NULL},
    {3912, 3913, "daterange", NULL},
    {3926, 3927, "int8range", NULL},
    {4072, 4073, "jsonpath", NULL},
    {4089, 4090, "regnamespace", NULL},
    {4096, 4097, "regrole", NULL},
    {4191, 4192, "regcollation", NULL},
    {4451, 6150, "int4multirange", NULL},
    {4532, 6151, "nummultirange", NULL},
    {4533, 6152, "tsmultirange", NULL},
    {4534, 6153, "tstzmultirange", NULL},
    {4535, 6155, "datemultirange", NULL},
    {4536, 6157, "int8multirange", NULL},
    {5038, 5039, "pg_snapshot", NULL},
    {5069, 271, "xid8", NULL},
};

/* An interval's typmod has a bit for each of its fields. */
enum {
    MONTH = 1 << 1,
    YEAR = 1 << 2,
    DAY = 1 << 3,
    HOUR = 1 << 10,
    MINUTE = 1 << 11,
    SECOND = 1 << 12,
};

static const struct {
    int32_t fields;
    const char *words;
} interval_ranges[] = {
    {YEAR, " year"},
    {MONTH, " month"},
    {DAY, " day"},
    {HOUR, " hour"},
    {MINUTE, " minute"},
    {SECOND, " second"},
    {YEAR | MONTH, " year to month"},
    {DAY | HOUR, " day to hour"},
    {DAY | HOUR | MINUTE, " day to minute"},
    {DAY | HOUR | MINUTE | SECOND, " day to second"},
    {HOUR | MINUTE, " hour to minute"},
    {HOUR | MINUTE | SECOND, " hour to second"},
    {MINUTE | SECOND, " minute to second"},
};

/* Finds an array's element too. */
static const Builtin *find_builtin(uint32_t oid)
{
    for (size_t i = 0; i < LENGTH(builtins); i++) {
        if (builtins[i].oid == oid || builtins[i].array_oid == oid)
            return &builtins[i];
    }
    return NULL;
}

TypeClass type_class(uint32_t oid)
{
    switch (oid) {
    case INT2_OID:
    case INT4_OID:
    case OID_OID:
    case FLOAT4_OID:
    case FLOAT8_OID:
        return CLASS_NUMBER;
    case INT8_OID:
    case NUMERIC_OID:
        return CLASS_WIDE_NUMBER;
    case JSON_OID:
    case JSONB_OID:
        return CLASS_JSON;
    case BYTEA_OID:
        return CLASS_BYTEA;
    case BOOL_OID:
        return CLASS_BOOLEAN;
    default:
        return CLASS_TEXT;
    }
}

uint32_t type_base_oid(const Column *column)
{
    const bool array = column->type_name[0] == '_';

    if (strcmp(column->type_schema, "pg_catalog") != 0)
        return column->type_oid;
    for (size_t i = 0; i < LENGTH(builtins); i++) {
        if (strcmp(builtins[i].name, column->type_name + array) == 0)
            return array ? builtins[i].array_oid : builtins[i].oid;
    }
    return column->type_oid;
}

ValueNote type_guess_value(const Column *column)
{
    const uint32_t oid = type_base_oid(column);
    const Builtin *type = find_builtin(oid);

    return (ValueNote){.oid = type ? type->oid : oid,
                       .name = column->type_name,
                       .typmod = column->typmod,
                       .is_array = type && type->oid != oid,
                       .labels = ""};
}

char *type_name(const Column *column)
{
    const Builtin *type = find_builtin(column->type_oid);

    if (type)
        return xsprintf("%s%s", type->oid == column->type_oid ? "" : "_", type->name);
    return *column->type_name ? xstrdup(column->type_name) : xsprintf("%" PRIu32, column->type_oid);
}

static void put_interval(Buf *out, int32_t typmod)
{
    buf_puts(out, "interval");
    for (size_t i = 0; i < LENGTH(interval_ranges); i++) {
        if (interval_ranges[i].fields == typmod >> 16)
            buf_puts(out, interval_ranges[i].words);
    }
    if ((typmod & ANY_PRECISION) != ANY_PRECISION)
        buf_printf(out, "(%d)", typmod & ANY_PRECISION);
}

static void put_builtin(Buf *out, const Builtin *type, int32_t typmod)
{
    const char *name = type->sql_name ? type->sql_name : type->name;
    const char *zone = strstr(name, " with");

    /* In SQL, "character" and "bit" alone would mean a length of one. */
    if (typmod < 0)
        buf_puts(out, type->oid == BPCHAR_OID ? "bpchar" : type->oid == BIT_OID ? "\"bit\"" : name);
    else if (type->oid == INTERVAL_OID)
        put_interval(out, typmod);
    else if (type->oid == NUMERIC_OID)
        buf_printf(out, "numeric(%d,%d)", numeric_precision(typmod), numeric_scale(typmod));
    else if (zone)
        buf_printf(out, "%.*s(%d)%s", (int) (zone - name), name, typmod, zone);
    else
        buf_printf(out, "%s(%d)", name,
                   type->oid == BPCHAR_OID || type->oid == VARCHAR_OID ? typmod - TYPMOD_OFFSET
                                                                       : typmod);
}

static void put_identifier(Buf *out, const char *name)
{
    const bool plain = name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")] == '\0' &&
                       (name[0] < '0' || name[0] > '9');

    buf_puts(out, plain ? "" : "\"");
    for (; *name; name++)
        buf_printf(out, "%s%c", *name == '"' ? "\"" : "", *name);
    buf_puts(out, plain ? "" : "\"");
}

char *type_sql_name(const Column *column)
{
    const uint32_t oid = type_base_oid(column);
    const Builtin *type = find_builtin(oid);
    const bool array = type ? type->oid != oid : column->type_name[0] == '_';
    Buf out = {0};

    if (!type && !*column->type_name)
        return type_name(column);

    if (type) {
        put_builtin(&out, type, column->typmod);
    } else {
        if (strcmp(column->type_schema, "pg_catalog") != 0) {
            put_identifier(&out, column->type_schema);
            buf_puts(&out, ".");
        }
        put_identifier(&out, column->type_name + array);
    }
    buf_puts(&out, array ? "[]" : "");
    return buf_str(&out);
}

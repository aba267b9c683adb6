/* Integers, floats, decimals, bits and vectors. */
#include "converters.h"

#include <inttypes.h>
#include <openssl/bn.h>
#include <stdlib.h>

#include "format/builtin.h"
#include "pipe/json/value.h"

#define DIGITS "0123456789"

enum {
    MONEY_SCALE = 2,
};

static Value value_of(const char *text, size_t len)
{
    return (Value){(const uint8_t *) text, (int32_t) len};
}

static bool convert_integer(Buf *out, const Mapping *mapping, const char *text)
{
    (void) mapping;
    return put_as_number(out, value_of(text, strlen(text)));
}

bool put_as_double(Buf *out, const char *text, size_t len)
{
    if (!put_as_number(out, value_of(text, len)))
        put_as_string(out, value_of(text, len));
    else if (!memchr(text, '.', len) && !memchr(text, 'e', len))
        buf_puts(out, ".0");
    return true;
}

static bool convert_double(Buf *out, const Mapping *mapping, const char *text)
{
    (void) mapping;
    return put_as_double(out, text, strlen(text));
}

static bool convert_boolean(Buf *out, const Mapping *mapping, const char *text)
{
    (void) mapping;
    buf_puts(out, *text == 't' || *text == '1' ? "true" : "false");
    return true;
}

static int32_t scale_of(const Mapping *mapping)
{
    return mapping->column.oid == MONEY_OID ? MONEY_SCALE : numeric_scale(mapping->column.typmod);
}

/* As BigInteger.toByteArray(): two's complement, big-endian, in the fewest bytes. */
static void put_twos_complement(Buf *out, const char *digits, bool negative)
{
    BIGNUM *number = NULL;
    Buf bytes = {0};

    if (!BN_dec2bn(&number, digits))
        die(PGS_EXIT_FAILURE, "out of memory");
    negative &= !BN_is_zero(number);
    BN_sub_word(number, negative);

    const int len = BN_num_bits(number) / 8 + 1;
    BN_bn2binpad(number, buf_extend(&bytes, (size_t) len), len);
    for (size_t i = 0; negative && i < bytes.len; i++)
        bytes.data[i] = (uint8_t) ~bytes.data[i];
    put_as_base64(out, buf_bytes(&bytes));
    buf_free(&bytes);
    BN_free(number);
}

/* The number times ten to the power of `scale`; false if that is no whole number. */
static bool put_unscaled(Buf *out, const char *text, int32_t scale)
{
    const char *whole = text + (*text == '-');
    const size_t whole_len = strspn(whole, DIGITS);
    const char *fraction = whole + whole_len + (whole[whole_len] == '.');
    const size_t fraction_len = strspn(fraction, DIGITS);
    const size_t kept = (size_t) MAX((int64_t) whole_len + scale, 0) + 1;
    Buf digits = {0};

    buf_printf(&digits, "0%.*s%s", (int) whole_len, whole, fraction);
    while (digits.len < kept)
        buf_put_u8(&digits, '0');

    const bool exact = whole_len > 0 && !fraction[fraction_len] &&
                       strspn(buf_str(&digits) + kept, "0") == digits.len - kept;
    digits.len = kept;
    if (exact)
        put_twos_complement(out, buf_str(&digits), *text == '-');
    buf_free(&digits);
    return exact;
}

static bool put_variable_scale(Buf *out, const char *text)
{
    const char *point = strchr(text, '.');
    size_t scale = point ? strlen(point + 1) : 0;

    while (scale > 0 && point[scale] == '0')
        scale--;
    buf_puts(out, "{\"scale\":");
    put_count(out, scale);
    buf_puts(out, ",\"value\":");

    const bool exact = put_unscaled(out, text, (int32_t) scale);
    buf_put_u8(out, '}');
    return exact;
}

static bool has_variable_scale(const Mapping *mapping)
{
    return mapping->column.oid == NUMERIC_OID && mapping->column.typmod < 0;
}

static bool convert_decimal(Buf *out, const Mapping *mapping, const char *text)
{
    if (mapping->dialect->decimals == DECIMALS_DOUBLE)
        return put_as_double(out, text, strlen(text));
    if (mapping->dialect->decimals == DECIMALS_PRECISE)
        return has_variable_scale(mapping) ? put_variable_scale(out, text)
                                           : put_unscaled(out, text, scale_of(mapping));
    put_quoted(out, strcmp(text, "NaN") == 0         ? "NAN"
                    : strcmp(text, "Infinity") == 0  ? "POSITIVE_INFINITY"
                    : strcmp(text, "-Infinity") == 0 ? "NEGATIVE_INFINITY"
                                                     : text);
    return true;
}

/* A stream has money as "-$1,234.56". */
static bool convert_money(Buf *out, const Mapping *mapping, const char *text)
{
    Buf plain = {0};

    for (; *text; text++) {
        if (*text != '$' && *text != ',')
            buf_put_u8(&plain, (uint8_t) *text);
    }

    const bool written = convert_decimal(out, mapping, buf_str(&plain));
    buf_free(&plain);
    return written;
}

/* Little-endian, without the zero bytes at the top. */
static bool convert_bits(Buf *out, const Mapping *mapping, const char *text)
{
    const char *bits = text + strspn(text, "0");
    const size_t count = strlen(bits);
    uint8_t *bytes = xcalloc(count / 8 + 1, 1);

    (void) mapping;
    for (size_t i = 0; i < count; i++)
        bytes[i / 8] |= (uint8_t) ((bits[count - 1 - i] == '1') << i % 8);
    put_as_base64(out, (Bytes){bytes, (count + 7) / 8});
    free(bytes);
    return strspn(bits, "01") == count;
}

/* "[1,2.5]" */
static bool convert_vector(Buf *out, const Mapping *mapping, const char *text)
{
    (void) mapping;
    if (*text != '[')
        return false;
    for (size_t len = 0; *text == '[' || *text == ','; text += len) {
        buf_put_u8(out, (uint8_t) *text++);
        len = strcspn(text, ",]");
        if (len > 0)
            put_as_double(out, text, len);
    }
    buf_put_u8(out, ']');
    return *text == ']';
}

/* "{1:0.5,3:2}/5". Connect writes a map whose keys are not strings as a list of pairs. */
static bool convert_sparse_vector(Buf *out, const Mapping *mapping, const char *text)
{
    const char *end = strstr(text, "}/");

    if (*text != '{' || !end)
        return false;
    buf_puts(out, "{\"dimensions\":");

    bool written = convert_integer(out, mapping, end + 2);
    buf_puts(out, ",\"vector\":[");
    for (text++; written && text < end; text += strcspn(text, ",}") + 1) {
        const size_t index_len = strspn(text, DIGITS);

        buf_puts(out, text[-1] == ',' ? ",[" : "[");
        written = text[index_len] == ':' && put_as_number(out, value_of(text, index_len));
        buf_put_u8(out, ',');
        put_as_double(out, text + index_len + 1, strcspn(text + index_len + 1, ",}"));
        buf_put_u8(out, ']');
    }
    buf_puts(out, "]}");
    return written;
}

static bool choose_decimal(Mapping *mapping, Converter *convert)
{
    if (mapping->dialect->decimals != DECIMALS_PRECISE)
        return mapping_set(mapping, convert,
                           mapping->dialect->decimals == DECIMALS_DOUBLE ? TYPE("double")
                                                                         : TYPE("string"),
                           NULL, "0");
    if (!has_variable_scale(mapping))
        return mapping_set(mapping, convert, TYPE("bytes"), "org.apache.kafka.connect.data.Decimal",
                           "0");
    return mapping_set(
        mapping, convert,
        STRUCT(FIELD(TYPE("int32"), "false", "scale") "," FIELD(TYPE("bytes"), "false", "value")),
        "io.debezium.data.VariableScaleDecimal", "0");
}

static bool choose_vector(Mapping *mapping)
{
    const char *type = mapping->column.name;

    if (strcmp(type, "vector") == 0)
        return mapping_set(mapping, convert_vector,
                           TYPE("array") ",\"items\":{" TYPE("double") ",\"optional\":false}",
                           "io.debezium.data.DoubleVector", "[]");
    if (strcmp(type, "halfvec") == 0)
        return mapping_set(mapping, convert_vector,
                           TYPE("array") ",\"items\":{" TYPE("float") ",\"optional\":false}",
                           "io.debezium.data.FloatVector", "[]");
    return strcmp(type, "sparsevec") == 0 &&
           mapping_set(mapping, convert_sparse_vector,
                       STRUCT(FIELD(TYPE("int16"), "false", "dimensions") "," FIELD(
                           MAP("int16", "double", "false"), "false", "vector")),
                       "io.debezium.data.SparseDoubleVector", "{}/0");
}

bool numbers_choose(Mapping *mapping)
{
    switch (mapping->column.oid) {
    case BOOL_OID:
        return mapping_set(mapping, convert_boolean, TYPE("boolean"), NULL, "f");
    case INT2_OID:
        return mapping_set(mapping, convert_integer, TYPE("int16"), NULL, "0");
    case INT4_OID:
        return mapping_set(mapping, convert_integer, TYPE("int32"), NULL, "0");
    case INT8_OID:
    case OID_OID:
        return mapping_set(mapping, convert_integer, TYPE("int64"), NULL, "0");
    case FLOAT4_OID:
        return mapping_set(mapping, convert_double, TYPE("float"), NULL, "0");
    case FLOAT8_OID:
        return mapping_set(mapping, convert_double, TYPE("double"), NULL, "0");
    case NUMERIC_OID:
        return choose_decimal(mapping, convert_decimal);
    case MONEY_OID:
        return choose_decimal(mapping, convert_money);
    case BIT_OID:
    case VARBIT_OID:
        return mapping->column.typmod == 1
                   ? mapping_set(mapping, convert_boolean, TYPE("boolean"), NULL, "0")
                   : mapping_set(mapping, convert_bits, TYPE("bytes"), "io.debezium.data.Bits", "");
    default:
        return choose_vector(mapping);
    }
}

void numbers_put_parameters(Buf *out, const Mapping *mapping)
{
    const int32_t typmod = mapping->column.typmod;

    if (mapping->convert == convert_bits)
        buf_printf(out, ",\"parameters\":{\"length\":\"%" PRId32 "\"}",
                   typmod < 0 ? INT32_MAX : typmod);
    else if (mapping->convert == convert_money && mapping->name)
        buf_printf(out, ",\"parameters\":{\"scale\":\"%d\"}", MONEY_SCALE);
    else if (mapping->convert == convert_decimal && mapping->name && typmod >= 0)
        buf_printf(out,
                   ",\"parameters\":{\"scale\":\"%" PRId32
                   "\",\"connect.decimal.precision\":\"%" PRId32 "\"}",
                   scale_of(mapping), numeric_precision(typmod));
}

/* Text that pgs-apply must leave to the target. tests/binary.bats has the values that it converts.
 */
#include <stdlib.h>

#include "core/apply/rows/binary.h"
#include "format/builtin.h"
#include "format/relation.h"
#include "lib/check.h"

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool converts(uint32_t type, const char *text)
{
    const size_t len = strlen(text);
    uint8_t *exact = xcalloc(len, 1); /* with no NUL, so that reading past the end is caught */
    Buf out = {0};

    for (size_t i = 0; i < len; i++)
        exact[i] = (uint8_t) text[i];

    const bool converted = binary_put(&out, type, (Value){exact, (int32_t) len});
    buf_free(&out);
    free(exact);
    return converted;
}

static void check_type(uint32_t type, const char *plain, const char *const *odd)
{
    CHECK(converts(type, plain));
    for (; *odd; odd++)
        CHECK(!converts(type, *odd));
}

static void numbers(void)
{
    check_type(INT2_OID, "-32767", TEXTS("32768", "-32769", "", "-", "+1", " 1", "1 ", "0x1"));
    check_type(INT4_OID, "2147483647", TEXTS("2147483648", "1.0", "1_000", "--1"));
    check_type(INT8_OID, "-1", TEXTS("9223372036854775808", "18446744073709551617"));
    check_type(NUMERIC_OID, "-0.50", TEXTS("NaN", "-Infinity", "1e3", ".5", "", "-", "1.2.3"));
}

static void times(void)
{
    check_type(DATE_OID, "2000-02-29",
               TEXTS("1900-02-29", "2001-04-31", "2001-13-01", "2001-00-01", "2001-01-00",
                     "0000-01-01", "10000-01-01", "0044-03-15 BC", "infinity", "2001-1-1",
                     "2001-"));
    check_type(TIMESTAMP_OID, "2001-02-03 04:05:06.7",
               TEXTS("2001-02-03", "2001-02-03 24:00:00", "2001-02-03 04:60:06",
                     "2001-02-03 04:05:60", "2001-02-03 04:05:06.", "2001-02-03 04:05:06.1234567",
                     "2001-02-03 04:05:06+00", "2001-02-03 04:05:06 BC"));
    check_type(TIMESTAMPTZ_OID, "2001-02-03 04:05:06+00",
               TEXTS("2001-02-03 04:05:06", "2001-02-03 04:05:06+01", "2001-02-03 04:05:06-00:30",
                     "2001-02-03 04:05:06+00:30", "2001-02-03 04:05:06+00 BC"));
}

static void others(void)
{
    Buf out = {0};

    check_type(BOOL_OID, "f", TEXTS("", "true", "1", "tf"));
    check_type(UUID_OID, "01234567-89ab-cdef-0123-456789abcdef",
               TEXTS("01234567-89AB-cdef-0123-456789abcdef", "0123456789abcdef0123456789abcdef",
                     "01234567-89ab-cdef-0123-456789abcde",
                     "01234567-89ab-cdef-0123-456789abcdeg"));
    CHECK(!converts(FIRST_USER_OID, "1"));
    CHECK(!binary_put(&out, TEXT_OID, (Value){.len = VALUE_UNCHANGED}));
    buf_free(&out);
}

int main(void)
{
    static const Test tests[] = {
        {"numbers that are not plain stay text", numbers},
        {"so do dates and times", times},
        {"so do other odd values, and unknown types", others},
    };
    return tests_run(tests, LENGTH(tests));
}

/* Dates, times and intervals, from the ISO and "postgres" styles that every stream has them in. */
#include "converters.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "format/builtin.h"
#include "pipe/json/value.h"

#define PREFIX "io.debezium.time."
#define CONNECT "org.apache.kafka.connect.data."

/* What Debezium has for the infinities, from its JDBC driver. */
#define LAST_MICROSECOND INT64_C(9223372036825200000)
#define FIRST_MICROSECOND INT64_C(-9223372036832400000)
#define LAST_DAY INT64_C(-2147472692)
#define FIRST_DAY INT64_C(-2147472691)

enum {
    SECONDS_PER_DAY = 86400,
    SECONDS_PER_MONTH = 2629800, /* a twelfth of 365.25 days */
    FULL_PRECISION = 6,
    MILLI_PRECISION = 3,
};

/* In UTC, from 1970 or from midnight. */
typedef struct {
    int64_t seconds;
    int64_t micros;
    int infinity; /* its sign, or 0 */
} Moment;

static int64_t take_number(const char **at)
{
    int64_t number = 0;

    for (int digits = 0; **at >= '0' && **at <= '9' && digits < 18; digits++)
        number = number * 10 + (*(*at)++ - '0');
    return number;
}

static bool take(const char **at, char wanted)
{
    const bool found = **at == wanted;

    *at += found;
    return found;
}

/* "4:05:06.5", of which an offset may have only the first part or two. */
static Moment take_clock(const char **at)
{
    Moment moment = {.seconds = take_number(at) % INT64_C(10000000000) * 3600};

    moment.seconds += take(at, ':') ? take_number(at) % 60 * 60 : 0;
    moment.seconds += take(at, ':') ? take_number(at) % 60 : 0;
    if (take(at, '.')) {
        for (int64_t unit = MICROS_PER_SECOND / 10; **at >= '0' && **at <= '9'; unit /= 10)
            moment.micros += (*(*at)++ - '0') * unit;
    }
    return moment;
}

static int64_t take_date(const char **at)
{
    const int year = (int) (take_number(at) % 10000000);
    struct tm fields = {.tm_year = (strstr(*at, " BC") ? 1 - year : year) - 1900};

    fields.tm_mon = take(at, '-') ? (int) (take_number(at) % 100) - 1 : 0;
    fields.tm_mday = take(at, '-') ? (int) (take_number(at) % 100) : 0;
    return timegm(&fields);
}

/* A date, a time or both, and then perhaps an offset. */
static bool parse(const char *text, bool dated, Moment *moment)
{
    *moment = (Moment){.infinity = (strcmp(text, "infinity") == 0) - !strcmp(text, "-infinity")};
    if (moment->infinity)
        return dated;

    const int64_t midnight = dated ? take_date(&text) : 0;
    if (!dated || (take(&text, ' ') && *text != 'B'))
        *moment = take_clock(&text);
    moment->seconds += midnight;
    if (take(&text, '+'))
        moment->seconds -= take_clock(&text).seconds;
    else if (take(&text, '-'))
        moment->seconds += take_clock(&text).seconds;
    take(&text, ' ');
    return !*text || strcmp(text, "BC") == 0;
}

static bool put_integer(Buf *out, int64_t number)
{
    buf_puts(out, number < 0 ? "-" : "");
    put_count(out, number < 0 ? -(uint64_t) number : (uint64_t) number);
    return true;
}

/* False if 64 bits are too few. */
static bool put_in_units(Buf *out, Moment moment, int64_t per_second)
{
    int64_t count = 0;

    return !__builtin_mul_overflow(moment.seconds, per_second, &count) &&
           !__builtin_add_overflow(count, moment.micros * per_second / MICROS_PER_SECOND, &count) &&
           put_integer(out, count);
}

static void put_padded(Buf *out, const char *before, int64_t number, int width)
{
    buf_puts(out, before);
    for (int64_t limit = 10; --width > 0; limit *= 10)
        buf_puts(out, number < limit ? "0" : "");
    put_count(out, (uint64_t) number);
}

/* With `digits` 0, as many as it needs. */
static void put_fraction(Buf *out, int64_t micros, int32_t digits)
{
    if (micros == 0 && digits == 0)
        return;
    put_padded(out, ".", micros, FULL_PRECISION);
    out->len -= digits > 0 ? (size_t) (FULL_PRECISION - digits) : 0;
    while (digits == 0 && out->data[out->len - 1] == '0')
        out->len--;
}

static void put_clock(Buf *out, const char *before, Moment moment, int32_t digits)
{
    put_padded(out, before, moment.seconds / 3600, 2);
    put_padded(out, ":", moment.seconds / 60 % 60, 2);
    put_padded(out, ":", moment.seconds % 60, 2);
    put_fraction(out, moment.micros, digits);
}

static int64_t time_of_day(Moment moment)
{
    return (moment.seconds % SECONDS_PER_DAY + SECONDS_PER_DAY) % SECONDS_PER_DAY;
}

/* With `digits` negative, only the date. Java gives a sign to a year that is not of four digits. */
static bool put_iso(Buf *out, Moment moment, int32_t digits)
{
    const time_t seconds = moment.seconds;
    struct tm fields;

    if (moment.infinity) {
        put_quoted(out, moment.infinity > 0 ? "infinity" : "-infinity");
        return true;
    }
    if (!gmtime_r(&seconds, &fields))
        return false;

    const int year = fields.tm_year + 1900;
    put_padded(out, year < 0 ? "\"-" : year > 9999 ? "\"+" : "\"", abs(year), 4);
    put_padded(out, "-", fields.tm_mon + 1, 2);
    put_padded(out, "-", fields.tm_mday, 2);
    if (digits >= 0)
        put_clock(out, "T", (Moment){time_of_day(moment), moment.micros, 0}, digits);
    buf_puts(out, "Z\"");
    return true;
}

static int32_t precision_of(const Mapping *mapping)
{
    return mapping->column.typmod < 0 ? FULL_PRECISION
                                      : MIN(mapping->column.typmod, FULL_PRECISION);
}

static int64_t units_per_second(const Mapping *mapping)
{
    const TimeMode mode = mapping->dialect->times;
    const bool adapts = mode == TIMES_ADAPTIVE ||
                        (mode == TIMES_ADAPTIVE_MICROS && mapping->column.oid == TIMESTAMP_OID);

    if (mode == TIMES_CONNECT || (adapts && precision_of(mapping) <= MILLI_PRECISION))
        return 1000;
    return mode == TIMES_NANOS ? 1000 * MICROS_PER_SECOND : MICROS_PER_SECOND;
}

static bool convert_date(Buf *out, const Mapping *mapping, const char *text)
{
    Moment moment;

    if (!parse(text, true, &moment))
        return false;
    if (mapping->dialect->times == TIMES_ISO)
        return put_iso(out, moment, -1);
    return put_integer(out, moment.infinity > 0   ? LAST_DAY
                            : moment.infinity < 0 ? FIRST_DAY
                                                  : moment.seconds / SECONDS_PER_DAY);
}

static bool convert_timestamp(Buf *out, const Mapping *mapping, const char *text)
{
    const int64_t per_second = units_per_second(mapping);
    Moment moment;

    if (!parse(text, true, &moment))
        return false;
    if (mapping->column.oid == TIMESTAMPTZ_OID)
        return put_iso(out, moment, precision_of(mapping));
    if (mapping->dialect->times == TIMES_ISO)
        return put_iso(out, moment, 0);
    if (!moment.infinity)
        return put_in_units(out, moment, per_second);
    if (per_second > MICROS_PER_SECOND)
        return put_integer(out, moment.infinity > 0 ? INT64_MAX : INT64_MIN);
    return put_integer(out, (moment.infinity > 0 ? LAST_MICROSECOND : FIRST_MICROSECOND) /
                                (MICROS_PER_SECOND / per_second));
}

static bool convert_time(Buf *out, const Mapping *mapping, const char *text)
{
    Moment moment;

    if (!parse(text, false, &moment))
        return false;
    if (mapping->column.oid == TIME_OID && mapping->dialect->times != TIMES_ISO)
        return put_in_units(out, moment, units_per_second(mapping));
    if (strcmp(text, "24:00:00") != 0 && strcmp(text, "24:00:00+00") != 0)
        moment.seconds = time_of_day(moment);
    put_clock(out, "\"", moment, 0);
    buf_puts(out, "Z\"");
    return true;
}

typedef struct {
    int64_t years;
    int64_t months;
    int64_t days;
    int64_t sign; /* of the time */
    Moment time;
} Interval;

/* "1 year -2 mons +3 days -04:05:06.5" */
static bool parse_interval(const char *text, Interval *interval)
{
    for (*interval = (Interval){.sign = 1}; *text; take(&text, ' ')) {
        const int64_t sign = take(&text, '-') ? -1 : 1;

        take(&text, '+');
        const char *after = text + strspn(text, "0123456789");
        if (*after == ':') {
            interval->sign = sign;
            interval->time = take_clock(&text);
            return !*text;
        }
        if (after == text || *after != ' ')
            return false;
        *(after[1] == 'y'   ? &interval->years
          : after[1] == 'm' ? &interval->months
                            : &interval->days) = sign * (take_number(&text) % INT64_C(10000000000));
        text = after + 1 + strcspn(after + 1, " ");
    }
    return true;
}

static bool convert_interval(Buf *out, const Mapping *mapping, const char *text)
{
    Interval span;

    if (mapping->dialect->interval_strings && strstr(text, "infinity")) {
        put_quoted(out, text);
        return true;
    }
    if (!parse_interval(text, &span))
        return false;

    const int64_t seconds = span.time.seconds;
    if (!mapping->dialect->interval_strings)
        return put_in_units(out,
                            (Moment){(span.years * 12 + span.months) * SECONDS_PER_MONTH +
                                         span.days * SECONDS_PER_DAY + span.sign * seconds,
                                     span.sign * span.time.micros, 0},
                            MICROS_PER_SECOND);

    buf_printf(out, "\"P%" PRId64 "Y%" PRId64 "M%" PRId64 "DT%" PRId64 "H%" PRId64 "M%s%" PRId64,
               span.years, span.months, span.days, span.sign * (seconds / 3600),
               span.sign * (seconds / 60 % 60),
               span.sign < 0 && (seconds % 60 != 0 || span.time.micros != 0) ? "-" : "",
               seconds % 60);
    put_fraction(out, span.time.micros, 0);
    buf_puts(out, "S\"");
    return true;
}

static bool choose_count(Mapping *mapping, bool dated)
{
    Converter *convert = dated ? convert_timestamp : convert_time;
    const char *zero = dated ? "1970-01-01 00:00:00" : "00:00:00";
    const int64_t per_second = units_per_second(mapping);
    const char *name = dated ? PREFIX "Timestamp" : PREFIX "Time";

    if (mapping->dialect->times == TIMES_ISO)
        return mapping_set(mapping, convert, TYPE("string"),
                           dated ? PREFIX "IsoTimestamp" : PREFIX "IsoTime", zero);
    if (mapping->dialect->times == TIMES_CONNECT)
        name = dated ? CONNECT "Timestamp" : CONNECT "Time";
    else if (per_second == MICROS_PER_SECOND)
        name = dated ? PREFIX "MicroTimestamp" : PREFIX "MicroTime";
    else if (per_second > MICROS_PER_SECOND)
        name = dated ? PREFIX "NanoTimestamp" : PREFIX "NanoTime";
    return mapping_set(mapping, convert,
                       !dated && per_second < MICROS_PER_SECOND ? TYPE("int32") : TYPE("int64"),
                       name, zero);
}

bool times_choose(Mapping *mapping)
{
    const TimeMode mode = mapping->dialect->times;
    const bool spelled = mapping->dialect->interval_strings;

    switch (mapping->column.oid) {
    case DATE_OID:
        return mapping_set(mapping, convert_date,
                           mode == TIMES_ISO ? TYPE("string") : TYPE("int32"),
                           mode == TIMES_ISO       ? PREFIX "IsoDate"
                           : mode == TIMES_CONNECT ? CONNECT "Date"
                                                   : PREFIX "Date",
                           "1970-01-01");
    case TIME_OID:
    case TIMESTAMP_OID:
        return choose_count(mapping, mapping->column.oid == TIMESTAMP_OID);
    case TIMETZ_OID:
        return mapping_set(mapping, convert_time, TYPE("string"), PREFIX "ZonedTime", "00:00:00");
    case TIMESTAMPTZ_OID:
        return mapping_set(mapping, convert_timestamp, TYPE("string"), PREFIX "ZonedTimestamp",
                           "1970-01-01 00:00:00");
    case INTERVAL_OID:
        return mapping_set(mapping, convert_interval, spelled ? TYPE("string") : TYPE("int64"),
                           spelled ? PREFIX "Interval" : PREFIX "MicroDuration", "00:00:00");
    default:
        return false;
    }
}

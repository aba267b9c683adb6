#include "rules/scramble.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "rules/keyed.h"

enum {
    ROUNDS = 4,
    SHORT_ROUNDS = 10, /* small halves need more */
    SHORT_TEXT = 20,
    BLOCK = 128,
    STRAY = 0x200000, /* past all that UTF-8 can hold */
    SECONDS_A_DAY = 86400,
    FIRST_DAY = -2440588, /* 24 November 4714 BC, counted from 1970 */
};

/* Code points that stand in for each other. `lower` is the first of their lowercase forms. */
typedef struct {
    uint32_t first;
    uint32_t count;
    uint32_t lower;
} Alphabet;

/* Letters and numerals that have no run of their like beside them. They are counted from STRAY. */
static const uint16_t strays[] = {
    0xaa,  0xb5,  0xba,  0xdf, 0xff,       /* ª µ º ß ÿ */
    0xb2,  0xb3,  0xb9,  0xbc, 0xbd, 0xbe, /* ² ³ ¹ ¼ ½ ¾ */
    0x390, 0x3b0, 0x3c2,                   /* ΐ ΰ ς */
};

static const Alphabet alphabets[] = {
    {'0', 10, '0'},          {'a', 26, 'a'},          {'A', 26, 'a'},
    {0xc0, 23, 0xe0},        {0xd8, 7, 0xf8},         {0xe0, 23, 0xe0},     /* accented Latin */
    {0xf8, 7, 0xf8},         {0x391, 17, 0x3b1},      {0x3a3, 7, 0x3c3},    /* Greek */
    {0x3b1, 17, 0x3b1},      {0x3c3, 7, 0x3c3},       {0x410, 32, 0x430},   /* Cyrillic */
    {0x430, 32, 0x430},      {0x5d0, 27, 0x5d0},      {0x621, 26, 0x621},   /* Hebrew, Arabic */
    {0x641, 10, 0x641},      {0x3041, 86, 0x3041},    {0x30a1, 90, 0x30a1}, /* kana */
    {0x4e00, 20992, 0x4e00}, {0xac00, 11172, 0xac00},                       /* Han, Hangul */
    {STRAY, 5, 0xaa},        {STRAY + 5, 6, 0xb2},    {STRAY + 11, 3, 0x390},
};

/* A character that is to be replaced. */
typedef struct {
    uint32_t at;
    uint32_t first;
    uint16_t count;
    uint8_t width; /* in bytes */
} Place;

/* Any other character from U+0100 on goes by its block, less the alphabets and strays in that. */
static Alphabet alphabet_of(uint32_t code)
{
    uint32_t first = code / BLOCK * BLOCK;
    uint32_t end = first + BLOCK;

    if (code < BLOCK && !isalnum((int) code))
        return (Alphabet){code, 1, code};
    for (const Alphabet *a = alphabets; a < alphabets + LENGTH(alphabets); a++) {
        if (code - a->first < a->count)
            return *a;
        if (a->first > code)
            end = MIN(end, a->first);
        else
            first = MAX(first, a->first + a->count);
    }
    for (size_t i = 0; i < LENGTH(strays) && code >= 0x100; i++) {
        if (strays[i] > code)
            end = MIN(end, strays[i]);
        else
            first = MAX(first, strays[i] + 1U);
    }
    return code < 0x100 ? (Alphabet){code, 1, code} : (Alphabet){first, end - first, first};
}

/* The length of the UTF-8 character there; 1, with the byte as its code, if there is none. */
static uint8_t read_character(Bytes text, size_t at, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t lead = text.data[at];
    const uint8_t width = lead < 0xc0 || lead > 0xf4 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint32_t value = lead & (0x7fU >> width);

    *code = lead;
    for (size_t i = 1; i < width; i++) {
        if (at + i >= text.len || (text.data[at + i] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | (text.data[at + i] & 0x3fU);
    }
    if (width == 1 || value < least[width])
        return 1;
    *code = value;
    for (uint32_t i = 0; i < LENGTH(strays) && width == 2; i++)
        *code = value == strays[i] ? STRAY + i : *code;
    return width;
}

static void write_character(uint8_t *at, uint8_t width, uint32_t code)
{
    code = code >= STRAY ? strays[code - STRAY] : code;
    for (size_t i = width - 1U; i > 0; i--, code >>= 6)
        at[i] = (uint8_t) (0x80 | (code & 0x3f));
    at[0] = (uint8_t) (width > 1 ? 0xff00U >> width | code : code);
}

/* A Feistel network, in which each half in turn is shifted by a hash of the other and the shape. */
static void permute(const Place *places, uint16_t *values, size_t count, Buf *shape)
{
    const size_t shape_len = shape->len;
    const size_t bounds[] = {0, (count + 1) / 2, count};
    const unsigned rounds = count <= 1 ? 1 : count < SHORT_TEXT ? SHORT_ROUNDS : ROUNDS;

    for (unsigned round = 0; round < rounds; round++) {
        const size_t own = round % 2;
        const uint32_t least = count == 1; /* or a whole alphabet might stay as it is */

        shape->len = shape_len;
        buf_put_u8(shape, (uint8_t) round);

        uint8_t *at = buf_extend(shape, 2 * (bounds[2 - own] - bounds[1 - own]));
        for (size_t i = bounds[1 - own]; i < bounds[2 - own]; i++) {
            *at++ = (uint8_t) (values[i] >> 8);
            *at++ = (uint8_t) values[i];
        }

        Dice dice = keyed_dice(DICE_SCRAMBLE, buf_bytes(shape));
        for (size_t i = bounds[own]; i < bounds[own + 1]; i++) {
            const uint32_t sum = values[i] + least + dice_roll(&dice, places[i].count - least);

            values[i] = (uint16_t) (sum - (sum >= places[i].count) * (uint32_t) places[i].count);
        }
    }
}

void scramble_text(Buf *out, Bytes text, size_t kept)
{
    static Buf shape;
    Place *places = xrealloc(NULL, (text.len + 1) * sizeof *places);
    uint16_t *values = xrealloc(NULL, (text.len + 1) * sizeof *values);
    const size_t start = out->len;
    size_t count = 0;

    buf_put(out, text.data, text.len);
    for (size_t at = 0; at < text.len;) {
        uint32_t code = 0;
        const uint8_t width = read_character(text, at, &code);
        Alphabet alphabet =
            width == 1 && code >= 0x80 ? (Alphabet){0x80, 0x80, 0x80} : alphabet_of(code);

        if (alphabet.first == '0' && kept > 0) {
            alphabet = (Alphabet){code, 1, code};
            kept--;
        }
        buf_put_u16(&shape, (uint16_t) alphabet.lower);
        if (alphabet.count > 1) {
            values[count] = (uint16_t) (code - alphabet.first);
            places[count++] =
                (Place){(uint32_t) at, alphabet.first, (uint16_t) alphabet.count, width};
        }
        at += width;
    }

    permute(places, values, count, &shape);
    for (size_t i = 0; i < count; i++)
        write_character(out->data + start + places[i].at, places[i].width,
                        places[i].first + values[i]);
    buf_reset(&shape, BUFSIZ);
    free(values);
    free(places);
}

/* The digits at `*at`, which is moved past them; -1 unless there are `least` to seven. */
static int read_number(Bytes text, size_t *at, size_t least)
{
    const size_t start = *at;
    int number = 0;

    for (; *at < text.len && *at - start < 7 && isdigit(text.data[*at]); (*at)++)
        number = number * 10 + text.data[*at] - '0';
    return *at - start >= least ? number : -1;
}

static bool pass_dash(Bytes text, size_t *at)
{
    return *at < text.len && text.data[(*at)++] == '-';
}

/* What may follow a date, and pass as it is. */
static bool is_time_of_day(Bytes rest)
{
    for (size_t i = 0; i < rest.len; i++) {
        if (!strchr("0123456789:.+- TZBC", rest.data[i]))
            return false;
    }
    return true;
}

/* The calendar is cut into runs of days, and each is rotated by an amount of its own. */
static int64_t move_day(int64_t day, int64_t origin, uint32_t days)
{
    const int64_t length = (int64_t) days + 1;
    const int64_t start = origin + (day - origin) / length * length;
    uint8_t message[2 * sizeof(uint32_t)];

    store_u32(message, (uint32_t) start);
    store_u32(message + sizeof(uint32_t), days);

    Dice dice = keyed_dice(DICE_DATE, (Bytes){message, sizeof message});
    return start + (day - start + 1 + dice_roll(&dice, days)) % length;
}

static int64_t day_of(int year, int month, int day)
{
    return timegm(&(struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day}) /
           SECONDS_A_DAY;
}

bool scramble_date(Buf *out, Bytes text, uint32_t days)
{
    const bool bc = text.len > 3 && memcmp(text.data + text.len - 3, " BC", 3) == 0;
    size_t at = 0;
    const int year = read_number(text, &at, 4);
    const int month = pass_dash(text, &at) ? read_number(text, &at, 2) : -1;
    const int day = pass_dash(text, &at) ? read_number(text, &at, 2) : -1;

    if (!is_time_of_day((Bytes){text.data + at, text.len - at}) || year < 1 || month < 1 ||
        month > 12 || day < 1 || day > 31)
        return false;

    /* Many applications know only the years 1 to 9999, so no date leaves them. */
    const int64_t from = day_of(bc ? 1 - year : year, month, day);
    const int64_t low = bc ? FIRST_DAY : day_of(year > 9999 ? 10000 : 1, 1, 1);
    const int64_t high = bc ? day_of(1, 1, 1) : year > 9999 ? INT64_MAX : day_of(10000, 1, 1);
    int64_t to = move_day(from, low, days);

    while (to >= high && from < high)
        to = move_day(to, low, days);

    const time_t seconds = to * SECONDS_A_DAY;
    struct tm moved = {0};

    gmtime_r(&seconds, &moved);
    buf_printf(out, "%04d-%02d-%02d", bc ? -1899 - moved.tm_year : moved.tm_year + 1900,
               moved.tm_mon + 1, moved.tm_mday);
    buf_put(out, text.data + at, text.len - at);
    return true;
}

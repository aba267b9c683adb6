#include "rules/fake.h"

#include <ctype.h>

#include "rules/keyed.h"
#include "rules/scramble.h"
#include "rules/words.h"

#define EMAIL_DOMAIN "@example.com"

enum {
    TAG_LENGTH = 14, /* 65 bits: a hundred million values share one once in some thousand tries */
    EMAIL_ENDING = TAG_LENGTH + sizeof EMAIL_DOMAIN - 1,
    SHORTEST_DIALLED = 7,
};

size_t fake_least_width(Fake fake, bool distinct)
{
    return fake == FAKE_EMAIL ? EMAIL_ENDING : distinct && fake_repeats(fake) ? TAG_LENGTH : 1;
}

bool fake_ignores_widths(Fake fake, size_t one, size_t other)
{
    return one == other || MIN(one, other) >= FAKE_WIDEST ||
           (fake != FAKE_EMAIL && !fake_repeats(fake));
}

static void put_word(Buf *out, Dice *dice, WordList list, const char *before)
{
    buf_puts(out, before);
    buf_puts(out, words_at(list, dice_roll(dice, words_count(list))));
}

/* About as long as the value. */
static void put_prose(Buf *out, Dice *dice, Bytes value)
{
    const size_t start = out->len;
    size_t characters = 0;

    for (size_t i = 0; i < value.len; i++)
        characters += (value.data[i] & 0xc0) != 0x80;
    do
        put_word(out, dice, WORDS_PROSE, out->len > start ? " " : "");
    while (out->len - start < characters);
    out->len = start + MAX(characters, 1);
    out->data[start] = (uint8_t) toupper(out->data[start]);
}

static void put_words(Buf *out, Fake fake, Dice *dice, Bytes value)
{
    const size_t start = out->len;

    if (fake == FAKE_TEXT) {
        put_prose(out, dice, value);
    } else if (fake == FAKE_ADDRESS) {
        buf_printf(out, "%u", 1 + dice_roll(dice, 9999));
        put_word(out, dice, WORDS_STREETS, " ");
        put_word(out, dice, WORDS_STREET_KINDS, " ");
    } else {
        put_word(out, dice, fake == FAKE_LAST_NAME ? WORDS_LAST_NAMES : WORDS_FIRST_NAMES, "");
        if (fake == FAKE_NAME || fake == FAKE_EMAIL)
            put_word(out, dice, WORDS_LAST_NAMES, fake == FAKE_NAME ? " " : ".");
    }
    for (size_t i = start; fake == FAKE_EMAIL && i < out->len; i++)
        out->data[i] = (uint8_t) tolower(out->data[i]);
}

/* Cuts what was put from `start` on to that length, and to a letter or a digit. */
static void shorten(Buf *out, size_t start, size_t length)
{
    out->len = start + MIN(out->len - start, length);
    while (out->len > start && !isalnum(out->data[out->len - 1]))
        out->len--;
}

/* The words give way to the tag, which is what keeps values apart. */
static void put_made_up(Buf *out, Fake fake, Bytes value, size_t width, bool unique)
{
    const size_t start = out->len;
    const size_t ending = fake == FAKE_EMAIL              ? EMAIL_ENDING
                          : unique && width >= TAG_LENGTH ? TAG_LENGTH
                                                          : 0;
    Dice dice = keyed_dice(DICE_WORDS, value);
    uint8_t tag[TAG_LENGTH];

    for (size_t i = 0; i < TAG_LENGTH; i++)
        tag[i] = (uint8_t) ((i == 0 && fake != FAKE_EMAIL ? 'A' : 'a') + dice_roll(&dice, 26));

    /* A value may be one of our words, and should not be given itself. */
    do {
        out->len = start;
        put_words(out, fake, &dice, value);
        if (fake == FAKE_TEXT && ending > 0) /* so that the width matters no more than for others */
            shorten(out, start, MAX(out->len - start, FAKE_WIDEST) - ending - 1);
        shorten(out, start, ending == 0 ? width : width - MIN(width, ending + 1));
    } while (ending == 0 && out->len - start == value.len &&
             memcmp(out->data + start, value.data, value.len) == 0);

    if (ending > 0 && out->len > start)
        buf_put_u8(out, fake == FAKE_EMAIL                                  ? '.'
                        : fake == FAKE_FIRST_NAME || fake == FAKE_LAST_NAME ? '-'
                                                                            : ' ');
    buf_put(out, tag, ending > 0 ? TAG_LENGTH : 0);
    buf_puts(out, fake == FAKE_EMAIL ? EMAIL_DOMAIN : "");
}

/* A whole number keeps the start of its country code or its trunk prefix. */
static size_t count_dialling_digits(Bytes number)
{
    size_t digits = 0;

    for (size_t i = 0; i < number.len; i++)
        digits += isdigit(number.data[i]) != 0;
    return digits < SHORTEST_DIALLED ? 0 : number.data[0] == '+' || number.data[0] == '0' ? 2 : 1;
}

static bool is_endless(Bytes date)
{
    const size_t sign = date.data[0] == '-';

    return date.len == sign + strlen("infinity") &&
           memcmp(date.data + sign, "infinity", date.len - sign) == 0;
}

void fake_put(Buf *out, const Rule *rule, Bytes value, size_t width, bool unique)
{
    if (value.len == 0)
        return;
    if (rule->fake == FAKE_DATE_SHIFT && is_endless(value))
        buf_put(out, value.data, value.len);
    else if (rule->fake == FAKE_EMAIL || fake_repeats(rule->fake))
        put_made_up(out, rule->fake, value, width, unique);
    else if (rule->fake != FAKE_DATE_SHIFT || !scramble_date(out, value, rule->days))
        scramble_text(out, value, rule->fake == FAKE_PHONE ? count_dialling_digits(value) : 0);
}

/* The scramble mask, over all of Unicode. */
#include "rules/scramble.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

#include "lib/check.h"
#include "rules/keyed.h"

enum {
    CODES = 0x20000 /* the planes beyond have only Han, in whole blocks */
};

static void every_character(void)
{
    bool *taken = xcalloc(CODES, sizeof *taken);
    Buf out = {0};

    CHECK(setlocale(LC_CTYPE, "C.UTF-8") && setenv(KEY_VARIABLE, "0123456789abcdef", 1) == 0);
    for (wchar_t code = 1; code < CODES; code++) {
        char text[MB_LEN_MAX];
        const int width = wctomb(text, code);
        wchar_t result = 0;

        if (width < 0)
            continue;
        out.len = 0;
        scramble_text(&out, (Bytes){(const uint8_t *) text, (size_t) width}, 0);
        CHECK(mbtowc(&result, (const char *) out.data, out.len) == width && result < CODES);
        CHECK(result != code || !(iswalnum((wint_t) code) || wcschr(L"²³¹¼½¾", code)));
        CHECK(!taken[result]);
        taken[result] = true;
    }
    buf_free(&out);
    free(taken);
}

int main(void)
{
    static const Test tests[] = {
        {"no letter or digit stays as it is, and no two become one", every_character},
    };
    return tests_run(tests, LENGTH(tests));
}

#include "base/lsn.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

LsnText lsn_text(Lsn lsn)
{
    LsnText out;
    (void) snprintf(out.text, sizeof out.text, "%" PRIX32 "/%" PRIX32, (uint32_t) (lsn >> 32),
                    (uint32_t) lsn);
    return out;
}

static bool is_half(const char *text, char followed_by)
{
    const size_t digits = strspn(text, "0123456789abcdefABCDEF");
    return digits >= 1 && digits <= 8 && text[digits] == followed_by;
}

bool lsn_parse(const char *text, Lsn *lsn)
{
    const char *slash = strchr(text, '/');

    if (!slash || !is_half(text, '/') || !is_half(slash + 1, '\0'))
        return false;
    *lsn = (Lsn) strtoul(text, NULL, 16) << 32 | strtoul(slash + 1, NULL, 16);
    return true;
}

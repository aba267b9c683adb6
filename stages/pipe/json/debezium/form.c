#include "form.h"

#include <openssl/crypto.h>

#include "base/base64.h"

void put_as_base64(Buf *out, Bytes bytes)
{
    buf_put_u8(out, '"');
    base64_put(out, bytes);
    buf_put_u8(out, '"');
}

bool take_hex(Buf *out, const char *text)
{
    const size_t room = strlen(text) / 2;
    size_t len = 0;
    const bool valid = !*text || OPENSSL_hexstr2buf_ex(buf_reserve(out, room), room, &len, text, 0);

    out->len += len;
    return valid;
}

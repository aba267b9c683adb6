#include "arrays.h"

#include <stdlib.h>

#include "base/mem.h"
#include "format/builtin.h"

enum {
    ROWS_AT = 12, /* in the header */
};

Arrays arrays_new(size_t width)
{
    static const uint32_t header[] = {1 /* dimension */, 1 /* may hold NULL */, TEXT_OID,
                                      0 /* rows */, 1 /* lower bound */};
    const Arrays arrays = {
        .width = width,
        .bytes = xcalloc(width, sizeof *arrays.bytes),
        .values = xcalloc(width, sizeof *arrays.values),
        .lengths = xcalloc(width, sizeof *arrays.lengths),
        .formats = xcalloc(width, sizeof *arrays.formats),
    };

    for (size_t k = 0; k < width; k++) {
        for (size_t i = 0; i < LENGTH(header); i++)
            buf_put_u32(&arrays.bytes[k], header[i]);
    }
    return arrays;
}

void arrays_add(Arrays *arrays, const Form *form, const Row *row)
{
    for (size_t k = 0; k < arrays->width; k++)
        value_put(&arrays->bytes[k], argument_value(&form->arguments[k], row));
    arrays->rows++;
}

void arrays_finish(Arrays *arrays)
{
    for (size_t k = 0; k < arrays->width; k++) {
        store_u32(arrays->bytes[k].data + ROWS_AT, arrays->rows);
        arrays->values[k] = (const char *) arrays->bytes[k].data;
        arrays->lengths[k] = (int) arrays->bytes[k].len;
        arrays->formats[k] = 1;
    }
}

void arrays_free(Arrays *arrays)
{
    for (size_t k = 0; k < arrays->width; k++)
        buf_free(&arrays->bytes[k]);
    free(arrays->formats);
    free(arrays->lengths);
    free((void *) arrays->values);
    free(arrays->bytes);
}

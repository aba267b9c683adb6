#include "base/mem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/self.h"

static void *checked(void *memory)
{
    if (!memory) {
        /* Not die(), which allocates. */
        (void) fprintf(stderr, "%s: error: out of memory\n", self_name());
        exit(PGS_EXIT_FAILURE);
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

void *xrealloc(void *old, size_t size)
{
    return checked(realloc(old, MAX(size, 1)));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t len)
{
    return checked(strndup(text, len));
}

char *xvsprintf(const char *format, va_list args)
{
    char *text = NULL;
    return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xsprintf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvsprintf(format, args);
    va_end(args);
    return text;
}

void *xgrow(void *array, size_t count, size_t size)
{
    if ((count & (count - 1)) == 0)
        array = xrealloc(array, MAX(count * 2, 1) * size);
    memset((char *) array + count * size, 0, size);
    return array;
}

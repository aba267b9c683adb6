/* Allocation that exits when memory runs out, so that no caller checks for NULL. */
#ifndef PGS_BASE_MEM_H
#define PGS_BASE_MEM_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* For borrowed bytes that are known to lie in writable memory. */
#define UNCONST(bytes)                                                                             \
    (((union {                                                                                     \
         const uint8_t *borrowed;                                                                  \
         uint8_t *own;                                                                             \
     }){bytes})                                                                                    \
         .own)

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Appends a zeroed element to a growing array, and yields a pointer to it. */
#define APPEND(array, count)                                                                       \
    ((array) = xgrow(array, count, sizeof *(array)), &(array)[(count)++]) /* NOLINT */

void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xrealloc(void *old, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t len) NEVER_NULL;
char *xsprintf(const char *format, ...) PRINTF(1, 2) NEVER_NULL;
char *xvsprintf(const char *format, va_list args) PRINTF(1, 0) NEVER_NULL;

/* For APPEND: makes element `count` exist. The capacity is the next power of two. */
void *xgrow(void *array, size_t count, size_t size) NEVER_NULL;

#endif

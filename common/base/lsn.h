/* Positions in the source's write-ahead log. */
#ifndef PGS_BASE_LSN_H
#define PGS_BASE_LSN_H

#include <stdbool.h>
#include <stdint.h>

typedef uint64_t Lsn;

#define LSN_NONE ((Lsn) 0)
#define LSN_NEVER UINT64_MAX

typedef struct {
    char text[18];
} LsnText;

/* `lsn_text(x).text` lasts to the end of the enclosing expression. */
LsnText lsn_text(Lsn lsn);

/* Reads "16/B374D848", in either case. */
bool lsn_parse(const char *text, Lsn *lsn);

#endif

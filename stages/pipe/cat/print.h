/* A line of text for each frame, or for each row of a copy. It is for people, and may change. */
#ifndef PGS_CAT_PRINT_H
#define PGS_CAT_PRINT_H

#include "base/oidmap.h"
#include "format/header.h"

/* `Printer p = {0}` is ready for use. */
typedef struct {
    Header header;
    OidMap tables;
    uint32_t copying; /* the table whose rows these are */
    Buf line;
} Printer;

void printer_take(Printer *printer, const Frame *frame);

/* Appends text of the header's encoding as UTF-8, with nothing that a terminal would act on. */
void put_legible(Buf *line, const Header *header, const char *text);

/* Appends where a stream comes from. */
void put_source(Buf *line, const Header *header);

#endif

/* Small files that people write, as their editors save them. */
#ifndef PGS_BASE_TEXTFILE_H
#define PGS_BASE_TEXTFILE_H

#include "base/buf.h"

/*
 * Reads a file in UTF-8 or UTF-16, with or without a byte order mark, and returns plain UTF-8.
 * Anything else exits with PGS_EXIT_USAGE. `what` names the kind of file.
 */
Buf textfile_read(const char *path, const char *what);

#endif

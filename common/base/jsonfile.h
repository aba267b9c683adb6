/* JSON files that people write, such as job files. */
#ifndef PGS_BASE_JSONFILE_H
#define PGS_BASE_JSONFILE_H

#include <jansson.h>

/*
 * Reads one JSON object, in UTF-8 or UTF-16, with or without a byte order mark. Anything else
 * exits with PGS_EXIT_USAGE and the line and column. `what` names the kind of file.
 */
json_t *jsonfile_read_object(const char *path, const char *what);

#endif

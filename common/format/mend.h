/* Appending to a file of streams whose last writer may have been killed. */
#ifndef PGS_FORMAT_MEND_H
#define PGS_FORMAT_MEND_H

#include "format/writer.h"

/*
 * Opens the file, or creates it for this user alone, and locks it. A last stream that lacks its
 * END is cut back to its last whole unit and ended. Any other damage exits, with the file as it
 * was.
 */
int mend_open_for_append(const char *path);

/* Opens it so, and has the writer append all of its frames there too. */
void mend_and_tee(Writer *writer, const char *path);

#endif

/* The result of a comparison. */
#ifndef PGS_VERIFY_SHOW_H
#define PGS_VERIFY_SHOW_H

#include "subject.h"

/* Prints it, and returns the exit code. `strays` lists the tables that are not even published. */
ExitCode show_result(Conn *source, Subject *subjects, size_t count, const char *strays,
                     Lsn position);

#endif

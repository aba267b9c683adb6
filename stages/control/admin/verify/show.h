/* The result of a comparison. */
#ifndef PGS_VERIFY_SHOW_H
#define PGS_VERIFY_SHOW_H

#include "subject.h"

typedef struct {
    Subject *subjects; /* largest first */
    size_t count;
    Lsn position; /* these two as in the last Pool */
    Lsn stuck_at;
    json_t *drift; /* see drift.h; NULL unless the schemas were compared */
    bool cut_over; /* so the target has writes of its own, and nothing is to be repaired */
} Comparison;

/* Prints it, and returns the exit code. `strays` lists the tables that are not even published. */
ExitCode show_result(Conn *source, const Comparison *comparison, const char *strays);

#endif

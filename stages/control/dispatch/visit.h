/* One session with one host's agent. */
#ifndef PGS_DISPATCH_VISIT_H
#define PGS_DISPATCH_VISIT_H

#include "base/buf.h"
#include "job/hosts.h"

typedef struct {
    bool started;  /* the host took the work */
    bool finished; /* and saw it through, to `code` */
    int code;
    const char *trouble; /* otherwise, what became of the session */
} Outcome;

/* Hands over the order, and stays until the work ends or the host is lost. A stop is passed on. */
Outcome visit(const Settings *settings, const Host *host, Bytes order);

#endif

/* Sessions on both servers that all see one position, and run queries side by side. */
#ifndef PGS_VERIFY_POOL_H
#define PGS_VERIFY_POOL_H

#include "base/lsn.h"
#include "pg/conn.h"

typedef enum {
    SOURCE,
    TARGET,
    SIDES,
} Side;

typedef struct {
    Side side;
    char *sql;
    int workers;      /* that the server may add */
    PGresult *result; /* NULL if a table or column that it names has gone */
} Task;

typedef struct {
    Conn *conn;
    Side side;
    Task *task; /* NULL while it is idle */
} Lane;

typedef struct {
    const Settings *settings;
    Lane *lanes; /* the first SIDES of them are one of each side */
    size_t count;
    Lsn position;
    Lsn stuck_at; /* the target's, if a change that cannot be applied keeps it short of that */
} Pool;

/*
 * Opens `width` sessions a side. The two given are only for steering. False if the job could not
 * be held at the source's snapshot, and is not stuck; close the pool either way.
 */
bool pool_open(Pool *pool, Conn *source, Conn *target, size_t width);

/* For a job that has been cut over, which must not move: each session sees its server as it is. */
void pool_open_as_they_stand(Pool *pool, Conn *source, size_t width);

void pool_close(Pool *pool);

/* Starts them in order. A table is locked only while its query runs. */
void pool_run(Pool *pool, Task *tasks, size_t count);

/* Frees the SQL and the result. */
void task_free(Task *task);

#endif

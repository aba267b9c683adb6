/* What each place that can keep a job's state must do. Only the store's own files include this. */
#ifndef PGS_STORE_HOME_H
#define PGS_STORE_HOME_H

#include <jansson.h>
#include <time.h>

#include "base/oidmap.h"
#include "pg/conn.h"
#include "store/states.h"

typedef struct Store Store;

/* Each is the function of that name in store.h. */
typedef struct {
    bool (*claim)(Store *store, int64_t wait_ms);
    bool (*is_claimed)(Store *store);
    bool (*poll)(Store *store);
    Job (*read)(Store *store);
    void (*begin)(Store *store, const Header *header);
    void (*forget)(Store *store);
    json_t *(*read_look)(Store *store);
    void (*keep_look)(Store *store, const json_t *look);
    OidMap (*read_tables)(Store *store);
    void (*request_copies)(Store *store, const OidMap *tables);
    size_t (*move_tables)(Store *store, const char *tables, TableState from, TableState to,
                          Lsn snapshot);
    void (*note_failure)(Store *store, const Failure *failure);
    void (*note_wait)(Store *store, const char *reason);

    /* For a home that keeps a record; see record.h. Saving ends what a locking load has begun. */
    json_t *(*load)(Store *store, bool locking);
    void (*save)(Store *store, const json_t *record);
} Home;

struct Store {
    SinkKind sink;
    const Home *home;
    Conn *conn;

    int claim_fd; /* these three are a folder's */
    int record_fd;
    struct timespec record_changed;

    json_t *unkept_look; /* these two are for a source that cannot keep them */
    json_t *unkept_record;
};

extern const Home target_home;
extern const Home folder_home;
extern const Home source_home;

/* For a home on a server: reads what that has sent unasked. True if it concerns this job. */
bool home_poll_session(Store *store);

bool source_home_lasts(Store *store);

#endif

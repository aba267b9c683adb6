/* What each place that can keep a job's state must do. Only the store's own files include this. */
#ifndef PGS_STORE_BACKEND_H
#define PGS_STORE_BACKEND_H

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
    json_t *(*load_reading)(Store *store);
    void (*keep_reading)(Store *store, const json_t *reading);
    OidMap (*read_tables)(Store *store);
    void (*request_copies)(Store *store, const OidMap *tables);
    size_t (*move_tables)(Store *store, const char *tables, TableState from, TableState to,
                          Lsn snapshot);
    void (*note_failure)(Store *store, const Failure *failure);
    void (*note_wait)(Store *store, const char *reason);
    json_t *(*report)(Store *store, const Job *job);
    json_t *(*read_skips)(Store *store);
    void (*skip)(Store *store, Lsn commit_lsn);

    /*
     * For a backend that keeps a record; see record.h. Saving ends what a locking load has begun.
     */
    json_t *(*load)(Store *store, bool locking);
    void (*save)(Store *store, const json_t *record);
} Backend;

struct Store {
    const Settings *settings;
    SinkKind sink;
    const Backend *backend;
    Conn *conn;

    int claim_fd; /* these three are a folder's */
    int record_fd;
    struct timespec record_changed;

    json_t *unkept_reading; /* these two are for a source that cannot keep them */
    json_t *unkept_record;
};

extern const Backend target_backend;
extern const Backend folder_backend;
extern const Backend source_backend;

/* For a backend on a server: reads what that has sent unasked. True if it concerns this job. */
bool backend_poll_session(Store *store);

bool source_backend_lasts(Store *store);
char *source_backend_marker(Store *store);
void source_backend_interrupt(Store *store);

json_t *target_backend_report(Store *store, const Job *job);

#endif

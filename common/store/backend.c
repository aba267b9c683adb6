#include "store/backend.h"

bool backend_poll_session(Store *store)
{
    bool notified = false;

    if (!PQconsumeInput(store->conn->pg))
        die(PGS_EXIT_TRANSIENT, "could not keep the claim on the job: its session has ended");
    for (PGnotify *notice = NULL; (notice = PQnotifies(store->conn->pg)); PQfreemem(notice))
        notified |= strcmp(notice->extra, setting_text(store->settings, SET_JOB)) == 0;
    return notified;
}

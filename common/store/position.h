/*
 * A job's position on its target, and the hold that keeps it from passing one; see job/control.h.
 */
#ifndef PGS_STORE_POSITION_H
#define PGS_STORE_POSITION_H

#include "store/state.h"

/*
 * For the transaction that has the changes. Moves job $1 to position $2 on timeline $3, with the
 * time and position of the last commit, or NULL, in $4 and $7. It changes no row unless the job is
 * at $5 in generation $6, so two sessions cannot apply the same transaction.
 */
extern char position_advance_sql[];

/* As the session's snapshot has it. */
Lsn position_read(Conn *target);

/* Locks the job, and gives it this position if it has none. Returns the one that it has. */
Lsn position_start(Conn *target, Lsn start);

/* Over a stretch without changes. False if the job is no longer as it was read. */
bool position_move(Conn *target, const Job *job, Lsn position, uint32_t timeline);

/* LSN_NEVER lifts it. */
void position_set_hold(Conn *target, Lsn hold);

/* Lifts another session's hold. False if that has been moved or lifted already. */
bool position_break_hold(Conn *target, Lsn hold);

#endif

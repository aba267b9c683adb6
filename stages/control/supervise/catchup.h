/* A copy beside the stream: the rows, their indexes, and then the changes since the snapshot. */
#ifndef PGS_SUPERVISE_CATCHUP_H
#define PGS_SUPERVISE_CATCHUP_H

/* For pipe_fork(), with a Run. It goes on until the stream has taken over the tables. */
void catchup_copy(void *argument);

/* Likewise: gives the target a reading that concerns none of the stream's tables. */
void catchup_tell(void *argument);

#endif

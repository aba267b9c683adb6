/* What newer servers describe for the most ordinary DDL, and older ones have no words for. */
#ifndef PGS_SCHEMA_OLDER_H
#define PGS_SCHEMA_OLDER_H

/* Takes the text of a frame of descriptions, and returns it as a server of that version would have
 * it. */
char *older_descriptions(char *text, int version);

#endif

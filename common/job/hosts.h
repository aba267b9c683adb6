/*
 * The hosts of --hosts, in the form of GNU parallel's sshloginfile: a line for each,
 * "[@GROUPS/][CORES/][SSH COMMAND ][USER@]HOST[:PORT]", or ":" for this machine.
 */
#ifndef PGS_JOB_HOSTS_H
#define PGS_JOB_HOSTS_H

#include <stddef.h>
#include <stdint.h>

#include "cli/settings.h"

typedef struct {
    char *label;   /* for messages */
    char *command; /* shell text that stands for "ssh", or NULL */
    char *login;   /* "[USER@]HOST"; NULL for this machine */
    char *port;    /* or NULL */
    uint64_t cores;
} Host;

typedef struct {
    Host *items;
    size_t count;
} Hosts;

/* None without --hosts. A bad file exits with PGS_EXIT_USAGE. */
const Hosts *hosts_of(const Settings *settings);

/* Of all the hosts together; without --hosts, of this machine. */
uint64_t hosts_count_cores(const Hosts *hosts);

/* Turns count from 1 and go round the hosts, each of which has as many as it has cores. */
size_t hosts_index_of_turn(const Hosts *hosts, uint64_t turn);

#endif

/*
 * A shell command that is run once for each batch, which is a temporary file on its stdin.
 *
 * An exit status does not say whose fault a failure is. So a batch counts as refused only if the
 * command goes on failing for it, and in between takes what it has taken before, or no input.
 */
#ifndef PGS_JSON_COMMAND_H
#define PGS_JSON_COMMAND_H

#include "base/buf.h"
#include "base/lsn.h"
#include "cli/settings.h"

typedef struct ShellCommand ShellCommand;

/* It takes over stdin, so move the input first. */
ShellCommand *command_open(const Settings *settings);
void command_close(ShellCommand *command);

void command_add(ShellCommand *command, Bytes text);

/* The batch now has all of a transaction, or of some rows, and is `size` bytes long. */
void command_end_unit(ShellCommand *command, uint64_t size, Lsn position);

/* Returns once the batch has been delivered, and begins the next. */
void command_deliver(ShellCommand *command);

#endif

/* What a program takes: its flags and its operands. */
#ifndef PGS_CLI_PROGRAM_H
#define PGS_CLI_PROGRAM_H

#include <stddef.h>

#include "cli/settings.h"

typedef struct {
    char **items; /* ends with NULL */
    size_t count;
} Operands;

typedef struct {
    const char *name;
    const char *summary;
    const char *remark;   /* sentences on what its flags do not tell; or NULL */
    const char *operands; /* as shown by --help; NULL if it takes none */
    const char *example;
    const Setting *settings; /* its flags, besides those that all programs take */
    bool drains;             /* on SIGINT or SIGTERM it finishes its stream; see stop.h */
    bool reads_files;        /* so --until may be a time */
    size_t least_operands;
    size_t most_operands; /* 0 for no limit */

    /* Exits if they do not suit the settings. May be NULL. */
    void (*check_operands)(const Settings *settings, Operands operands);
} Program;

/* The flags that all programs take. */
extern const Setting program_universal_settings[];

/* The one short option, spelled as pg_recvlogical has it. */
#define SHORT_FLAG "-o"
#define SHORT_SETTING SET_OPTION

#define SETTINGS(...) ((const Setting[]){__VA_ARGS__, SET_END})

/* What a setting is to this program. To one that reads files, "resume" is a switch. */
const SettingInfo *program_setting_info(const Program *program, Setting setting);

/* Sets up logging as the settings now say. */
void program_configure_log(const Settings *settings);

#endif

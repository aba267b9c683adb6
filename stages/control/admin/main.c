/*
 * pgs-admin: the commands that operate a job. "pgs-admin check" is also "pgs-check", through a link
 * of that name.
 */
#include <string.h>

#include "base/mem.h"
#include "cli/help.h"
#include "cli/stage.h"
#include "subcommand.h"

static const Program admin = {
    .name = "pgs-admin",
    .summary = "operate a job",
    .remark = "Each command is also the program pgs-COMMAND.",
    .example = "pgs-admin status --config shop.json",
};

static const Subcommand *const subcommands[] = {
    &check_command, &status_command, &verify_command,  &cutover_command,
    &skip_command,  &resync_command, &cleanup_command,
};

static int run(const Subcommand *command, int argc, char **argv)
{
    static Settings settings;
    const Operands operands = stage_init(&settings, command->program, argc, argv);

    return command->run(&settings, operands);
}

int main(int argc, char **argv)
{
    const Program *programs[LENGTH(subcommands) + 1] = {NULL};
    const char *called = basename(argv[0]);

    for (size_t i = 0; i < LENGTH(subcommands); i++) {
        programs[i] = subcommands[i]->program;
        if (strcmp(called, programs[i]->name) == 0)
            return run(subcommands[i], argc, argv);
    }

    self_set_name(admin.name);

    const size_t chosen = help_choose_command(argv[1], &admin, programs);
    return run(subcommands[chosen], argc - 1, argv + 1);
}

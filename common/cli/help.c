#include "cli/help.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/mem.h"

#define OTHER_SOURCES "An option can also be set as PGS_<NAME> or in the job file."

enum {
    LINE_WIDTH = 80,
    FLAG_WIDTH = 22,
    COMMAND_WIDTH = 9,
};

/* Prints a term and its meaning, in one of the forms. */
typedef void PrintItem(const char *term, const char *meaning);

static const char *const exit_codes[][2] = {
    {"0", "done, or stopped cleanly by SIGINT or SIGTERM"},
    {"1", "any other failure"},
    {"2", "usage or configuration"},
    {"3", "a prerequisite is missing; nothing was created"},
    {"4", "continuity is lost; the job keeps refusing until it is made again"},
    {"5", "a change cannot be applied, or verify found a difference"},
    {"6", "a damaged or truncated stream"},
    {"75", "a stage met a passing fault; the pgs command retries these itself"},
};

static void print_flags(const Program *program, const Setting *list, PrintItem *print)
{
    for (; list && *list != SET_END; list++) {
        const SettingInfo *info = program_setting_info(program, *list);
        const char *argument =
            *list == SET_UNTIL && program->reads_files ? "LSN|TIME" : info->argument;
        char *flag = xsprintf("%s--%s%s%s", *list == SHORT_SETTING ? SHORT_FLAG ", " : "",
                              info->name, argument ? " " : "", argument ? argument : "");
        char *meaning = info->fallback ? xsprintf("%s (default %s)", info->help, info->fallback)
                                       : xstrdup(info->help);

        print(flag, meaning);
        free(meaning);
        free(flag);
    }
}

static void print_all_flags(const Program *program, PrintItem *print)
{
    print_flags(program, program->settings, print);
    print_flags(program, program_universal_settings, print);
    print("--help", "print this help");
    print("--version", "print the version");
}

/* "run" for "pgs run", and "check" for "pgs-check". */
static const char *command_word(const Program *command)
{
    return strpbrk(command->name, " -") + 1;
}

static void print_commands(const Program *const *commands, PrintItem *print)
{
    for (; *commands; commands++)
        print(command_word(*commands), (*commands)->summary);
}

static char *synopsis(const Program *program, bool has_commands)
{
    return xsprintf("%s%s [OPTION]...%s%s", program->name, has_commands ? " COMMAND" : "",
                    program->operands ? " " : "", program->operands ? program->operands : "");
}

/* The line is filled up to `indent` already. */
static void print_wrapped(const char *text, size_t indent)
{
    for (size_t column = indent; *text; text += strspn(text, " ")) {
        const size_t len = strcspn(text, " ");

        if (column > indent && column + 1 + len >= LINE_WIDTH) {
            printf("\n%*s", (int) indent, "");
            column = indent;
        }
        printf("%s%.*s", column > indent ? " " : "", (int) len, text);
        column += (column > indent) + len;
        text += len;
    }
    putchar('\n');
}

static void text_item(const char *term, const char *meaning)
{
    const int width = *term == '-' ? FLAG_WIDTH : COMMAND_WIDTH;

    if (strlen(term) > (size_t) width)
        printf("  %s\n  %*s ", term, width, "");
    else
        printf("  %-*s ", width, term);
    print_wrapped(meaning, (size_t) width + 3);
}

static void print_text(const Program *program, const Program *const *commands)
{
    char *usage = synopsis(program, commands);

    printf("%s: %s\n\nUsage:\n  %s\n\n%s:\n", program->name, program->summary, usage,
           commands ? "Commands" : "Options");
    if (commands)
        print_commands(commands, text_item);
    else
        print_all_flags(program, text_item);
    putchar('\n');
    if (program->remark)
        print_wrapped(program->remark, 0);
    if (commands)
        printf("\"%s COMMAND --help\" lists a command's options.\n", program->name);
    else
        puts(OTHER_SOURCES);
    printf("\nExample:\n  %s\n", program->example);
    free(usage);
}

/* Prints `before` as it is, and then a line that roff takes literally. */
static void roff(const char *before, const char *text)
{
    printf("%s%s", before, *text == '.' ? "\\&" : "");
    for (; *text; text++) {
        if (*text == '-' || *text == '\\' || *text == '\'')
            fputs(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : "\\(aq", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void man_item(const char *term, const char *meaning)
{
    roff(".TP\n.B\n", term);
    roff("", meaning);
}

static void man_example(const char *before, const Program *program)
{
    printf("%s", before);
    roff(".EX\n", program->example);
    printf(".EE\n");
}

static void man_command(const Program *command)
{
    char *usage = synopsis(command, false);

    roff(".SS ", usage);
    printf("%c", toupper((unsigned char) *command->summary));

    char *rest = xsprintf("%s.", command->summary + 1);
    roff("", rest);
    if (command->remark)
        roff("", command->remark);
    print_flags(command, command->settings, man_item);
    man_example(".PP\n", command);
    free(rest);
    free(usage);
}

static void print_man(const Program *program, const Program *const *commands)
{
    char *usage = synopsis(program, commands);
    char *title = xstrdup(program->name);

    for (char *c = title; *c; c++)
        *c = (char) toupper((unsigned char) *c);
    printf(".TH %s 1 \"\" \"pgs " PGS_VERSION "\" \"pgs manual\"\n.nh\n.ad l\n", title);
    printf(".SH NAME\n%s", program->name);
    roff(" \\- ", program->summary);
    roff(".SH SYNOPSIS\n", usage);
    if (program->remark)
        roff(".SH DESCRIPTION\n", program->remark);
    printf(".SH OPTIONS\n" OTHER_SOURCES "\n");
    print_all_flags(program, man_item);
    if (commands)
        printf(".SH COMMANDS\n");
    for (size_t i = 0; commands && commands[i]; i++)
        man_command(commands[i]);
    printf(".SH EXIT STATUS\n");
    for (size_t i = 0; i < LENGTH(exit_codes); i++)
        man_item(exit_codes[i][0], exit_codes[i][1]);
    man_example(".SH EXAMPLES\n", program);
    printf(".SH SEE ALSO\n%s%s in share/doc/pgs under the installation's prefix.\n",
           commands ? "" : ".BR pgs (1),\n", commands ? "README.md" : "and docs/stages.md");
    free(title);
    free(usage);
}

/* A line of "COMMAND", or of "--FLAG" and what it takes. */
static void words_item(const char *term, const char *meaning)
{
    (void) meaning;
    puts(*term == '-' ? strstr(term, "--") : term);
}

const char *help_hint(const Program *program)
{
    return xsprintf("Try \"%s --help\".", program->name);
}

void help_answer(const char *argument, const Program *program, const Program *const *commands)
{
    if (strcmp(argument, "--version") == 0)
        printf("%s %s\n", program->name, PGS_VERSION);
    else if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0)
        print_text(program, commands);
    else if (strcmp(argument, "--help=man") == 0)
        print_man(program, commands);
    else if (strcmp(argument, "--help=words") == 0 && commands)
        print_commands(commands, words_item);
    else if (strcmp(argument, "--help=words") == 0)
        print_all_flags(program, words_item);
    else
        return;
    exit(PGS_EXIT_OK);
}

size_t help_choose_command(const char *word, const Program *program, const Program *const *commands)
{
    if (!word)
        die_hint(PGS_EXIT_USAGE, help_hint(program), "missing command");
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(word, command_word(commands[i])) == 0)
            return i;
    }

    help_answer(strcmp(word, "help") == 0 ? "--help" : word, program, commands);
    if (word[0] == '-')
        die_hint(PGS_EXIT_USAGE, help_hint(program), "the command must come before its options");
    die_hint(PGS_EXIT_USAGE, help_hint(program), "unknown command \"%.*s\"",
             (int) strcspn(word, ":= "), word);
}

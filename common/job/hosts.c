#include "job/hosts.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/process.h"
#include "base/textfile.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-:%"
#define HINT_FORM "Write it as [CORES/][SSH COMMAND ][USER@]HOST[:PORT], or \":\" for this machine."

enum {
    MOST_CORES = 10000
};

typedef struct {
    const char *path;
    size_t number;
} Line;

/* The line is not shown, since it could hold a password. */
_Noreturn static void reject(Line line, const char *reason, const char *hint)
{
    die_hint(PGS_EXIT_USAGE, hint, "invalid host at line %zu of \"%s\": %s", line.number, line.path,
             reason);
}

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

/* Cuts "HOST:PORT" or "[ADDRESS]:PORT" in two. An IPv6 address without brackets has no port. */
static char *cut_port(char **name)
{
    char *bracket = **name == '[' ? strchr(*name, ']') : NULL;
    char *colon = strchr(bracket ? bracket : *name, ':');

    if (colon && strchr(colon + 1, ':'))
        colon = NULL;
    if (colon)
        *colon = '\0';
    if (bracket && !bracket[1]) {
        *bracket = '\0';
        ++*name;
    }
    return colon ? colon + 1 : NULL;
}

static void read_address(Host *host, char *text, Line line)
{
    char *at_sign = strrchr(text, '@');
    char *name = at_sign ? at_sign + 1 : text;
    const char *port = cut_port(&name);
    const int user_len = at_sign ? (int) (at_sign + 1 - text) : 0;

    if (memchr(text, ':', (size_t) user_len))
        reject(line, "a password would show in a command line", "Log in with a key.");
    if (*text == '-' || *text == '@' || !consists_of(name, NAME_CHARACTERS))
        reject(line, "it does not end with a host's name", HINT_FORM);
    if (port && !consists_of(port, DIGITS))
        reject(line, "its port is not a number", HINT_FORM);
    host->login = xsprintf("%.*s%s", user_len, text, name);
    host->port = port ? xstrdup(port) : NULL;
}

static void read_host(Host *host, char *text, Line line)
{
    if (*text == '@' && strchr(text, '/'))
        text = strchr(text, '/') + 1; /* groups mean nothing here */

    host->cores = process_count_cores();
    if (isdigit((unsigned char) *text) && text[strspn(text, DIGITS)] == '/') {
        host->cores = strtoull(text, &text, 10);
        text += 1 + strspn(text + 1, BLANKS);
    }
    if (host->cores < 1 || host->cores > MOST_CORES)
        reject(line, "its number of cores is not from 1 to 10000", HINT_FORM);

    /* In "east, west", the first would be taken for the ssh command. */
    if (memchr(text, ',', strcspn(text, BLANKS)))
        reject(line, "it lists several hosts", "Put each on a line of its own.");

    char *address = text + strlen(text);
    while (address > text && !isblank((unsigned char) address[-1]))
        address--;
    if (address > text)
        host->command = xstrndup(text, (size_t) (address - text));
    host->label = xstrdup(address);
    if (strcmp(address, ":") != 0)
        read_address(host, address, line);
}

/* Drops a comment, and the blanks around what is left. */
static char *stripped(char *text)
{
    size_t len = 0;

    text += strspn(text, BLANKS);
    while (text[len] && !(text[len] == '#' && (len == 0 || isblank((unsigned char) text[len - 1]))))
        len++;
    while (len > 0 && isspace((unsigned char) text[len - 1]))
        len--;
    text[len] = '\0';
    return text;
}

/* As strsep(), for a line that ends with LF, CRLF or CR. */
static char *cut_line(char **rest)
{
    const bool crlf = strncmp(*rest + strcspn(*rest, "\r\n"), "\r\n", 2) == 0;
    char *line = strsep(rest, "\r\n");

    if (crlf)
        ++*rest;
    return line;
}

static void *read_file(const char *path)
{
    Hosts *hosts = xcalloc(1, sizeof *hosts);
    Buf file = textfile_read(path, "host file");
    char *rest = buf_str(&file);

    for (Line line = {path, 1}; rest; line.number++) {
        char *text = stripped(cut_line(&rest));

        if (*text)
            read_host(APPEND(hosts->items, hosts->count), text, line);
    }
    buf_free(&file);
    if (hosts->count == 0)
        die_hint(PGS_EXIT_USAGE, "Add one, or leave out --hosts.", "host file \"%s\" has no host",
                 path);
    return hosts;
}

const Hosts *hosts_of(const Settings *settings)
{
    static const Hosts none;
    const Hosts *hosts = setting_parsed(settings, SET_HOSTS, read_file);

    return hosts ? hosts : &none;
}

uint64_t hosts_count_cores(const Hosts *hosts)
{
    uint64_t cores = 0;

    for (size_t i = 0; i < hosts->count; i++)
        cores += hosts->items[i].cores;
    return cores > 0 ? cores : process_count_cores();
}

size_t hosts_index_of_turn(const Hosts *hosts, uint64_t turn)
{
    uint64_t left = (turn - 1) % hosts_count_cores(hosts);

    for (uint64_t round = 0; hosts->count > 0; round++) {
        for (size_t i = 0; i < hosts->count; i++) {
            if (round < hosts->items[i].cores && left-- == 0)
                return i;
        }
    }
    return 0;
}

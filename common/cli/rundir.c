#include "cli/rundir.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/mem.h"
#include "cli/supervision.h"

#define PREFIX "pgs-run."

enum {
    OPEN_DIRECTORIES = 8
};

/* The outermost directory. It is locked, which tells a live one from a stale one. */
static struct {
    char *path;
    int fd;
    pid_t owner;
} outermost;

static int remove_entry(const char *name, const struct stat *status, int type, struct FTW *place)
{
    (void) status;
    (void) type;
    (void) place;
    (void) remove(name);
    return 0;
}

/* Takes the directory's locked descriptor, or -1. GNU parallel leaves directories of its own in
 * there. */
static void remove_directory(int fd, const char *name)
{
    nftw(name, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    if (fd >= 0)
        close(fd);
}

void rundir_remove(char *path)
{
    const bool is_outermost = path == outermost.path;

    remove_directory(is_outermost ? outermost.fd : -1, path);
    if (is_outermost)
        outermost.path = NULL;
    free(path);
}

static void remove_own(void)
{
    if (outermost.path && outermost.owner == getpid())
        rundir_remove(outermost.path);
}

/* A directory gets its lifeline only once it is locked, so a newborn one is left alone. */
static void sweep(const char *parent)
{
    DIR *directory = opendir(parent);

    for (const struct dirent *entry = NULL; directory && (entry = readdir(directory));) {
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0)
            continue;

        const int fd = openat(dirfd(directory), entry->d_name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
        struct stat status;
        if (fd >= 0 && fstatat(fd, LIFELINE_FIFO, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_uid == geteuid() && flock(fd, LOCK_EX | LOCK_NB) == 0) {
            char *stale = xsprintf("%s/%s", parent, entry->d_name);
            remove_directory(fd, stale);
            free(stale);
        } else if (fd >= 0) {
            close(fd);
        }
    }
    if (directory)
        closedir(directory);
}

char *rundir_make(void)
{
    const char *outer = getenv(RUN_DIR_VARIABLE);
    const char *temporary = getenv("TMPDIR");
    const char *parent = outer ? outer : temporary && *temporary ? temporary : "/tmp";
    char *path = xsprintf("%s/" PREFIX "XXXXXX", parent);

    if (!outer && outermost.owner == 0) {
        sweep(parent);
        (void) atexit(remove_own);
    }
    if (!mkdtemp(path))
        die_errno("could not create a directory in \"%s\"", parent);
    if (!outer) {
        outermost.path = path;
        outermost.owner = getpid();
        outermost.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        flock(outermost.fd, LOCK_EX);
    }
    return path;
}

int rundir_open_fifo(const char *directory, const char *name)
{
    char *path = xsprintf("%s/%s", directory, name);
    int fd = -1;

    if (mkfifo(path, S_IRUSR | S_IWUSR) != 0 ||
        (fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        die_errno("could not create a FIFO in \"%s\"", directory);
    free(path);
    return fd;
}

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

static char *path;
static int path_fd = -1; /* locked, which tells a live directory from a stale one */

static int remove_entry(const char *name, const struct stat *status, int type, struct FTW *place)
{
    (void) status;
    (void) type;
    (void) place;
    (void) remove(name);
    return 0;
}

/* Takes the directory's locked descriptor. GNU parallel leaves directories of its own in there. */
static void remove_directory(int fd, const char *name)
{
    nftw(name, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    close(fd);
}

static void remove_own(void)
{
    if (path)
        remove_directory(path_fd, path);
    free(path);
    path = NULL;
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

void rundir_renew(void)
{
    const char *parent = getenv("TMPDIR");

    if (!parent || !*parent)
        parent = "/tmp";
    if (!path) {
        sweep(parent);
        (void) atexit(remove_own);
    }
    remove_own();

    char *made = xsprintf("%s/" PREFIX "XXXXXX", parent);
    if (!mkdtemp(made) || (path_fd = open(made, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        die_errno("could not create a directory in \"%s\"", parent);
    flock(path_fd, LOCK_EX);
    path = made;
    setenv(RUN_DIR_VARIABLE, path, 1);
}

int rundir_open_fifo(const char *name)
{
    int fd = -1;

    if (mkfifoat(path_fd, name, S_IRUSR | S_IWUSR) != 0 ||
        (fd = openat(path_fd, name, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        die_errno("could not create a FIFO in \"%s\"", path);
    return fd;
}

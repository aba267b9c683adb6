#include "rundir.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mem.h"
#include "supervision.h"

#define PREFIX "pgs-run."

static char *path;
static int path_fd = -1; /* locked, which tells a live directory from a stale one */

/* Takes the descriptor, which is of the directory `name` in `parent_fd`. */
static void remove_directory(int fd, int parent_fd, const char *name)
{
    DIR *directory = fdopendir(fd);

    if (!directory)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(directory));)
        unlinkat(fd, entry->d_name, 0);
    unlinkat(parent_fd, name, AT_REMOVEDIR);
    closedir(directory);
}

static void remove_own(void)
{
    if (path)
        remove_directory(path_fd, AT_FDCWD, path);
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
            status.st_uid == geteuid() && flock(fd, LOCK_EX | LOCK_NB) == 0)
            remove_directory(fd, dirfd(directory), entry->d_name);
        else if (fd >= 0)
            close(fd);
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

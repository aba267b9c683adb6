#include "crew.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/process.h"
#include "scout.h"

enum {
    IDLE_SECONDS = 3,
    QUEUE_SIZE = 1 << 20, /* or as much of that as the system allows */
};

/* Memory that the writer writes, and the readers read. */
typedef struct {
    _Atomic uint64_t passed;
    _Atomic size_t size;
} Board;

struct Crew {
    int post_fd;
    int take_fd;
    Board *board;
    pid_t readers[MOST_READERS]; /* 0 for none */
};

Crew *crew_new(void)
{
    Board *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int fds[2];

    if (board == MAP_FAILED)
        return NULL;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) != 0) {
        munmap(board, sizeof *board);
        return NULL;
    }
    setsockopt(fds[0], SOL_SOCKET, SO_SNDBUF, &(int){QUEUE_SIZE}, sizeof(int));
    setsockopt(fds[1], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = IDLE_SECONDS},
               sizeof(struct timeval));
    (void) signal(SIGCHLD, SIG_IGN); /* so they leave nothing to wait for */

    Crew *crew = xcalloc(1, sizeof *crew);
    *crew = (Crew){.post_fd = fds[0], .take_fd = fds[1], .board = board};
    return crew;
}

void crew_free(Crew *crew)
{
    if (!crew)
        return;
    crew->board->size = 0;
    close(crew->post_fd);
    close(crew->take_fd);
    munmap(crew->board, sizeof *crew->board);
    free(crew);
}

/* A reader's failure is not the stage's. */
static bool leave_quietly(const Failure *failure)
{
    log_debug("%s", failure->message);
    _exit(failure->code);
}

/* Of the writer's descriptors it keeps only stderr, so that no pipe or session outlives that. */
_Noreturn static void be_reader(const Crew *crew, const Conn *writer, size_t rank)
{
    log_set_exit_hook(leave_quietly);
    process_rename("pgs-read-ahead");
    (void) signal(SIGINT, SIG_DFL);
    (void) signal(SIGTERM, SIG_DFL);
    if (dup2(crew->take_fd, STDIN_FILENO) < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        die_errno("could not start a reader");
    closefrom(STDERR_FILENO + 1);

    Scout *scout = scout_open(writer);
    uint8_t *message = xcalloc(1, LARGEST_LOOKUP);

    for (ssize_t len = 0;
         rank < crew->board->size && (len = recv(STDIN_FILENO, message, LARGEST_LOOKUP, 0)) > 0;) {
        const Lookup lookup = lookup_parse((Bytes){message, (size_t) len});

        if (lookup.place >= crew->board->passed)
            scout_run(scout, &lookup);
    }
    scout_close(scout);
    _exit(PGS_EXIT_OK);
}

size_t crew_size(Crew *crew)
{
    size_t size = 0;

    for (size_t i = 0; i < MOST_READERS; i++) {
        if (crew->readers[i] && waitpid(crew->readers[i], NULL, WNOHANG) != 0)
            crew->readers[i] = 0;
        size += crew->readers[i] != 0;
    }
    return size;
}

void crew_resize(Crew *crew, const Conn *writer, size_t size)
{
    crew->board->size = size;
    for (size_t i = 0; i < size; i++) {
        const pid_t pid = crew->readers[i] ? crew->readers[i] : process_fork();

        if (pid == 0)
            be_reader(crew, writer, i);
        crew->readers[i] = MAX(pid, 0);
    }
}

void crew_post(Crew *crew, Bytes lookup)
{
    if (lookup.len <= LARGEST_LOOKUP)
        (void) send(crew->post_fd, lookup.data, lookup.len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void crew_pass(Crew *crew, uint64_t place)
{
    crew->board->passed = place;
}

/*
 * One trapped system call. Its arguments are copied out of the caller once, and only the copy is
 * judged and used. Any thread may own a call; it is answered exactly once.
 */
#pragma once

#include "sandbox/backend/trap.h"

/* A call's result is 0, a negated errno, or one of these. */
enum {
	CALL_CONTINUE = 1, /* the kernel runs it as the caller, inside the boundary */
	CALL_ANSWERED = 2, /* by call_answer_fd() */
};

/* A path as the caller gave it. An empty text means the descriptor's own file. */
struct call_path {
	int folder; /* the caller's descriptor, or AT_FDCWD */
	char text[PATH_MAX];
};

struct trapped_call {
	int listener;
	uint64_t id;
	pid_t thread;
	enum call_kind kind;
	int flags; /* as openat(), unlinkat(), renameat2() and the other *at() calls spell them */
	mode_t mode;
	uint64_t numbers[2]; /* by kind: owner and group, a length, flags, or an exec's argv */
	size_t number_count;
	struct timespec times[2];
	void *bytes; /* an attribute's value or a socket's address */
	size_t byte_count;
	bool unreadable;           /* an exec whose path could not be copied */
	struct pending_exec *exec; /* the exec trap's own, while it holds the call */
	size_t path_count;
	struct call_path paths[2]; /* what is acted on; for link and rename, then the new name */
	char text[PATH_MAX];       /* a symbolic link's target, or an attribute's name */
};

/* Asks the kernel to switch straight between caller and broker, where it can. */
void call_tune_listener(int listener);
/*
 * Takes the next call. Returns -1 if there is none. Otherwise the call must go to
 * call_answer(): the result is 0 if it is for the broker to look at, and else the answer to give.
 */
MUST_CHECK int call_receive(struct trapped_call *call, int listener, int *result);

/* Whether the caller still waits. If so, what was read from /proc under its id was its own. */
bool call_is_waiting(const struct trapped_call *call);
/* Whether a symbolic link that ends the first path is followed. */
bool call_follows(const struct trapped_call *call);
bool call_opens_to_read(const struct trapped_call *call);
/* One of its paths as an absolute text, with nothing resolved; NULL if it starts from no folder. */
MUST_CHECK char *call_absolute_path(const struct trapped_call *call, const struct call_path *path);

/* Also releases the call. */
void call_answer(struct trapped_call *call, int result);
/* Completes an open with a duplicate of fd. Returns CALL_ANSWERED or a negated errno. */
MUST_CHECK int call_answer_fd(const struct trapped_call *call, int fd);

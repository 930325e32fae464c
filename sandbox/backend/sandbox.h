/*
 * Starts a command under a plan. The sandbox's first process, init, is ours: it confines itself,
 * starts the command, reaps, and ends everything inside when the command or the launcher ends. Any
 * thread may launch. One thread waits; sandbox_signal() and sandbox_socket() are for any.
 */
#pragma once

#include "sandbox/plan/dotfile.h"
#include "sandbox/plan/plan.h"

enum { CONTROL_NAME_SIZE = 48 };

enum sandbox_session {
	SESSION_SHARED, /* stays in the launcher's process group, and gets its terminal's signals */
	SESSION_OWN,    /* a new session with no terminal */
	SESSION_TERMINAL, /* a new session, in the foreground of launch.terminal */
};

struct launch {
	char *const *argv;
	const char *program; /* the file to run; NULL to find argv[0] on env's PATH, inside */
	char *const *env;    /* unfiltered: the plan withholds secrets and adds its own variables */
	int stdio[3];        /* borrowed; the command inherits nothing else */
	enum sandbox_session session;
	int terminal; /* a pty's slave side, borrowed */
	/* Bit N - 1 has the command ignore signal N. It starts with none blocked. */
	uint64_t ignored_signals;
	/* If the launcher dies, init writes these to the descriptor once all inside is dead. */
	const char *last_words; /* or NULL */
	size_t last_words_len;
	int last_words_fd;
	/* Tells the user of secrets that are kept out; needed if the plan covers dotfiles. */
	void (*say)(void *arg, const char *line);
	void *say_arg;                  /* NULL is passed until the command has started */
	struct dotfile_scanner scanner; /* needed as say is; it outlives the sandbox */
	/* Is called once while init sets up, for work that leaves the plan alone; or NULL. */
	void (*meanwhile)(void *arg);
	void *meanwhile_arg;
};

/* Descriptors are close-on-exec, blocking, -1 if absent, and closed by sandbox_free(). */
struct sandbox {
	pid_t init; /* an ancestor of all inside; as the host numbers it */
	pid_t command;
	int events;          /* readable when sandbox_wait() would not block */
	int root;            /* O_PATH: "/" as the sandbox sees it, with its mounts */
	int mount_namespace; /* for sandbox_join() */
	int listener;        /* seccomp notifications, if the plan traps any call */
	/* These listen inside. */
	int control; /* a Unix stream socket; on the host's network, the host can reach it too */
	int proxy;
	int ports[PLAN_MAX_PORTS];            /* on 127.0.0.1, one for each of plan.allow_ports */
	char control_name[CONTROL_NAME_SIZE]; /* the value of CONTROL_SOCKET_VARIABLE */
	struct strlist env;                   /* that the command was given */
	struct sandbox_private *state;
};

/*
 * Fits the plan to this host, and returns once the command is on its way; the command starts only
 * in a whole sandbox, and on failure nothing is left running. A command that cannot be run says so
 * on its stderr and exits with 126 or 127. The plan must outlive the sandbox. SIGCHLD must not be
 * ignored, and nobody else may reap with waitpid(-1).
 */
MUST_CHECK int sandbox_launch(struct sandbox **result, struct plan *plan,
			      const struct launch *launch, struct error *err);
/*
 * Blocks until the command stops or ends, and gives its status as waitpid() would. Once it has
 * ended, nothing inside is alive. Fails if the sandbox was ended because a protection was lost.
 */
MUST_CHECK int sandbox_wait(struct sandbox *sandbox, int *status, struct error *err);
/* Signals the command, or with group its whole process group, unless that is the launcher's.
 * Returns once it is sent. */
void sandbox_signal(struct sandbox *sandbox, int signal, bool group);
/* Ends everything inside at once; sandbox_wait() then reports SIGKILL. */
void sandbox_kill(struct sandbox *sandbox);
/* socket(2) in the sandbox's network namespace. The caller owns it; -1 with errno on failure. */
MUST_CHECK int sandbox_socket(struct sandbox *sandbox, int domain, int type, int protocol);
/* Has a TCP socket, of either network, listen on 127.0.0.1; -1 with errno on failure. */
MUST_CHECK int sandbox_listen(int fd, uint16_t port);
/*
 * Gives this process a sandbox's view of the files, and every capability in its user namespace.
 * For a helper that has no threads, and was sent the two descriptors; -1 with errno on failure.
 */
MUST_CHECK int sandbox_join(int mount_namespace, int root);
/* Kills what still runs, and removes what the launch put on the host. */
void sandbox_free(struct sandbox *sandbox);

/* The "enforcement" of --dry-run: how this host would enforce the plan. The caller owns it. */
MUST_CHECK json_t *sandbox_describe(const struct plan *plan);

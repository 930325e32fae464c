/*
 * init, the sandbox's first process. It starts with every signal blocked, in the namespaces and
 * with the mounts that a backend made. If any step fails it reports that and exits, and the command
 * never runs.
 */
#pragma once

#include "policy/base/message.h"
#include "sandbox/backend/mount_list.h"
#include "sandbox/backend/sandbox.h"

#include <linux/filter.h>

/* Messages between the launcher and init, one packet each. */
enum channel_kind {
	CHANNEL_NONE,
	/* To the sandbox. */
	CHANNEL_FILTER, /* the seccomp program; stdio and the terminal */
	CHANNEL_GO,     /* the last words, and their descriptor, if there are any */
	CHANNEL_SIGNAL, /* signal, whether to the group; a pipe to close afterwards */
	CHANNEL_SOCKET, /* domain, type, protocol; a channel for the answer */
	CHANNEL_KILL,
	/* From it. */
	CHANNEL_FAILED,  /* a struct error; the feature that turned out to be lacking */
	CHANNEL_READY,   /* the descriptors of enum init_descriptor */
	CHANNEL_STARTED, /* sent by the command's process */
	CHANNEL_STATUS,  /* as from waitpid() */
};

struct channel_message {
	enum channel_kind kind;
	int values[3];
	void *payload; /* when receiving, the caller's buffer and its size; then the length */
	size_t payload_len;
	int fds[MESSAGE_MAX_FDS];
	size_t fd_count;
	pid_t sender; /* as the receiver numbers it */
};

/* ends[0] is the launcher's, which learns each sender. */
MUST_CHECK int channel_open(int ends[2]);
int channel_send(int channel, const struct channel_message *message);
/* Sends a message that has only values. */
int channel_tell(int channel, enum channel_kind kind, int first, int second);
/* At the end of the channel, or on failure, the kind is CHANNEL_NONE. */
enum channel_kind channel_receive(int channel, struct channel_message *message);

/*
 * What this kernel offers. For each feature that it lacks there is a stricter way to do without.
 * APPROVD_WITHOUT names features to treat as lacking. It turns the stricter way on, and leaves
 * every Landlock layer in force, so it cannot widen a sandbox.
 */
enum feature {
	FEATURE_LANDLOCK,         /* ABI 2, Linux 5.19: the first that lets files change folders */
	FEATURE_LANDLOCK_SCOPES,  /* ABI 6, Linux 6.12 */
	FEATURE_LANDLOCK_SOCKETS, /* ABI 9, Linux 7.1 */
	FEATURE_LISTENER,         /* a process tree has only one seccomp listener */
	FEATURE_OVERLAY,
	FEATURE_COUNT,
};

struct kernel_features {
	int landlock_abi;
	bool lacks[FEATURE_COUNT]; /* a listener or overlay is known to be lacking once it fails */
};

/* Fails on an unknown name in APPROVD_WITHOUT. */
MUST_CHECK int kernel_features_init(struct kernel_features *kernel, struct error *err);

enum setup_list {
	SETUP_ARGV,
	SETUP_ENV,
	SETUP_PROGRAM,  /* one */
	SETUP_CWD,      /* one */
	SETUP_CONTROL,  /* one, if there is a control socket: its name */
	SETUP_STDIN,    /* one, if stdin must be opened again through the sandbox's mounts */
	SETUP_WRITABLE, /* for Landlock */
	SETUP_SOCKETS,
	SETUP_LIST_COUNT,
};

/* All that init needs to know, in a form that can cross an exec. */
struct init_setup {
	int channel; /* init's end, borrowed */
	bool confined;
	bool escalated;
	bool own_pids;
	bool own_network; /* with the proxy on it */
	bool listener;
	int landlock_abi;
	enum sandbox_session session;
	uint64_t ignored_signals;
	size_t port_count;
	struct strlist lists[SETUP_LIST_COUNT];
	struct mount_list mounts;
};

void init_setup_init(struct init_setup *setup, const struct plan *plan,
		     const struct kernel_features *kernel, const struct launch *launch,
		     const char *control_name);
void init_setup_release(struct init_setup *setup);
/* Sends it on a stream socket. */
MUST_CHECK int init_setup_send(const struct init_setup *setup, int socket, struct error *err);
/* Takes it from stdin, and does init_keep_only(). */
MUST_CHECK int init_setup_receive(struct init_setup *setup, struct error *err);

enum { FILTER_MAX_INSTRUCTIONS = 1024 };

/* Calls that are refused outright, and those that go to the broker. The launcher builds it. */
struct seccomp_filter {
	struct sock_filter program[FILTER_MAX_INSTRUCTIONS];
	size_t size; /* in bytes */
};

MUST_CHECK int seccomp_filter_build(struct seccomp_filter *filter, const struct plan *plan,
				    const struct kernel_features *kernel,
				    enum sandbox_session session, struct error *err);

enum { INIT_CHANNEL = 3 };

/* CHANNEL_READY carries these, in this order, leaving out those that the setup does not have. */
enum init_descriptor {
	INIT_ROOT,
	INIT_MOUNT_NAMESPACE,
	INIT_LISTENER,
	INIT_CONTROL,
	INIT_PROXY, /* not yet bound, nor are the ports */
	INIT_STDIN, /* if it was opened again */
	INIT_PORTS,
};

_Static_assert(INIT_PORTS + PLAN_MAX_PORTS <= MESSAGE_MAX_FDS, "one message carries them all");

/* Moves the channel to INIT_CHANNEL, and closes every other descriptor. */
void init_keep_only(int channel);
/* lacking is the feature that the launch should try again without, or FEATURE_COUNT. */
_Noreturn void init_fail(const struct error *err, enum feature lacking);
/* Returns result, or if that is negative fails with "cannot WHAT" and errno. */
int init_must(int result, const char *what);
_Noreturn void init_run(const struct init_setup *setup);

/* All that the sandbox's init needs to know, in a form that can cross an exec. */
#pragma once

#include "sandbox/backend/kernel_features.h"
#include "sandbox/backend/mount_list.h"
#include "sandbox/backend/sandbox.h"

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

struct init_setup {
	struct init_options {
		bool confined;
		bool escalated;
		bool own_pids;
		bool own_network; /* with the proxy on it */
		bool listener;
		int landlock_abi;
		enum sandbox_session session;
		uint64_t ignored_signals;
		size_t port_count;
	} options;
	struct strlist lists[SETUP_LIST_COUNT];
	struct mount_list mounts;
};

void init_setup_init(struct init_setup *setup, const struct plan *plan,
		     const struct kernel_features *kernel, const struct launch *launch,
		     const char *control_name);
void init_setup_release(struct init_setup *setup);
/* Sends it, with init's end of the channel, on a stream socket. */
MUST_CHECK int init_setup_send(const struct init_setup *setup, int socket, int channel,
			       struct error *err);
/* Takes both from stdin, and returns the channel; or -1. */
MUST_CHECK int init_setup_receive(struct init_setup *setup, struct error *err);

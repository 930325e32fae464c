/* What the sandbox's first process is to do once its mounts are in place. */
#pragma once

#include "sandbox/backend/kernel_features.h"
#include "sandbox/backend/sandbox.h"

enum { SETUP_MAX_BYTES = 64 << 20 };

enum setup_list {
	SETUP_ARGV,
	SETUP_ENV,
	SETUP_PROGRAM,  /* one */
	SETUP_CWD,      /* one */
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
		bool proxy;
		bool listener;
		int landlock_abi;
		enum sandbox_session session;
		uint64_t ignored_signals;
		size_t port_count;
		char control_name[sizeof(((struct sandbox *)0)->control_name)];
	} options;
	struct strlist lists[SETUP_LIST_COUNT];
};

void init_setup_init(struct init_setup *setup, const struct plan *plan,
		     const struct kernel_features *host, const struct launch *launch,
		     const char *control_name);
void init_setup_release(struct init_setup *setup);
/* To carry it across an exec of this same program. */
void init_setup_pack(const struct init_setup *setup, struct buf *out);
MUST_CHECK int init_setup_unpack(struct init_setup *setup, const struct buf *packed,
				 struct error *err);

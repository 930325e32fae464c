/* What the sandbox's first process is to do once its mounts are in place. */
#pragma once

#include "sandbox/backend/backend.h"
#include "sandbox/backend/host.h"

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

struct setup {
	struct setup_options {
		bool confined;
		bool wide;
		bool own_pids;
		bool proxy;
		bool listener;
		int landlock_abi;
		enum backend_session session;
		uint64_t ignored_signals;
		size_t port_count;
		char control_name[sizeof(((struct sandbox *)0)->control_name)];
	} options;
	struct strlist lists[SETUP_LIST_COUNT];
};

void setup_init(struct setup *setup, const struct plan *plan, const struct host *host,
		const struct launch *launch, const char *control_name);
void setup_release(struct setup *setup);
/* To carry it across an exec of this same program. */
void setup_pack(const struct setup *setup, struct buf *out);
MUST_CHECK int setup_unpack(struct setup *setup, const struct buf *packed, struct error *err);

/* The certificates that the user trusts: the system's, and those that their settings name. */
#pragma once

#include "policy/base/message.h"
#include "sandbox/supervisor/network/credentials_protocol.h"

/* Once they are gathered, the descriptors last as long as the process. */
struct trust_files {
	pthread_mutex_t lock;
	bool gathered;
	int fds[TRUST_COUNT];
};

/* Answers CREDENTIALS_TRUST, alike each time. Safe from any thread. */
MUST_CHECK int trust_answer(struct trust_files *files, struct message *question,
			    struct message *answer, struct error *err);

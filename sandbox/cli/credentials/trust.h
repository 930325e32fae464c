/* The certificates that the user trusts: the system's, and those that their settings name. */
#pragma once

#include "policy/base/message.h"

/* The descriptors are zero until they are gathered, and then last as long as the process. */
struct trust_files {
	pthread_mutex_t lock;
	int fds[2];
};

/* Answers CREDENTIALS_TRUST, alike each time. Safe from any thread. */
MUST_CHECK int trust_answer(struct trust_files *files, struct message *question,
			    struct message *answer, struct error *err);

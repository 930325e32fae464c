/*
 * The local reviewer as a process: which one serves a configuration, and starting it.
 *
 * Its socket is named by a hash of all that its verdicts depend on, so a changed file or key leads
 * to another reviewer and the old one idles out. The launcher binds that socket under a lock and
 * hands it over, so however many launchers race, one reviewer starts. Safe from any thread.
 */
#pragma once

#include "policy/config/config.h"

struct plan;

struct reviewer {
	const struct config *config;
	char *program;
	char *folder;
	char key[HASH_HEX_SIZE]; /* of what cannot change while this process lives */
	struct strlist args;
	struct strlist environment;
};

/* The path of approvd-reviewer, which lies beside this program. A heap string. */
MUST_CHECK char *reviewer_program(void);

/* See reviewer_client_new(). */
void reviewer_init(struct reviewer *reviewer, const struct config *config,
		   const struct config_source *source, const char *agent, const struct plan *plan);
void reviewer_release(struct reviewer *reviewer);
/* Returns a connected socket. If the reviewer cannot start, the error is its own. */
MUST_CHECK int reviewer_connect(const struct reviewer *reviewer, struct error *err);

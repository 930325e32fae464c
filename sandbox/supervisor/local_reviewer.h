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

struct local_reviewer {
	const struct config *config;
	char *program;
	char *folder;
	char key[HASH_HEX_SIZE]; /* of what cannot change while this process lives */
	struct strlist args;
	struct strlist environment;
};

#define LOCAL_REVIEWER_PROGRAM "approvd-reviewer"

/* See reviewer_client_new(). */
void local_reviewer_init(struct local_reviewer *reviewer, const struct config *config,
			 const struct config_source *source, const char *agent,
			 const struct plan *plan);
void local_reviewer_release(struct local_reviewer *reviewer);
/* Returns a connected socket. If the reviewer cannot start, the error is its own. */
MUST_CHECK int local_reviewer_connect(const struct local_reviewer *reviewer, struct error *err);

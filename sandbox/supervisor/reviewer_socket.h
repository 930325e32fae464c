/*
 * The reviewer's socket is named by a hash of all that its verdicts depend on, so a changed file or
 * key leads to another reviewer and the old one idles out. The launcher binds that socket under a
 * lock and hands it over, so however many launchers race, one reviewer starts.
 */
#pragma once

#include "policy/config/config.h"

#define LOCAL_REVIEWER_PROGRAM "approvd-reviewer"

/* Never changed, so any thread may connect. It borrows the configuration. */
struct reviewer_socket {
	const struct config *config;
	char *program;
	char *folder;
	char key[HASH_HEX_SIZE]; /* of what cannot change while this process lives */
	struct strlist args;
	struct strlist environment;
};

/* Starts a reviewer if none listens. If it cannot start, the error is its own. */
MUST_CHECK int reviewer_socket_connect(const struct reviewer_socket *reviewer, struct error *err);

/*
 * The reviewer's socket is named by a hash of all that its verdicts depend on, so a changed file or
 * key leads to another reviewer and the old one idles out. The launcher binds that socket under a
 * lock and hands it over, so however many launchers race, one reviewer starts.
 */
#pragma once

#include "policy/config/config.h"

#define LOCAL_REVIEWER_PROGRAM "approvd-reviewer"

enum { REVIEWER_START_SECONDS = 30 };

/* Never changed, so any thread may connect. */
struct reviewer_socket {
	char *program;
	char *folder;
	char *config_file;
	struct strlist found_files; /* as in struct config */
	struct strlist ca_files;
	char key[HASH_HEX_SIZE]; /* of what cannot change while this process lives */
	struct strlist args;
	struct strlist environment;
};

/* Starts a reviewer if none listens. If it cannot start, the error is its own. */
MUST_CHECK int reviewer_socket_connect(const struct reviewer_socket *reviewer, struct error *err);

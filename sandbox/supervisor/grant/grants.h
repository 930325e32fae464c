/*
 * What one command has been allowed and refused. Hold the lock from the look-up until the answer is
 * added, so that a command's parallel requests share one review.
 */
#pragma once

#include "policy/action.h"
#include "policy/decision.h"

/* A refusal is forgotten after this long, so that a long-lived command can ask again. */
enum { GRANT_REFUSAL_MS = 30000 };

struct grants;

MUST_CHECK struct grants *grants_new(void);
/* Counted references; these two need no lock. grants_drop() accepts NULL. */
struct grants *grants_keep(struct grants *grants);
void grants_drop(struct grants *grants);

void grants_lock(struct grants *grants);
void grants_unlock(struct grants *grants);

enum decision grants_find_host(const struct grants *grants, const char *host, int port);
void grants_add_host(struct grants *grants, const char *host, int port, bool allowed);

/* These match exactly what was added: which grant covers which call is the broker's to say. */
enum decision grants_find_file(const struct grants *grants, enum file_op op, const char *path,
			       bool subtree);
void grants_add_file(struct grants *grants, enum file_op op, const char *path, bool subtree,
		     bool allowed);

/* The files that the broker made for the command, each known by a text that identifies it. */
bool grants_has_made(const struct grants *grants, const char *identity);
void grants_set_made(struct grants *grants, const char *identity, bool made);

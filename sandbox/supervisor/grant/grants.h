/* What one command has been allowed and refused. The caller locks, unless a function says not. */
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
/*
 * A command has one review at a time on each topic, so that its parallel requests share an answer.
 * Returns true, without the lock, if the caller is to have the review. Otherwise another was under
 * way: this has waited, and the caller looks at the grants again.
 */
MUST_CHECK bool grants_begin_review(struct grants *grants, const char *topic);
/* Takes the lock again. Add the answer before unlocking. */
void grants_end_review(struct grants *grants, const char *topic);

enum decision grants_find_host(const struct grants *grants, const char *host, int port);
void grants_add_host(struct grants *grants, const char *host, int port, bool allowed);

/* These match exactly what was added: which grant covers which call is the broker's to say. */
enum decision grants_find_file(const struct grants *grants, enum file_op op, const char *path,
			       bool subtree);
void grants_add_file(struct grants *grants, enum file_op op, const char *path, bool subtree,
		     bool allowed);

/* The files that the broker made for the command. With the name "", at is the file itself. */
bool grants_has_made(const struct grants *grants, int at, const char *name);
void grants_set_made(struct grants *grants, int at, const char *name, bool made);

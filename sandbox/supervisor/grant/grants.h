/*
 * What one program of a command has been allowed and refused. The command's programs have one lock,
 * and share only the new folders and the files that they made. The caller locks, unless a function
 * says not.
 */
#pragma once

#include "policy/action.h"
#include "policy/decision.h"

/* A refusal is forgotten after this long, so that a long-lived command can ask again. */
enum { GRANT_REFUSAL_MS = 30000 };

struct grants;

/* Those of a new command, from which each holder's come. */
MUST_CHECK struct grants *grants_new(void);
/*
 * A reference to those of a holder, which is any name but "". With keeps_made, the files that it
 * makes are not shared. It needs no lock but one that the caller has for all calls of this.
 */
MUST_CHECK struct grants *grants_for(struct grants *command, const char *holder, bool keeps_made,
				     bool *is_new);
/* Needs no lock, and accepts NULL. */
void grants_drop(struct grants *grants);

void grants_lock(struct grants *grants);
void grants_unlock(struct grants *grants);

/* A command has one review at a time on each topic, so that parallel requests share an answer. */
struct grant_review {
	const char *topic;
	bool (*ask)(void *arg); /* is called without the lock */
	void *arg;
	const int *caller; /* a socket, or NULL; once it has hung up, a refusal is not remembered */
	bool asked;        /* is set if the answer is a new one */
};

/* The standing answer under a name of the caller's choice, or else a review's. Takes the lock. */
MUST_CHECK bool grants_settle(struct grants *grants, const char *name, struct grant_review *review);
MUST_CHECK bool grants_settle_host(struct grants *grants, const char *host, int port,
				   struct grant_review *review);
/* The same under the caller's lock, but DECISION_REVIEW if it has waited for another review. */
MUST_CHECK enum decision grants_review_file(struct grants *grants, enum file_op op,
					    const char *path, bool subtree,
					    struct grant_review *review);

void grants_add_named(struct grants *grants, const char *name);
void grants_add_host(struct grants *grants, const char *host, int port, bool allowed);

/* These match exactly what was added: which grant covers which call is the broker's to say. */
enum decision grants_find_file(const struct grants *grants, enum file_op op, const char *path,
			       bool subtree);
void grants_add_file(struct grants *grants, enum file_op op, const char *path, bool subtree,
		     bool allowed);
/* The command's own, borrowed. Of these, only a subtree to create holds for every program. */
struct grants *grants_common(const struct grants *grants);

/* The files that the broker made for the command. With the name "", at is the file itself. */
bool grants_has_made(const struct grants *grants, int at, const char *name);
void grants_set_made(struct grants *grants, int at, const char *name, bool made);

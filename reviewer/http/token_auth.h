/*
 * Who is calling. Tokens are checked in the store, on a store thread of their own, and a good
 * answer is trusted for TOKEN_LEASE_MS from before it was asked for. Revoking waits that long, so
 * once it has returned no replica admits the token. Loop thread only.
 */
#pragma once

#include "reviewer/engine/store_thread.h"
#include "store/token.h"

enum { TOKEN_LEASE_MS = 250, TOKEN_CHECK_TIMEOUT_MS = 5000 };

struct token_auth {
	struct loop *loop;
	struct store_thread *thread;
	/* By the token's hash, so that the time of a look-up tells nothing about the token. */
	struct map leases;
};

/* Embedded by the caller, and left in place until done() is called. */
struct token_auth_request {
	/* token is borrowed, and NULL if it is no good; failure is set if that cannot be known. */
	void (*done)(void *arg, const struct token *token, const struct error *failure);
	void *arg;

	int64_t asked_ms;
	struct token_auth_request *next;
};

/* The store must exist. */
MUST_CHECK int token_auth_init(struct token_auth *auth, struct loop *loop, const char *db,
			       struct error *err);
/* Only when its thread is not busy. */
void token_auth_release(struct token_auth *auth);
/* Calls done once: from within this call if it can, and within TOKEN_CHECK_TIMEOUT_MS. */
void token_auth_check(struct token_auth *auth, const char *text,
		      struct token_auth_request *request);

/* The user whom this process runs as: the admin of the default tenant, under their login name. */
void token_auth_owner(struct token *token);

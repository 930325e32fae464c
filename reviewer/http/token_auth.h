/*
 * Who is calling. Tokens are checked in the store, on a store thread of their own, and a good
 * answer is trusted for TOKEN_LEASE_MS from before it was asked for. Revoking waits that long, so
 * once it has returned no replica admits the token. Loop thread only.
 */
#pragma once

#include "reviewer/loop.h"
#include "store/token.h"

enum { TOKEN_LEASE_MS = 250, TOKEN_CHECK_TIMEOUT_MS = 5000 };

struct token_auth;

/* Embedded by the caller, and left in place until done() is called. */
struct token_auth_request {
	/* token is borrowed, and NULL if it is no good; failure is set if that cannot be known. */
	void (*done)(void *arg, const struct token *token, const struct error *failure);
	void *arg;

	int64_t asked_ms;
	struct token_auth_request *next;
};

/* The store must exist. */
MUST_CHECK struct token_auth *token_auth_new(struct loop *loop, const char *location,
					     struct error *err);
/* Whether the store is being asked. */
bool token_auth_busy(const struct token_auth *auth);
/* Only when it is not busy. */
void token_auth_free(struct token_auth *auth);
/* Calls done once: from within this call if it can, and within TOKEN_CHECK_TIMEOUT_MS. */
void token_auth_check(struct token_auth *auth, const char *text,
		      struct token_auth_request *request);

/* The user whom this process runs as: the admin of the default tenant, under their login name. */
void token_auth_owner(struct token *token);

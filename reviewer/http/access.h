/*
 * Who is calling. Tokens are checked in the store, on a clerk of their own, and a good answer is
 * trusted for ACCESS_LEASE_MS from before it was asked for. Revoking waits that long, so once it
 * has returned no replica admits the token. Loop thread only.
 */
#pragma once

#include "reviewer/loop.h"
#include "store/token.h"

enum { ACCESS_LEASE_MS = 250, ACCESS_PATIENCE_MS = 5000 };

struct access;

/* Embedded by the caller, and left in place until done() is called. */
struct access_request {
	/* token is borrowed, and NULL if it is no good; failure is set if that cannot be known. */
	void (*done)(void *arg, const struct token *token, const struct error *failure);
	void *arg;

	int64_t asked_ms;
	struct access_request *next;
};

/* The store must exist. */
MUST_CHECK struct access *access_new(struct loop *loop, const char *location, struct error *err);
/* Whether the store is being asked. */
bool access_busy(const struct access *access);
/* Only when it is not busy. */
void access_free(struct access *access);
/* Calls done once: from within this call if it can, and within ACCESS_PATIENCE_MS. */
void access_check(struct access *access, const char *text, struct access_request *request);

/* The user whom this process runs as: the admin of the default tenant, under their login name. */
void access_owner(struct token *token);

/* Blocking calls to the configured endpoint, with the token in APPROVD_TOKEN, for the commands. */
#pragma once

#include "policy/config/config.h"
#include "store/audit.h"

/* Start it zeroed, and release its body. Each call empties it first. */
struct client_reply {
	int status; /* also after a failure; 0 if no reply came */
	struct buf body;
	char next[AUDIT_CURSOR_SIZE]; /* the Approvd-Next header, or "" */
};

/*
 * path is percent-encoded; query is an object of strings, or NULL. A POST has an empty body. Any
 * reply but a success is an error with the endpoint's own words.
 */
MUST_CHECK int client_send(const struct config *config, bool post, const char *path,
			   const json_t *query, struct client_reply *reply, struct error *err);
/* A POST with a body. Returns the reply, parsed. */
MUST_CHECK json_t *client_post(const struct config *config, const char *path,
			       const struct buf *body, struct error *err);

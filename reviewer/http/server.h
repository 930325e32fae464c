/* The reviewer as a server: its socket, its signals, and its orderly end. */
#pragma once

#include "reviewer/http/service.h"

enum { SERVER_DRAIN_MS = 20000 };

struct server;

/* Everything is borrowed for the server's life. */
struct server_options {
	enum service_kind kind;
	const struct config *config;
	const struct config_source *source; /* what config was loaded from */
	int fd;                             /* listening; the server takes it */
	const char *console_token;          /* for SERVICE_CONSOLE */
	const char *agent;                  /* see tenant_policy_new() */
	int64_t idle_ms;                    /* it ends after so long without work; 0 is never */
};

/* Call it before any thread starts: it takes over SIGTERM, SIGINT and SIGHUP. */
MUST_CHECK struct server *server_new(const struct server_options *options, struct error *err);
/*
 * Serves until SIGTERM, SIGINT, idleness or service_fatal_loss(), which it returns. SIGHUP reloads
 * a hosted server and ends any other.
 */
const char *server_run(struct server *server);
/*
 * Takes no more work, lets reviews at the model finish for up to SERVER_DRAIN_MS or until another
 * signal, and frees the server. Exits the process if a store that hangs keeps it from that.
 */
void server_end(struct server *server);

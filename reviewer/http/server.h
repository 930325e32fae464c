/* The reviewer as a server: its parts, its signals, and its orderly end. Loop thread only. */
#pragma once

#include "reviewer/engine/engine.h"
#include "reviewer/http/listener.h"
#include "reviewer/http/token_auth.h"
#include "reviewer/model/transport.h"
#include "store/audit.h"

enum { SERVER_DRAIN_MS = 20000 };

enum server_kind {
	SERVER_HOSTED,  /* over TCP, for the holders of the store's tokens */
	SERVER_LOCAL,   /* over a Unix socket, for its owner */
	SERVER_CONSOLE, /* over loopback, for the owner, who is known by a one-off token */
};

/*
 * The policy of each tenant. The default tenant's is the server's own configuration, whose
 * [server.tenants] names the others' files. A tenant changes to a new policy whole or not at all:
 * when its files are broken it keeps the last good one. Loop thread only.
 */
struct tenant {
	struct tenant_policy *policy; /* NULL until its files have loaded once */
	char tried[HASH_HEX_SIZE];
	char seen[HASH_HEX_SIZE];
	bool broken;
};

/* The caller sets the first group, which is borrowed, and zeroes the rest. */
struct tenants {
	struct loop *loop;
	const struct config_source *source;
	const char *file;  /* the file that source leads to */
	const char *agent; /* see tenant_policy_new() */
	bool hosted;       /* load the named tenants too, and follow changes to the files */

	size_t broken; /* how many run on an old policy, or have none */
	struct tenant own;
	struct map named;
	struct loop_timer timer;
};

/* Fails if any tenant's files are broken. Release it then too. */
MUST_CHECK int tenants_init(struct tenants *tenants, struct error *err);
void tenants_release(struct tenants *tenants);
/* Borrowed until the loop's next turn; NULL if unknown. A NULL name gives the server's own. */
struct tenant_policy *tenants_find(const struct tenants *tenants, const char *name);
const struct config *tenants_config(const struct tenants *tenants, const char *name);
/* Reads every file again, changed or not, and logs the outcome. */
void tenants_reload(struct tenants *tenants);

/* Each has its own connection, so that a query delays no review, and an audit no approver. */
enum query_pool_name { POOL_AUDIT, POOL_INBOX, POOL_COUNT };

struct query_pool {
	struct store_thread *reader;
	size_t under_way;
};

enum { METRICS_BUCKETS = 14, METRICS_STATUS_LIMIT = 600 };

struct histogram {
	int64_t counts[METRICS_BUCKETS + 1];
	int64_t sum_us;
};

/* What Prometheus scrapes. No label names a tenant or a subject, since anyone may read it. */
struct metrics {
	int64_t verdicts[COUNT_OF(verdict_decider_names)][COUNT_OF(verdict_status_names)]
			[COUNT_OF(verdict_outcome_names)];
	struct histogram latency[COUNT_OF(verdict_decider_names)];
	int64_t responses[METRICS_STATUS_LIMIT];
	struct usage usage;
	int64_t retries;
	int64_t interrupts;
	int64_t webhook_failures;
};

/* See retention.c. */
struct retention {
	struct server *server;
	struct loop_timer timer;
	struct store_job job;
	struct strlist tenants;   /* of this round */
	size_t done;              /* how many of them */
	struct audit_query query; /* for the next one */
	int64_t days;             /* that the query's cut-off was made from */
	bool more;
};

/* The way to the process that reads the journals. The caller sets watch.fd, and zeroes the rest. */
struct journal_client {
	struct loop_watch watch;
	struct api_call *oldest; /* of those that wait; answers come in order */
	size_t waiting;
	bool gone;
};

/* The caller sets the first group, which is borrowed for the server's life, and zeroes the rest. */
struct server {
	enum server_kind kind;
	const struct config *config;        /* as it was at the start */
	const struct config_source *source; /* what config was loaded from */
	int fd;                             /* listening; the server takes it */
	const char *console_token;          /* for SERVER_CONSOLE */
	struct journal_client *journals;    /* for one on the user's own store; or NULL */
	const char *agent;                  /* see tenant_policy_new() */
	int64_t idle_ms;                    /* it ends after so long without work; 0 is never */

	bool loopback;     /* set by server_listen(), like the next */
	char address[128]; /* HOST:PORT, with the port that was given out for 0 */
	struct loop *loop;
	struct token owner;
	struct listener listener;
	struct transport outgoing; /* to the endpoint, or to webhooks */

	/* With an endpoint there is a policy that can tighten, and /v1 is forwarded. */
	struct policy *local_policy;
	/* Without one there are these. */
	struct engine engine;
	char *db;
	struct store *held_store; /* NULL unless it is SQLite; see self_confine() */
	ino_t store_inode;
	struct tenants tenants;
	struct retention retention;
	struct token_auth auth;              /* if hosted */
	struct query_pool pools[POOL_COUNT]; /* not if local */

	struct map rates; /* for rate_limit_take(); it grows with the subjects that hold a token */
	struct metrics metrics;
	struct loop_watch signals;
	struct loop_timer tick;
	int64_t worked_ms;
	int stops; /* how often it was told to */
	bool store_down, draining;
};

/* Sets fd. where is HOST:PORT or [IPV6]:PORT; an empty host is every IPv4 address. */
MUST_CHECK int server_listen(struct server *server, const char *where, struct error *err);
/* Call it before any thread starts: it takes over SIGTERM, SIGINT and SIGHUP. */
MUST_CHECK int server_start(struct server *server, struct error *err);
/*
 * Serves until SIGTERM, SIGINT or idleness, or a loss that a confined process cannot make good,
 * whose name it returns. SIGHUP reloads a hosted server and ends any other.
 */
const char *server_run(struct server *server);
/*
 * Takes no more work, lets reviews at the model finish for up to SERVER_DRAIN_MS or until another
 * signal, and releases the server. Exits the process if a store that hangs keeps it from that.
 */
void server_end(struct server *server);

/* For a server that owns its store. */
void retention_start(struct retention *retention, struct server *server);
/* Only when the engine is not busy. */
void retention_release(struct retention *retention);
/* Appends the tenants that a server's configuration covers. */
void retention_list_tenants(const struct config *server, struct strlist *names);
/* The tenant's own setting, or else the server's. 0 keeps everything. */
int64_t retention_days(const struct config *server, const struct config *tenant);

void metrics_count_verdict(struct metrics *metrics, const struct verdict *verdict,
			   int64_t latency_us);

/* Fails if the URL is unsafe, or the variable that should hold the secret is empty. */
MUST_CHECK int webhook_check(const struct config *config, struct error *err);
/* Does nothing unless the review waits for a person, or has tripped a window. */
void webhook_notify(struct server *server, const struct stored_review *stored);

/*
 * Logs {"time", "level", "event"} on stderr, with the text fields that follow as name, value, ...,
 * NULL. A NULL value is left out; others are masked and cut short. If stderr is a full pipe the
 * line is dropped, since reviews must not wait for whoever reads the log.
 */
__attribute__((sentinel)) void log_event(const char *level, const char *event, ...);

/* Returns 0 and counts one review, or returns the milliseconds until one is due. */
int64_t rate_limit_take(struct map *rates, const char *tenant, const char *subject,
			int64_t per_minute, int64_t now_us);

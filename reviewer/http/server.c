#include "reviewer/http/server.h"

#include "reviewer/engine/self_confine.h"
#include "reviewer/http/endpoint_client.h"
#include "reviewer/http/routes.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

enum { TICK_MS = 500, DRAIN_TICK_MS = 10, FINAL_REPLIES_MS = 5000, DEFAULT_ACTIVE = 64 };

static void log_verdict(const struct stored_review *stored)
{
	const struct verdict *verdict = &stored->verdict;

	log_event(verdict->status == STATUS_INCOMPLETE ? "warning" : "info", "verdict", "id",
		  verdict->id, "tenant", stored->key.tenant, "subject", stored->key.subject,
		  "outcome", verdict_outcome_names[verdict->outcome], "status",
		  verdict_status_names[verdict->status], "decider",
		  verdict_decider_names[verdict->decider], "reason", verdict->reason, NULL);
}

static void observe(void *arg, const struct stored_review *stored)
{
	struct server *server = arg;

	metrics_count_verdict(&server->metrics, &stored->verdict, stored->latency_us);
	/* The store has every verdict. The log has those that an operator may be asked about. */
	if (!verdict_allows(&stored->verdict) && server->kind == SERVER_HOSTED)
		log_verdict(stored);
	webhook_notify(server, stored);
}

/* More than the model's connections would wait inside libcurl, where nothing is fair. */
static size_t max_active(const struct config *config)
{
	const char *name = config->review.model_provider;
	const struct config_provider *provider = name ? config_provider(config, name) : NULL;

	return provider ? (size_t)provider->max_connections : DEFAULT_ACTIVE;
}

static int confine_to_store(struct server *server, const char *db, struct error *err)
{
	const struct monitor_options monitor = { tenants_config(&server->tenants, NULL),
						 server->kind == SERVER_HOSTED ? server->source
									       : NULL,
						 server->agent };
	struct stat status;

	if (self_confine(server->loop, &monitor, server->held_store, err) < 0)
		return -1;
	if (db[0] == '/' && stat(db, &status) == 0) {
		server->store_inode = status.st_ino;
	} else {
		store_free(server->held_store);
		server->held_store = NULL;
	}
	return 0;
}

static int start_engine(struct server *server, struct error *err)
{
	const struct config *config = server->config;
	const char *db = server->db = store_locate(config->db);
	bool hosted = server->kind == SERVER_HOSTED;

	server->tenants = (struct tenants){ server->loop, server->source, config->file,
					    server->agent, .hosted = hosted };
	server->engine = (struct engine){ .loop = server->loop,
					  .max_active = max_active(config),
					  .max_queued = (size_t)config->server.max_queue,
					  .observe = observe,
					  .arg = server };
	if (tenants_init(&server->tenants, err) < 0 ||
	    store_open(&server->held_store, db, STORE_WRITE, err) < 0 ||
	    hash_key_load(&server->engine.key, server->held_store, db, config->audit_key_file,
			  hosted, err) < 0 ||
	    confine_to_store(server, db, err) < 0)
		return -1;
	if (server->engine.key.changed)
		log_event(
			"warning", "key_changed", "error",
			"the store was last used with another key, so its cached verdicts and "
			"approved retries do not apply; give every replica the same audit.key_file",
			NULL);
	if (engine_start(&server->engine, db, err) < 0)
		return -1;
	/* A console or a local reviewer may be pointed at anyone's store, and must delete nothing
	 * there. */
	if (config->retention_applies && (hosted || (server->kind == SERVER_LOCAL && !config->db)))
		retention_start(&server->retention, server);
	else if (hosted && (config->retention_days || json_object_size(config->server.tenants)))
		log_event("warning", "no_retention", "detail",
			  "a flag names the store; to prune it, add its --config or "
			  "-c audit.retention_days=DAYS",
			  NULL);
	for (size_t i = 0; server->kind != SERVER_LOCAL && i < POOL_COUNT; i++)
		if (!(server->pools[i].reader =
			      store_thread_new(server->loop, db, STORE_READ, err)))
			return -1;
	return hosted ? token_auth_init(&server->auth, server->loop, db, err) : 0;
}

static int start_forwarding(struct server *server, struct error *err)
{
	if (endpoint_check(server->config, err) < 0 ||
	    policy_load(&server->local_policy, server->config, err) < 0)
		return -1;
	return self_confine(server->loop, &(struct monitor_options){ .config = server->config },
			    NULL, err);
}

static void release(struct server *server)
{
	listener_release(&server->listener);
	token_auth_release(&server->auth);
	for (size_t i = 0; i < POOL_COUNT; i++)
		store_thread_free(server->pools[i].reader);
	retention_release(&server->retention);
	engine_release(&server->engine);
	store_free(server->held_store);
	free(server->db);
	tenants_release(&server->tenants);
	transport_release(&server->outgoing);
	policy_free(server->local_policy);
	map_release(&server->rates, free);
	close(server->signals.fd);
	loop_free(server->loop);
}

static bool awaits_model(const struct server *server)
{
	struct engine_load load = engine_load(&server->engine);

	return load.active + load.queued > 0;
}

static bool has_callers(const struct server *server)
{
	return server->listener.busy > 0 || server->outgoing.under_way > 0;
}

static const char *fatal_loss(const struct server *server)
{
	struct stat status;

	if (server->held_store && !server->engine.store_ok &&
	    (stat(server->db, &status) < 0 || status.st_ino != server->store_inode))
		return "store_file_gone";
	return monitor_has_died() ? "monitor_died" : NULL;
}

static void on_signal(void *arg)
{
	struct server *server = arg;
	struct signalfd_siginfo info;

	if (read(server->signals.fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGHUP && server->kind == SERVER_HOSTED)
		tenants_reload(&server->tenants);
	else
		server->stops++;
}

static void on_tick(void *arg)
{
	struct server *server = arg;
	struct error err;
	int renewed = listener_renew(&server->listener, &err);

	if (renewed < 0)
		log_event("error", "certificate_broken", "error", err.text, NULL);
	else if (renewed)
		log_event("info", "certificate_loaded", NULL);
	if (server->engine.writer && server->store_down == server->engine.store_ok) {
		server->store_down = !server->store_down;
		log_event(server->store_down ? "error" : "info",
			  server->store_down ? "store_down" : "store_up", NULL);
	}
	loop_start_timer(server->loop, &server->tick, server->draining ? DRAIN_TICK_MS : TICK_MS);
}

static int prepare_process(struct server *server, struct error *err)
{
	struct rlimit files;
	sigset_t taken;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&taken);
	sigaddset(&taken, SIGTERM);
	sigaddset(&taken, SIGINT);
	sigaddset(&taken, SIGHUP);
	sigprocmask(SIG_BLOCK, &taken, NULL);
	server->signals.fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	return loop_watch(server->loop, &server->signals, EPOLLIN, err);
}

/* A quarter of the descriptors stay free, so that clients cannot starve the model or the store. */
static unsigned connection_limit(const struct config *config)
{
	rlim_t wanted = (rlim_t)config->server.max_connections;
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur -= files.rlim_cur / 4;
	return (unsigned)(wanted < files.rlim_cur ? wanted : files.rlim_cur);
}

static int resolve(const char *where, struct addrinfo **found, struct error *err)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	const char *colon = strrchr(where, ':');
	int64_t port;

	if (!colon || text_to_int(colon + 1, 0, UINT16_MAX, &port, err) < 0)
		return error_set(err, "it must be HOST:PORT, with a port from 0 to 65535");
	size_t bracket = where[0] == '[' && colon[-1] == ']';
	char *host = mem_strndup(where + bracket, (size_t)(colon - where) - 2 * bracket);
	int failure = getaddrinfo(*host ? host : "0.0.0.0", colon + 1, &hints, found);
	free(host);
	return failure ? error_set(err, "%s", gai_strerror(failure)) : 0;
}

static void note_address(struct server *server)
{
	struct sockaddr_storage bound = { 0 };
	socklen_t size = sizeof(bound);
	char host[96] = "", port[8] = "";

	getsockname(server->fd, (struct sockaddr *)&bound, &size);
	getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	server->loopback = text_starts(host, "127.") || text_is(host, "::1");
	snprintf(server->address, sizeof(server->address), strchr(host, ':') ? "[%s]:%s" : "%s:%s",
		 host, port);
}

int server_listen(struct server *server, const char *where, struct error *err)
{
	struct addrinfo *found = NULL;
	const int on = 1;
	int fd, rc = 0;

	if (resolve(where, &found, err) < 0)
		return error_wrap(err, "cannot listen on %s", where);
	fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0 ||
	    bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0) {
		rc = error_errno(err, "cannot listen on %s", where);
		close(fd);
	} else {
		server->fd = fd;
		note_address(server);
	}
	freeaddrinfo(found);
	return rc;
}

static int start_listener(struct server *server, struct error *err)
{
	server->listener = (struct listener){
		.loop = server->loop,
		.fd = server->fd,
		.tls_cert = server->kind == SERVER_HOSTED ? server->config->server.tls_cert : NULL,
		.tls_key = server->config->server.tls_key,
		.max_connections = connection_limit(server->config),
		.admit = dispatch_admit,
		.handle = dispatch_handle,
		.finish = dispatch_finish,
		.arg = server,
	};
	return listener_start(&server->listener, err);
}

int server_start(struct server *server, struct error *err)
{
	bool forwards = server->config->endpoint && server->kind != SERVER_HOSTED;

	if (!(server->loop = loop_new(err)))
		return -1;
	server->signals = (struct loop_watch){ .fd = -1, .ready = on_signal, .arg = server };
	server->tick = (struct loop_timer){ .fire = on_tick, .arg = server };
	server->outgoing =
		(struct transport){ server->loop, .max_connections = TRANSPORT_CONNECTIONS };
	token_auth_owner(&server->owner);
	if (prepare_process(server, err) == 0 && start_listener(server, err) == 0 &&
	    (forwards ? start_forwarding(server, err) : start_engine(server, err)) == 0)
		return 0;
	release(server);
	return -1;
}

const char *server_run(struct server *server)
{
	const char *loss = NULL;

	on_tick(server);
	server->worked_ms = clock_steady_ms();
	while (server->stops == 0 && !(loss = fatal_loss(server))) {
		loop_turn(server->loop);
		if (!server->idle_ms)
			continue;
		if (has_callers(server) || awaits_model(server))
			server->worked_ms = clock_steady_ms();
		else if (clock_steady_ms() - server->worked_ms >= server->idle_ms)
			server->stops++;
	}
	return loss;
}

void server_end(struct server *server)
{
	int64_t deadline = clock_steady_ms() + SERVER_DRAIN_MS;

	server->draining = true;
	listener_close(&server->listener);
	on_tick(server);
	while (awaits_model(server) && server->stops < 2 && clock_steady_ms() < deadline)
		loop_turn(server->loop);
	engine_shut_down(&server->engine);
	deadline = clock_steady_ms() + FINAL_REPLIES_MS;
	while (has_callers(server) || engine_busy(&server->engine) ||
	       store_thread_busy(server->auth.thread)) {
		/* Every verdict that has left is durable, so nothing is lost by not waiting. */
		if (clock_steady_ms() >= deadline) {
			log_event("warning", "drain_cut_short", NULL);
			_exit(0);
		}
		loop_turn(server->loop);
	}
	release(server);
}

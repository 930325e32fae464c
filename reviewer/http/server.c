#include "reviewer/http/server.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "reviewer/engine/retention.h"
#include "reviewer/http/dispatch.h"
#include "reviewer/http/endpoint.h"
#include "reviewer/http/log.h"
#include "reviewer/http/webhook.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { TICK_MS = 500, DRAIN_TICK_MS = 10, LAST_WORDS_MS = 5000, DEFAULT_ACTIVE = 64 };

struct server {
	struct service service;
	struct loop *loop;
	struct retention *retention;
	struct loop_watch signals;
	struct loop_timer tick;
	int64_t idle_ms;
	int64_t worked_ms;
	int stops; /* how often it was told to */
	bool store_down;
};

static void log_verdict(const struct engine_event *event)
{
	const struct verdict *verdict = event->verdict;

	log_event(verdict->status == STATUS_INCOMPLETE ? "warning" : "info", "verdict", "id",
		  verdict->id, "tenant", event->tenant, "subject", event->subject, "outcome",
		  verdict_outcome_names[verdict->outcome], "status",
		  verdict_status_names[verdict->status], "decider",
		  verdict_decider_names[verdict->decider], "reason", verdict->reason, NULL);
}

static void observe(void *arg, const struct engine_event *event)
{
	struct service *service = arg;
	const struct charter *charter = tenants_find(service->tenants, event->tenant);

	metrics_count_verdict(&service->metrics, event->verdict, event->latency_us);
	/* The store has every verdict. The log has those that an operator may be asked about. */
	if (!verdict_allows(event->verdict) && service->kind == SERVICE_HOSTED)
		log_verdict(event);
	if (charter)
		webhook_notify(charter->config, service->courier, event,
			       &service->metrics.webhook_failures);
}

static void on_signal(void *arg, uint32_t events)
{
	struct server *server = arg;
	struct signalfd_siginfo info;

	(void)events;
	if (read(server->signals.fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGHUP && server->service.kind == SERVICE_HOSTED)
		tenants_reload(server->service.tenants);
	else
		server->stops++;
}

static void renew_certificate(struct listener *listener)
{
	struct error err;
	int renewed = listener_renew(listener, &err);

	if (renewed < 0)
		log_event("error", "certificate_broken", "error", err.text, NULL);
	else if (renewed)
		log_event("info", "certificate_loaded", NULL);
}

static void on_tick(void *arg)
{
	struct server *server = arg;
	const struct service *service = &server->service;

	renew_certificate(service->listener);
	if (service->engine && server->store_down == engine_load(service->engine).store_ok) {
		server->store_down = !server->store_down;
		log_event(server->store_down ? "error" : "info",
			  server->store_down ? "store_down" : "store_up", NULL);
	}
	loop_start_timer(server->loop, &server->tick, service->draining ? DRAIN_TICK_MS : TICK_MS);
}

static void on_finish(void *arg, struct exchange *exchange)
{
	struct server *server = arg; /* the service is its first member */

	server->worked_ms = clock_steady_ms();
	dispatch_finish(arg, exchange);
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

/* More than the model's connections would wait inside libcurl, where nothing is fair. */
static size_t max_active(const struct config *config)
{
	const char *name = config->review.model_provider;
	const struct config_provider *provider = name ? config_provider(config, name) : NULL;

	return provider ? (size_t)provider->max_connections : DEFAULT_ACTIVE;
}

static int open_store(struct server *server, const char *db, struct error *err)
{
	struct service *service = &server->service;
	const struct engine_options options = {
		.db = db,
		.max_active = max_active(service->config),
		.max_queued = (size_t)service->config->server.max_queue,
		.observe = observe,
		.arg = service,
	};

	service->engine = engine_new(server->loop, &options, err);
	if (!service->engine)
		return -1;
	server->retention = retention_new(server->loop, engine_clerk(service->engine),
					  service->config->retention_days);
	if (service->kind == SERVICE_LOCAL)
		return 0;
	for (size_t i = 0; i < DESK_COUNT; i++)
		if (!(service->desks[i].reader = clerk_new(server->loop, db, STORE_READ, err)))
			return -1;
	if (service->kind == SERVICE_CONSOLE)
		return 0;
	service->access = access_new(server->loop, db, err);
	return service->access ? 0 : -1;
}

static int start_engine(struct server *server, const struct server_options *options,
			struct error *err)
{
	const struct tenants_options tenants = { options->source, options->config->file,
						 options->agent, options->kind == SERVICE_HOSTED };
	char *db;
	int rc;

	server->service.tenants = tenants_new(server->loop, &tenants, err);
	if (!server->service.tenants)
		return -1;
	db = store_locate(options->config->db);
	rc = open_store(server, db, err);
	free(db);
	return rc;
}

static int start_relay(struct service *service, struct error *err)
{
	if (endpoint_check(service->config, err) < 0)
		return -1;
	return policy_load(&service->relay_policy, service->config, err);
}

/* Some descriptors are kept back, so that a flood of clients cannot cut off the model or the store.
 */
static unsigned connection_limit(const struct config *config)
{
	rlim_t wanted = (rlim_t)config->server.max_connections;
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur -= files.rlim_cur / 4;
	return (unsigned)(wanted < files.rlim_cur ? wanted : files.rlim_cur);
}

static int start(struct server *server, const struct server_options *options, struct error *err)
{
	struct service *service = &server->service;
	const struct config *config = options->config;
	bool hosted = options->kind == SERVICE_HOSTED;
	struct listener_options listener = {
		.fd = options->fd,
		.tls_cert = hosted ? config->server.tls_cert : NULL,
		.tls_key = config->server.tls_key,
		.admit = dispatch_admit,
		.handle = dispatch_handle,
		.finish = on_finish,
		.arg = service,
	};

	if (prepare_process(server, err) < 0)
		return -1;
	listener.max_connections = connection_limit(config);
	service->listener = listener_new(server->loop, &listener, err);
	if (!service->listener)
		return -1;
	return config->endpoint && !hosted ? start_relay(service, err)
					   : start_engine(server, options, err);
}

static void server_free(struct server *server)
{
	struct service *service = &server->service;

	listener_free(service->listener);
	access_free(service->access);
	for (size_t i = 0; i < DESK_COUNT; i++)
		clerk_free(service->desks[i].reader);
	retention_free(server->retention);
	engine_free(service->engine);
	tenants_free(service->tenants);
	courier_free(service->courier);
	policy_free(service->relay_policy);
	rates_release(&service->rates);
	close(server->signals.fd);
	loop_free(server->loop);
	free(server);
}

struct server *server_new(const struct server_options *options, struct error *err)
{
	struct loop *loop = loop_new(err);
	struct server *server;

	if (!loop)
		return NULL;
	server = mem_alloc(sizeof(*server));
	*server = (struct server){
		.service = { .kind = options->kind,
			     .config = options->config,
			     .console_token = options->console_token,
			     .courier = courier_new(loop) },
		.loop = loop,
		.signals = { .fd = -1, .ready = on_signal, .arg = server },
		.tick = { .fire = on_tick, .arg = server },
		.idle_ms = options->idle_ms,
	};
	access_owner(&server->service.owner);
	if (start(server, options, err) == 0)
		return server;
	server_free(server);
	return NULL;
}

static bool awaits_model(const struct server *server)
{
	struct engine_load load = { 0 };

	if (server->service.engine)
		load = engine_load(server->service.engine);
	return load.active + load.queued > 0;
}

static bool has_callers(const struct server *server)
{
	return listener_busy(server->service.listener) > 0 ||
	       courier_busy(server->service.courier) > 0;
}

static bool uses_store(const struct server *server)
{
	return server->service.engine &&
	       (engine_load(server->service.engine).unfinished > 0 ||
		retention_busy(server->retention) || access_busy(server->service.access));
}

void server_run(struct server *server)
{
	on_tick(server);
	server->worked_ms = clock_steady_ms();
	while (server->stops == 0) {
		loop_turn(server->loop);
		if (!server->idle_ms)
			continue;
		if (has_callers(server) || awaits_model(server))
			server->worked_ms = clock_steady_ms();
		else if (clock_steady_ms() - server->worked_ms >= server->idle_ms)
			server->stops++;
	}
}

void server_end(struct server *server)
{
	struct service *service = &server->service;
	int64_t deadline = clock_steady_ms() + SERVER_DRAIN_MS;

	service->draining = true;
	listener_close(service->listener);
	on_tick(server);
	while (awaits_model(server) && server->stops < 2 && clock_steady_ms() < deadline)
		loop_turn(server->loop);
	if (service->engine)
		engine_hurry(service->engine);
	deadline = clock_steady_ms() + LAST_WORDS_MS;
	while (has_callers(server) || uses_store(server)) {
		/* Every verdict that has left is durable, so nothing is lost by not waiting. */
		if (clock_steady_ms() >= deadline) {
			log_event("warning", "drain_cut_short", NULL);
			_exit(0);
		}
		loop_turn(server->loop);
	}
	server_free(server);
}

#include "reviewer/http/server.h"

#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "reviewer/http/log.h"
#include "reviewer/http/routes.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { TICK_MS = 500, DRAIN_TICK_MS = 10, LAST_WORDS_MS = 5000 };

struct server {
	struct service service;
	struct loop_watch signals;
	struct loop_timer tick;
	int64_t idle_ms;
	int64_t worked_ms;
	int stops; /* how often it was told to */
	bool store_down;
};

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
	loop_start_timer(server->service.loop, &server->tick,
			 service->draining ? DRAIN_TICK_MS : TICK_MS);
}

static void on_finish(void *arg, struct http_exchange *exchange)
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
	return loop_watch(server->service.loop, &server->signals, EPOLLIN, err);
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
	service->listener = listener_new(server->service.loop, &listener, err);
	if (!service->listener)
		return -1;
	return service_start(service, options->source, options->agent, err);
}

static void server_free(struct server *server)
{
	service_release(&server->service);
	close(server->signals.fd);
	loop_free(server->service.loop);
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
			     .loop = loop },
		.signals = { .fd = -1, .ready = on_signal, .arg = server },
		.tick = { .fire = on_tick, .arg = server },
		.idle_ms = options->idle_ms,
	};
	if (start(server, options, err) == 0)
		return server;
	server_free(server);
	return NULL;
}

const char *server_run(struct server *server)
{
	const char *loss = NULL;

	on_tick(server);
	server->worked_ms = clock_steady_ms();
	while (server->stops == 0 && !(loss = service_fatal_loss(&server->service))) {
		loop_turn(server->service.loop);
		if (!server->idle_ms)
			continue;
		if (service_has_callers(&server->service) || service_awaits_model(&server->service))
			server->worked_ms = clock_steady_ms();
		else if (clock_steady_ms() - server->worked_ms >= server->idle_ms)
			server->stops++;
	}
	return loss;
}

void server_end(struct server *server)
{
	struct service *service = &server->service;
	int64_t deadline = clock_steady_ms() + SERVER_DRAIN_MS;

	service->draining = true;
	listener_close(service->listener);
	on_tick(server);
	while (service_awaits_model(service) && server->stops < 2 && clock_steady_ms() < deadline)
		loop_turn(server->service.loop);
	if (service->engine)
		engine_shut_down(service->engine);
	deadline = clock_steady_ms() + LAST_WORDS_MS;
	while (service_has_callers(service) || service_uses_store(service)) {
		/* Every verdict that has left is durable, so nothing is lost by not waiting. */
		if (clock_steady_ms() >= deadline) {
			log_event("warning", "drain_cut_short", NULL);
			_exit(0);
		}
		loop_turn(server->service.loop);
	}
	server_free(server);
}

#include "reviewer/http/listener.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/config/stamp.h"
#include "reviewer/http/connection.h"

#include <sys/socket.h>
#include <unistd.h>

static void run(void *arg)
{
	struct listener *listener = arg;
	MHD_UNSIGNED_LONG_LONG timeout;

	MHD_run(listener->daemon);
	if (MHD_get_timeout(listener->daemon, &timeout) == MHD_YES)
		listener_run_soon(listener);
}

static void on_ready(void *arg, uint32_t events)
{
	(void)events;
	listener_run_soon(arg);
}

/* Decoded too early, %2F would split a name and %00 would end it. */
static size_t keep_encoded(void *arg, struct MHD_Connection *mhd, char *text)
{
	(void)arg;
	(void)mhd;
	return strlen(text);
}

/* libmicrohttpd wants a certificate for good, or a function. Each connection is given its own. */
static int no_certificate(void)
{
	return -1;
}

static int start_daemon(struct listener *listener, struct error *err)
{
	const struct listener_options *options = &listener->options;
	unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME;
	struct MHD_OptionItem items[] = {
		{ MHD_OPTION_LISTEN_SOCKET, options->fd, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, options->max_connections, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, LISTENER_HEAD_MAX_BYTES, NULL },
		{ options->tls_cert ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0,
		  no_certificate },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ MHD_OPTION_END, 0, NULL },
	};

	listener->daemon =
		MHD_start_daemon(flags | (options->tls_cert ? MHD_USE_TLS : 0), 0, NULL, NULL,
				 connection_on_request, listener, MHD_OPTION_ARRAY, items,
				 MHD_OPTION_NOTIFY_COMPLETED, connection_on_completed, listener,
				 MHD_OPTION_NOTIFY_CONNECTION, connection_on_change, listener,
				 MHD_OPTION_UNESCAPE_CALLBACK, keep_encoded, NULL, MHD_OPTION_END);
	if (!listener->daemon)
		return error_set(err, "cannot start the HTTP server");
	listener->watch.fd =
		MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	listener_run_soon(listener);
	return loop_watch(listener->loop, &listener->watch, EPOLLIN, err);
}

int listener_renew(struct listener *listener, struct error *err)
{
	const struct listener_options *options = &listener->options;
	struct certificate *certificate;
	char stamp[HASH_HEX_SIZE];
	struct hash hash;

	if (!options->tls_cert)
		return 0;
	hash_init(&hash);
	stamp_file(&hash, options->tls_cert);
	stamp_file(&hash, options->tls_key);
	hash_finish(&hash, stamp);
	if (text_is(stamp, listener->stamp))
		return 0;
	memcpy(listener->stamp, stamp, sizeof(stamp));
	certificate = certificate_new(options->tls_cert, options->tls_key, err);
	if (!certificate)
		return -1;
	certificate_free(listener->certificate);
	listener->certificate = certificate;
	return 1;
}

struct listener *listener_new(struct loop *loop, const struct listener_options *options,
			      struct error *err)
{
	struct listener *listener = mem_alloc(sizeof(*listener));
	int domain = AF_UNSPEC;

	getsockopt(options->fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){ sizeof(domain) });
	*listener = (struct listener){
		.loop = loop,
		.options = *options,
		.watch = { .ready = on_ready, .arg = listener },
		.timer = { .fire = run, .arg = listener },
		.lingering = { .loop = loop },
		.local = domain == AF_UNIX,
	};
	if (listener_renew(listener, err) >= 0 && start_daemon(listener, err) == 0)
		return listener;
	listener_free(listener);
	return NULL;
}

void listener_free(struct listener *listener)
{
	if (!listener)
		return;
	loop_unwatch(listener->loop, &listener->watch);
	if (listener->daemon)
		MHD_stop_daemon(listener->daemon);
	loop_stop_timer(listener->loop, &listener->timer);
	lingering_close_release(&listener->lingering);
	holdings_release(&listener->holdings);
	certificate_free(listener->certificate);
	free(listener);
}

void listener_close(struct listener *listener)
{
	/* Whoever has connected already gets a reply and not a reset. */
	run(listener);
	listener->closed = true;
	close(MHD_quiesce_daemon(listener->daemon));
}

size_t listener_busy(const struct listener *listener)
{
	return listener->busy;
}

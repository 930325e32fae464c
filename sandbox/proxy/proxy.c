#include "sandbox/proxy/proxy.h"

#include "policy/base/mem.h"
#include "sandbox/proxy/client.h"
#include "sandbox/proxy/dial.h"
#include "sandbox/proxy/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

/* Past the limit, connections wait in the listener's queue. */
enum {
	PROXY_MAX_CONNECTIONS = 4096,
	FDS_PER_CONNECTION = 4, /* while its host is looked up */
	FDS_OF_OTHERS = 64,
	STACK_BYTES = 512 << 10,
	BUSY_MS = 10
};

struct proxy {
	struct proxy_options options;
	struct upstreams upstreams;
	int stop;
	pthread_mutex_t lock;
	size_t threads;
	size_t listeners; /* the other threads each serve a connection */
	pthread_cond_t idle;
	pthread_t finished; /* each thread joins the one that finished before it */
	bool has_finished;
};

/* A listener, or one connection that it accepted. */
struct job {
	struct proxy *proxy;
	void (*run)(const struct job *job);
	enum { JOB_PROXY, JOB_TO_HOST, JOB_TO_SANDBOX } kind;
	int fd;
	int port;
	bool listens;
};

static void *run_job(void *arg)
{
	struct job *job = arg;
	struct proxy *proxy = job->proxy;
	pthread_t before;
	bool joins;

	job->run(job);
	free(job);
	pthread_mutex_lock(&proxy->lock);
	before = proxy->finished;
	joins = proxy->has_finished;
	proxy->finished = pthread_self();
	proxy->has_finished = true;
	if (--proxy->threads == 0)
		pthread_cond_signal(&proxy->idle);
	pthread_mutex_unlock(&proxy->lock);
	if (joins)
		pthread_join(before, NULL);
	return NULL;
}

/* Takes job.fd. Signals are for the supervisor's own thread. */
static int start_job(struct job job, struct error *err)
{
	struct job *copy = mem_alloc(sizeof(job));
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	int code;

	*copy = job;
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_mutex_lock(&job.proxy->lock);
	code = pthread_create(&thread, &attributes, run_job, copy);
	job.proxy->threads += code == 0;
	job.proxy->listeners += code == 0 && job.listens;
	pthread_mutex_unlock(&job.proxy->lock);
	pthread_attr_destroy(&attributes);
	if (code == 0)
		return 0;
	close(job.fd);
	free(copy);
	errno = code;
	return error_errno(err, "cannot start the proxy's thread");
}

static void relay_port(const struct job *job, struct stream *client)
{
	const struct proxy_options *options = &job->proxy->options;
	struct socket_maker maker = { job->kind == JOB_TO_SANDBOX ? options->socket_inside : NULL,
				      options->arg };
	struct stream server = { .fd = -1, .stop = client->stop };
	struct addresses addresses;
	struct error nobody_listens;

	dial_loopback(&addresses, job->port);
	if (dial_connect(&server, &addresses, maker, &nobody_listens) == 0)
		relay_tunnel(client, &server);
	stream_release(&server);
}

static void serve_connection(const struct job *job)
{
	struct stream client = { .fd = job->fd, .stop = job->proxy->stop };

	if (job->kind == JOB_PROXY)
		client_serve(&client, &job->proxy->options, &job->proxy->upstreams);
	else
		relay_port(job, &client);
	stream_release(&client);
}

static bool has_room(struct proxy *proxy)
{
	struct rlimit fds = { 0 };
	size_t connections;
	bool room;

	getrlimit(RLIMIT_NOFILE, &fds);
	pthread_mutex_lock(&proxy->lock);
	connections = proxy->threads - proxy->listeners;
	room = connections == 0 ||
	       (connections < PROXY_MAX_CONNECTIONS &&
		FDS_OF_OTHERS + proxy->threads * FDS_PER_CONNECTION < fds.rlim_cur);
	pthread_mutex_unlock(&proxy->lock);
	return room;
}

static void serve_listener(const struct job *listener)
{
	struct proxy *proxy = listener->proxy;
	struct pollfd fds[] = { { proxy->stop, POLLIN, 0 }, { listener->fd, POLLIN, 0 } };
	struct job job = *listener;
	struct error dropped;

	job.run = serve_connection;
	job.listens = false;
	while (poll(fds, COUNT_OF(fds), -1) < 0 || !fds[0].revents) {
		job.fd = has_room(proxy)
				 ? accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
				 : -1;
		if (job.fd < 0 || start_job(job, &dropped) < 0)
			poll(fds, 1, BUSY_MS);
	}
	close(listener->fd);
}

static int start_listener(struct job job, struct error *err)
{
	job.run = serve_listener;
	job.listens = true;
	fcntl(job.fd, F_SETFL, O_NONBLOCK);
	return start_job(job, err);
}

struct proxy *proxy_new(const struct proxy_options *options, struct error *err)
{
	int stop = eventfd(0, EFD_CLOEXEC);
	struct proxy *proxy;

	if (stop < 0) {
		error_fill(err, -1, "cannot start the proxy");
		return NULL;
	}
	proxy = mem_alloc(sizeof(*proxy));
	*proxy = (struct proxy){ .options = *options, .stop = stop };
	pthread_mutex_init(&proxy->lock, NULL);
	pthread_cond_init(&proxy->idle, NULL);
	upstreams_init(&proxy->upstreams);
	return proxy;
}

int proxy_serve(struct proxy *proxy, int listener, struct error *err)
{
	return start_listener((struct job){ proxy, .kind = JOB_PROXY, .fd = listener }, err);
}

int proxy_allow_port(struct proxy *proxy, int listener, int port, struct error *err)
{
	return start_listener(
		(struct job){ proxy, .kind = JOB_TO_HOST, .fd = listener, .port = port }, err);
}

int proxy_publish(struct proxy *proxy, int port, struct error *err)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct addresses loopback;

	dial_loopback(&loopback, port);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
	    bind(fd, &loopback.items[0].any, sizeof(loopback.items[0])) == 0 &&
	    listen(fd, SOMAXCONN) == 0)
		return start_listener(
			(struct job){ proxy, .kind = JOB_TO_SANDBOX, .fd = fd, .port = port }, err);
	error_fill(err, -1, "cannot publish port %d", port);
	if (fd >= 0)
		close(fd);
	return -1;
}

void proxy_free(struct proxy *proxy)
{
	if (!proxy)
		return;
	eventfd_write(proxy->stop, 1);
	pthread_mutex_lock(&proxy->lock);
	while (proxy->threads)
		pthread_cond_wait(&proxy->idle, &proxy->lock);
	pthread_mutex_unlock(&proxy->lock);
	if (proxy->has_finished)
		pthread_join(proxy->finished, NULL);
	pthread_cond_destroy(&proxy->idle);
	pthread_mutex_destroy(&proxy->lock);
	upstreams_release(&proxy->upstreams);
	close(proxy->stop);
	free(proxy);
}

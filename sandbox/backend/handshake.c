#include "policy/base/text.h"
#include "sandbox/backend/channel.h"
#include "sandbox/backend/init.h"
#include "sandbox/backend/sandbox_private.h"
#include "sandbox/backend/seccomp_filter.h"
#include "sandbox/plan/command_env.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DESCRIPTOR_COUNT = INIT_PORTS + PLAN_MAX_PORTS };

static int *descriptor(struct sandbox *sandbox, size_t index)
{
	int *const fixed[INIT_PORTS] = {
		[INIT_ROOT] = &sandbox->root,
		[INIT_MOUNT_NAMESPACE] = &sandbox->mount_namespace,
		[INIT_LISTENER] = &sandbox->listener,
		[INIT_CONTROL] = &sandbox->control,
		[INIT_PROXY] = &sandbox->proxy,
		[INIT_STDIN] = &sandbox->state->stdin_inside,
	};

	return index < INIT_PORTS ? fixed[index] : &sandbox->ports[index - INIT_PORTS];
}

void handshake_clear(struct sandbox *sandbox)
{
	for (size_t i = 0; i < DESCRIPTOR_COUNT; i++)
		*descriptor(sandbox, i) = -1;
	sandbox->events = -1;
	sandbox->state->child = -1;
}

/* So that whoever reads the file next goes on where the command stopped. */
static void restore_stdin_offset(const struct sandbox_private *state)
{
	if (state->stdin_inside < 0)
		return;
	lseek(state->stdin_given, lseek(state->stdin_inside, 0, SEEK_CUR), SEEK_SET);
	close(state->stdin_given);
}

void handshake_end(struct sandbox *sandbox)
{
	restore_stdin_offset(sandbox->state);
	for (size_t i = 0; i < DESCRIPTOR_COUNT; i++)
		if (*descriptor(sandbox, i) >= 0)
			close(*descriptor(sandbox, i));
	if (sandbox->events >= 0) {
		shutdown(sandbox->events, SHUT_RDWR);
		close(sandbox->events);
	}
	if (sandbox->state->child > 0)
		TEMP_FAILURE_RETRY(waitpid(sandbox->state->child, NULL, 0));
	handshake_clear(sandbox);
}

/* Built while init makes its mounts. */
static int send_filter(const struct sandbox *sandbox, const struct plan *plan,
		       const struct launch *launch, struct error *err)
{
	struct seccomp_filter filter = { .size = 0 };
	struct channel_message message = {
		.kind = CHANNEL_FILTER,
		.payload = filter.program,
		.fds = { launch->stdio[0], launch->stdio[1], launch->stdio[2], launch->terminal },
		.fd_count = launch->session == SESSION_TERMINAL ? 4 : 3,
	};

	if (plan->confined &&
	    seccomp_filter_build(&filter, plan, &sandbox->state->kernel, launch->session, err) < 0)
		return -1;
	message.payload_len = filter.size;
	/* An init that is already gone has left its reason to be read. */
	if (channel_send(sandbox->events, &message) < 0 && errno != EPIPE && errno != ECONNRESET)
		return error_errno(err, "cannot pass stdio to the sandbox");
	return 0;
}

static int explain_early_exit(int errors, enum feature *lacking, struct error *err)
{
	char text[512];
	ssize_t len = errors < 0 ? 0 : pread(errors, text, sizeof(text) - 1, 0);

	if (len <= 0)
		return error_set(err, "the sandbox's first process ended before it was ready");
	text[len] = '\0';
	text[strcspn(text, "\n")] = '\0';
	if (strstr(text, "overlay"))
		*lacking = FEATURE_OVERLAY;
	return error_set(err, "%s", text);
}

static int await_ready(struct sandbox *sandbox, int errors, enum feature *lacking,
		       struct error *err)
{
	struct channel_message message = { .payload = err, .payload_len = sizeof(*err) };
	enum channel_kind kind = channel_receive(sandbox->events, &message);

	if (kind == CHANNEL_FAILED) {
		*lacking = (enum feature)message.values[0];
		return -1;
	}
	if (kind != CHANNEL_READY)
		return explain_early_exit(errors, lacking, err);
	sandbox->init = message.sender;
	for (size_t i = 0, taken = 0; i < DESCRIPTOR_COUNT && taken < message.fd_count; i++)
		if (i >= INIT_PORTS || message.values[0] >> i & 1)
			*descriptor(sandbox, i) = message.fds[taken++];
	return 0;
}

int sandbox_listen(int fd, uint16_t port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };

	return bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? -1
									  : listen(fd, SOMAXCONN);
}

static int listen_on(int fd, uint16_t port, struct error *err)
{
	return sandbox_listen(fd, port) < 0
		       ? error_errno(err, "cannot listen on port %d inside", port)
		       : 0;
}

/* Bound here, not in init: the namespaces' owner may bind a port below 1024. */
static int open_ports(const struct sandbox *sandbox, const struct plan *plan, struct error *err)
{
	for (size_t i = 0; i < plan->allow_ports.count; i++)
		if (listen_on(sandbox->ports[i], plan->allow_ports.numbers[i], err) < 0)
			return -1;
	return sandbox->proxy < 0 ? 0 : listen_on(sandbox->proxy, COMMAND_ENV_PROXY_PORT, err);
}

static const char *terminal_name(const struct launch *launch, char *name, size_t size)
{
	for (size_t i = 0; i < COUNT_OF(launch->stdio); i++)
		if (ttyname_r(launch->stdio[i], name, size) == 0 && text_starts(name, "/dev/pts/"))
			return name;
	return NULL;
}

int handshake_start(struct sandbox *sandbox, const struct launch *launch, enum feature *lacking,
		    struct error *err)
{
	struct sandbox_private *state = sandbox->state;
	const struct backend *backend = state->backend;
	struct plan *plan = state->plan;
	struct init_setup setup;
	struct backend_start start = { .plan = plan, .setup = &setup, .child = -1, .errors = -1 };
	char terminal[64];
	int ends[2], rc;

	*lacking = FEATURE_COUNT;
	if (channel_open(ends) < 0)
		return error_errno(err, "cannot make a channel to the sandbox");
	sandbox->events = ends[0];
	start.channel = ends[1];
	init_setup_init(&setup, plan, &state->kernel, launch, sandbox->control_name);
	if (backend->uses_mounts)
		mount_list_init(&setup.mounts, plan,
				terminal_name(launch, terminal, sizeof(terminal)));
	rc = backend->start(&start, err);
	state->child = start.child;
	close(start.channel);
	if (rc < 0 || send_filter(sandbox, plan, launch, err) < 0 ||
	    await_ready(sandbox, start.errors, lacking, err) < 0 ||
	    open_ports(sandbox, plan, err) < 0 ||
	    (backend->finish && backend->finish(sandbox, err) < 0))
		rc = -1;
	if (state->stdin_inside >= 0)
		state->stdin_given = fcntl(launch->stdio[0], F_DUPFD_CLOEXEC, 0);
	if (rc < 0)
		handshake_end(sandbox);
	if (start.errors >= 0)
		close(start.errors);
	init_setup_release(&setup);
	return rc;
}

#include "sandbox/backend/sandbox.h"

#include "policy/base/hash.h"
#include "policy/base/mem.h"
#include "sandbox/backend/channel.h"
#include "sandbox/backend/mount_watch.h"
#include "sandbox/backend/sandbox_private.h"
#include "sandbox/plan/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char advice[] =
	"Nothing was run. On Ubuntu, load the AppArmor profile that comes with approvd; in a "
	"container, use --backend external; approvd doctor says more";

/* A folder's descriptor would lead out of the sandbox's mounts. */
static int check_stdio(const struct launch *launch, struct error *err)
{
	struct stat status;

	for (size_t i = 0; i < COUNT_OF(launch->stdio); i++)
		if (fstat(launch->stdio[i], &status) == 0 && S_ISDIR(status.st_mode))
			return error_set(
				err, "descriptor %zu is a folder, which a sandbox cannot be given",
				i);
	return 0;
}

/* Makes the mount points and layers that the host lacks, and notes them in the plan. */
static int prepare_mounts(struct sandbox_private *state, struct plan *plan, struct error *err)
{
	if (state->has_mount_points)
		return 0;
	state->has_mount_points = true;
	if (!plan->escalated)
		cache_layers_acquire(&state->cache_layers, plan);
	if (plan->network == PLAN_NETWORK_HOST)
		ssh_config_show_copies(plan);
	entries_sort(plan);
	for (size_t i = 0; i < plan->entry_count; i++) {
		struct plan_entry *entry = &plan->entries[i];
		struct stat status;

		if (placeholder_is_needed(plan, entry)) {
			if (placeholders_hold(&state->placeholders, entry, &entry->type, err) < 0)
				return -1;
		} else if (entry->origin == ORIGIN_APPROVD && lstat(entry->path, &status) == 0) {
			entry->type = status.st_mode & S_IFMT;
		}
	}
	return 0;
}

static int fit_to_kernel(struct plan *plan, const struct kernel_features *kernel, struct error *err)
{
	bool unguarded =
		plan->confined && !plan->escalated && kernel->lacks[FEATURE_LANDLOCK_SOCKETS];

	if (kernel->lacks[FEATURE_OVERLAY])
		caches_drop_overlays(plan);
	if (kernel->lacks[FEATURE_LISTENER])
		plan->trap_writes = plan->trap_reads = false;
	plan->trap_connect = (unguarded || plan->trap_reads) && !kernel->lacks[FEATURE_LISTENER];
	if (unguarded && !plan->trap_connect && plan->unix_sockets.count > 0)
		return error_set(
			err, "one host socket cannot be allowed alone here: that takes Linux "
			     "7.1, or a seccomp listener, and another program holds the only one");
	return 0;
}

static int start_with(struct sandbox *sandbox, const struct backend *backend,
		      const struct launch *launch, struct error *err)
{
	struct sandbox_private *state = sandbox->state;
	enum feature lacking;

	state->backend = backend;
	while (fit_to_kernel(state->plan, &state->kernel, err) == 0) {
		if (handshake_start(sandbox, launch, &lacking, err) == 0)
			return 0;
		if (lacking >= FEATURE_COUNT || state->kernel.lacks[lacking])
			break;
		state->kernel.lacks[lacking] = true;
	}
	return error_wrap(err, "%s", backend->name);
}

static int start_with_any(struct sandbox *sandbox, struct plan *plan, const struct launch *launch,
			  struct error *err)
{
	struct buf failures = BUF_INIT;
	int rc = -1;

	for (const struct backend *backend = backends; backend->name; backend++) {
		if (!backend_suits(backend, plan->backend, plan->confined))
			continue;
		if (backend->uses_mounts && prepare_mounts(sandbox->state, plan, err) < 0)
			goto out;
		rc = start_with(sandbox, backend, launch, err);
		if (rc == 0) {
			plan->backend = backend->name;
			goto out;
		}
		buf_printf(&failures, "%s%s", failures.len ? "; " : "", err->text);
	}
	if (plan->confined)
		error_fill(err, 0, "no sandbox can be made here (%s). %s", buf_text(&failures),
			   advice);
out:
	buf_release(&failures);
	return rc;
}

static int start_command(struct sandbox *sandbox, struct error *err)
{
	struct channel_message message = { .kind = CHANNEL_GO };
	struct sandbox_private *state = sandbox->state;

	if (channel_send(sandbox->events, &message) < 0 ||
	    channel_receive(sandbox->events, &message) != CHANNEL_STARTED)
		return error_set(err, "the sandbox could not start a process");
	sandbox->command = message.sender;
	if (state->backend->uses_mounts && !(state->watch = mount_watch_start(sandbox, err)))
		return -1;
	return 0;
}

int sandbox_launch(struct sandbox **result, struct plan *plan, const struct launch *launch,
		   struct error *err)
{
	struct sandbox *sandbox = mem_alloc(sizeof(*sandbox));
	char unique[25];

	sandbox->state = mem_alloc(sizeof(*sandbox->state));
	sandbox->state->plan = plan;
	handshake_clear(sandbox);
	hash_random(unique, sizeof(unique));
	if (!plan->escalated)
		snprintf(sandbox->control_name, sizeof(sandbox->control_name), "@approvd-%s",
			 unique);
	if (kernel_features_init(&sandbox->state->kernel, err) < 0 ||
	    (plan->confined && check_stdio(launch, err) < 0) ||
	    start_with_any(sandbox, plan, launch, err) < 0 || start_command(sandbox, err) < 0) {
		sandbox_free(sandbox);
		return -1;
	}
	*result = sandbox;
	return 0;
}

int sandbox_wait(struct sandbox *sandbox, int *status, struct error *err)
{
	struct channel_message message = { 0 };
	struct mount_watch *watch = sandbox->state->watch;

	*status = channel_receive(sandbox->events, &message) == CHANNEL_STATUS ? message.values[0]
									       : SIGKILL;
	if (WIFSTOPPED(*status))
		return 0;
	sandbox->state->watch = NULL;
	return mount_watch_stop(watch, err);
}

/* init closes the pipe once it has sent the signal. */
void sandbox_signal(struct sandbox *sandbox, int signal, bool group)
{
	enum { DELIVERY_MAX_MS = 1000 };
	int done[2] = { -1, -1 };
	bool waits = pipe2(done, O_CLOEXEC) == 0;

	channel_send(sandbox->events, &(struct channel_message){ .kind = CHANNEL_SIGNAL,
								 .values = { signal, group },
								 .fds = { done[1] },
								 .fd_count = waits });
	if (!waits)
		return;
	close(done[1]);
	poll(&(struct pollfd){ done[0], POLLIN, 0 }, 1, DELIVERY_MAX_MS);
	close(done[0]);
}

void sandbox_kill(struct sandbox *sandbox)
{
	channel_send(sandbox->events, &(struct channel_message){ .kind = CHANNEL_KILL });
}

/* The answer comes on a channel of its own, so threads need not take turns. */
int sandbox_socket(struct sandbox *sandbox, int domain, int type, int protocol)
{
	struct channel_message message = { .kind = CHANNEL_SOCKET,
					   .values = { domain, type, protocol },
					   .fd_count = 1 };
	int ends[2], sent;

	if (channel_open(ends) < 0)
		return -1;
	message.fds[0] = ends[1];
	sent = channel_send(sandbox->events, &message);
	close(ends[1]);
	if (sent < 0 || channel_receive(ends[0], &message) != CHANNEL_SOCKET)
		message = (struct channel_message){ .values = { EPIPE } };
	close(ends[0]);
	errno = message.values[0];
	return message.fd_count == 1 ? message.fds[0] : -1;
}

/* The launcher's user owns the sandbox's user namespace, which is what allows this. */
int sandbox_join(int mount_namespace, int root)
{
	int owner = ioctl(mount_namespace, NS_GET_USERNS);

	if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0 || close(owner) < 0 ||
	    setns(mount_namespace, CLONE_NEWNS) < 0 || fchdir(root) < 0)
		return -1;
	return chroot(".");
}

void sandbox_free(struct sandbox *sandbox)
{
	struct deferred_close closing = { 0 };
	struct error ignored;

	if (!sandbox)
		return;
	mount_watch_stop(sandbox->state->watch, &ignored);
	handshake_end(sandbox);
	placeholders_release(&sandbox->state->placeholders, &closing);
	cache_layers_release(&sandbox->state->cache_layers, &closing);
	deferred_close_release(&closing);
	free(sandbox->state);
	free(sandbox);
}

json_t *sandbox_describe(const struct plan *plan)
{
	const char *unasked = plan->confined ? "auto" : "none";
	json_t *missing = json_array();
	struct error ignored;
	struct kernel_features kernel;

	if (kernel_features_init(&kernel, &ignored) == 0)
		for (unsigned i = 0; i < FEATURE_COUNT; i++)
			if (kernel.lacks[i])
				json_array_append_new(missing, json_string(feature_names[i]));
	return json_pack("{ss sb si so ss sb}", "backend", plan->backend ? plan->backend : unasked,
			 "confined", plan->confined, "landlock_abi", kernel.landlock_abi,
			 "fallbacks", missing, "pid_namespace",
			 plan->inherit_pids ? "inherit" : "isolate", "holds_writes",
			 plan->trap_writes);
}

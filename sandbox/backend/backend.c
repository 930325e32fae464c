#include "sandbox/backend/backend.h"

#include "policy/base/hash.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "sandbox/backend/caches.h"
#include "sandbox/backend/channel.h"
#include "sandbox/backend/entries.h"
#include "sandbox/backend/spawn.h"
#include "sandbox/backend/ssh.h"
#include "sandbox/backend/state.h"

#include <errno.h>
#include <signal.h>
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

/* Puts on the host what the mounts need to stand on, and notes it in the plan. */
static int prepare_host(struct backend_state *state, struct plan *plan, struct error *err)
{
	if (!plan->wide)
		caches_acquire(plan, &state->cache_slot);
	if (plan->network == PLAN_NETWORK_HOST)
		ssh_show_own_copies(plan);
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

static int fit_to_host(struct plan *plan, const struct host *host, struct error *err)
{
	bool unguarded = plan->confined && !plan->wide && host->lacks[FEATURE_LANDLOCK_SOCKETS];

	if (host->lacks[FEATURE_OVERLAY])
		caches_drop_overlays(plan);
	if (host->lacks[FEATURE_LISTENER])
		plan->trap_writes = plan->trap_reads = false;
	plan->trap_connect = (unguarded || plan->trap_reads) && !host->lacks[FEATURE_LISTENER];
	if (unguarded && !plan->trap_connect && plan->unix_sockets.count > 0)
		return error_set(
			err, "one host socket cannot be allowed alone here: that takes Linux "
			     "7.1, or a seccomp listener, and another program holds the only one");
	return 0;
}

static int start_with(struct sandbox *sandbox, const char *backend, struct plan *plan,
		      const struct launch *launch, struct error *err)
{
	struct host *host = &sandbox->state->host;
	enum feature lacking;

	sandbox->backend = backend;
	if (text_is(backend, "bubblewrap") && !plan->bubblewrap)
		plan->bubblewrap = bubblewrap_find(plan);
	while (fit_to_host(plan, host, err) == 0) {
		if (attempt_start(sandbox, plan, launch, &lacking, err) == 0) {
			plan->backend = backend;
			return 0;
		}
		if (lacking >= FEATURE_COUNT || host->lacks[lacking])
			break;
		host->lacks[lacking] = true;
	}
	return error_wrap(err, "%s", backend);
}

static int start_confined(struct sandbox *sandbox, struct plan *plan, const struct launch *launch,
			  struct error *err)
{
	struct error first = { 0 }, last;

	if (check_stdio(launch, err) < 0 || prepare_host(sandbox->state, plan, err) < 0)
		return -1;
	if ((plan->backend || start_with(sandbox, "native", plan, launch, &first) < 0) &&
	    start_with(sandbox, plan->backend ? plan->backend : "bubblewrap", plan, launch, &last) <
		    0)
		return error_set(err, "no sandbox can be made here (%s%s%s). %s", first.text,
				 first.text[0] ? "; " : "", last.text, advice);
	return 0;
}

static int release_command(struct sandbox *sandbox, const struct plan *plan, struct error *err)
{
	struct message message = { .kind = MESSAGE_GO };
	struct backend_state *state = sandbox->state;

	if (channel_send(sandbox->events, &message) < 0 ||
	    channel_receive(sandbox->events, &message) != MESSAGE_STARTED)
		return error_set(err, "the sandbox could not start a process");
	sandbox->command = message.sender;
	if (plan->confined && !(state->guard = guard_start(&state->mender, sandbox, err)))
		return -1;
	return 0;
}

static struct sandbox *sandbox_new(const struct plan *plan)
{
	struct sandbox *sandbox = mem_alloc(sizeof(*sandbox));
	struct backend_state *state = mem_alloc(sizeof(*state));
	char unique[25];

	sandbox->state = state;
	state->mender.plan = plan;
	state->mender.placeholders = &state->placeholders;
	attempt_clear(sandbox);
	hash_random(unique, sizeof(unique));
	if (!plan->wide)
		snprintf(sandbox->control_name, sizeof(sandbox->control_name), "@approvd-%s",
			 unique);
	return sandbox;
}

int backend_launch(struct sandbox **result, struct plan *plan, const struct launch *launch,
		   struct error *err)
{
	struct sandbox *sandbox = sandbox_new(plan);
	const char *unconfined = text_is(plan->backend, "external") ? "external" : "none";

	if (host_init(&sandbox->state->host, err) < 0 ||
	    (plan->confined ? start_confined(sandbox, plan, launch, err)
			    : start_with(sandbox, unconfined, plan, launch, err)) < 0 ||
	    release_command(sandbox, plan, err) < 0) {
		backend_free(sandbox);
		return -1;
	}
	*result = sandbox;
	return 0;
}

int backend_wait(struct sandbox *sandbox, int *status, struct error *err)
{
	struct message message = { 0 };
	struct guard *guard = sandbox->state->guard;

	*status = channel_receive(sandbox->events, &message) == MESSAGE_STATUS ? message.values[0]
									       : SIGKILL;
	if (WIFSTOPPED(*status))
		return 0;
	sandbox->state->guard = NULL;
	return guard_stop(guard, err);
}

void backend_signal(struct sandbox *sandbox, int signal, bool group)
{
	channel_send(sandbox->events,
		     &(struct message){ .kind = MESSAGE_SIGNAL, .values = { signal, group } });
}

void backend_kill(struct sandbox *sandbox)
{
	channel_send(sandbox->events, &(struct message){ .kind = MESSAGE_KILL });
}

/* The answer comes on a channel of its own, so threads need not take turns. */
int backend_socket(struct sandbox *sandbox, int domain, int type, int protocol)
{
	struct message message = { .kind = MESSAGE_SOCKET,
				   .values = { domain, type, protocol },
				   .fd_count = 1 };
	int ends[2], sent;

	if (channel_open(ends) < 0)
		return -1;
	message.fds[0] = ends[1];
	sent = channel_send(sandbox->events, &message);
	close(ends[1]);
	if (sent < 0 || channel_receive(ends[0], &message) != MESSAGE_SOCKET)
		message = (struct message){ .values = { EPIPE } };
	close(ends[0]);
	errno = message.values[0];
	return message.fd_count == 1 ? message.fds[0] : -1;
}

void backend_free(struct sandbox *sandbox)
{
	struct disposal disposal = { 0 };
	struct error ignored;

	if (!sandbox)
		return;
	guard_stop(sandbox->state->guard, &ignored);
	attempt_end(sandbox);
	placeholders_release(&sandbox->state->placeholders, &disposal);
	cache_slot_release(&sandbox->state->cache_slot, &disposal);
	disposal_release(&disposal);
	free(sandbox->state);
	free(sandbox);
}

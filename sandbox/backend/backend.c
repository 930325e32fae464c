#include "sandbox/backend/backend.h"

#include "policy/base/landlock.h"
#include "policy/base/program.h"

#include <sys/mman.h>

const struct backend backends[] = {
	{ "native", .automatic = true, .confines = true, .uses_mounts = true,
	  .start = native_start },
	{ "bubblewrap", .automatic = true, .confines = true, .uses_mounts = true,
	  .start = bubblewrap_start, .finish = mount_watch_seal },
	{ "external", .start = native_start },
	{ "none", .automatic = true, .start = native_start },
	{ 0 },
};

const struct backend *backend_find(const char *name)
{
	for (const struct backend *backend = backends; backend->name; backend++)
		if (text_is(name, backend->name))
			return backend;
	return NULL;
}

bool backend_suits(const struct backend *backend, const char *asked, bool confined)
{
	const struct backend *named = backend_find(asked);

	if (named && named->confines == confined)
		return backend == named;
	return backend->automatic && backend->confines == confined;
}

int backend_spawn(pid_t *pid, const struct plan *plan, char *const *argv, const int stdio[3],
		  struct error *err)
{
	struct strlist env = STRLIST_INIT;

	for (char **variable = environ; *variable; variable++)
		if (!text_starts(*variable, "LD_") || search_path_is_variable(*variable))
			search_path_add_guarded(&env, plan->parent ? plan->parent : plan,
						*variable);
	int rc = program_spawn_attached(pid, argv, env.items, stdio, err);
	strlist_release(&env);
	return rc;
}

int backend_spawn_init(struct sandbox_private *state, const struct init_setup *setup,
		       char *const *argv, struct error *err)
{
	int ends[2], rc;

	state->errors = memfd_create("errors", MFD_CLOEXEC);
	if (state->errors < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "cannot make a channel to the sandbox");
	rc = backend_spawn(&state->child, state->plan, argv,
			   (int[]){ ends[1], state->errors, state->errors }, err);
	close(ends[1]);
	/* A child that is already gone has left its reason in errors. */
	if (rc == 0 && init_setup_send(setup, ends[0], err) < 0 && err->code != EPIPE &&
	    err->code != ECONNRESET)
		rc = -1;
	close(ends[0]);
	return rc;
}

static const char *const feature_names[FEATURE_COUNT] = {
	[FEATURE_LANDLOCK] = "landlock",
	[FEATURE_LANDLOCK_SCOPES] = "landlock-scopes",
	[FEATURE_LANDLOCK_SOCKETS] = "landlock-sockets",
	[FEATURE_LISTENER] = "listener",
	[FEATURE_OVERLAY] = "overlay",
};

static int force_lacking(bool *lacks, struct error *err)
{
	const char *forced = getenv("APPROVD_WITHOUT");
	char *names = mem_strdup(forced ? forced : ""), *rest = names, *name;
	int rc = 0;

	while ((name = strtok_r(rest, ", ", &rest))) {
		int feature = text_index(name, feature_names, FEATURE_COUNT);

		if (feature >= 0)
			lacks[feature] = true;
		else
			rc = error_set(
				err,
				"APPROVD_WITHOUT: \"%s\" is none of landlock, landlock-scopes, "
				"landlock-sockets, listener, overlay",
				name);
	}
	free(names);
	return rc;
}

int kernel_features_init(struct kernel_features *kernel, struct error *err)
{
	bool *lacks = kernel->lacks;

	*kernel = (struct kernel_features){ .landlock_abi = landlock_abi() };
	if (force_lacking(lacks, err) < 0)
		return -1;
	lacks[FEATURE_LANDLOCK] |= kernel->landlock_abi < LANDLOCK_ABI_REFER;
	lacks[FEATURE_LANDLOCK_SCOPES] |=
		lacks[FEATURE_LANDLOCK] || kernel->landlock_abi < LANDLOCK_ABI_SCOPES;
	lacks[FEATURE_LANDLOCK_SOCKETS] |=
		lacks[FEATURE_LANDLOCK_SCOPES] || kernel->landlock_abi < LANDLOCK_ABI_SOCKETS;
	return 0;
}

json_t *sandbox_describe(const struct plan *plan)
{
	const char *unasked = plan->confined ? "auto" : "none";
	json_t *missing = json_array();
	struct kernel_features kernel;

	if (kernel_features_init(&kernel, ERROR_IGNORED) == 0)
		for (unsigned i = 0; i < FEATURE_COUNT; i++)
			if (kernel.lacks[i])
				json_array_append_new(missing, json_string(feature_names[i]));
	return json_pack("{ss sb si so ss sb sb}", "backend",
			 plan->backend ? plan->backend : unasked, "confined", plan->confined,
			 "landlock_abi", kernel.landlock_abi, "fallbacks", missing, "pid_namespace",
			 plan->inherit_pids ? "inherit" : "isolate", "holds_writes",
			 plan->trap_writes, "sees_execs", plan->trap_execs);
}

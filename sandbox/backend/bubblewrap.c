/* The bubblewrap backend: bwrap makes the namespaces and the mounts, and runs our init in them. */
#include "policy/base/program.h"
#include "policy/base/real_path.h"
#include "sandbox/backend/backend.h"

#define ADD(args, ...) strlist_add_all(args, (char *[]){ __VA_ARGS__, NULL })

static char *const mount_options[] = {
	[MOUNT_READ] = "--ro-bind", [MOUNT_WRITE] = "--bind", [MOUNT_DEVICES] = "--dev-bind",
	[MOUNT_LINK] = "--symlink", [MOUNT_DEV] = "--dev",    [MOUNT_PROC] = "--proc",
};

/* It runs outside, so neither it nor a link to it may lie where a command could have put it. */
static bool is_trusted(const struct plan *plan, const struct real_path *real)
{
	for (size_t i = 0; i <= real->links.count; i++) {
		const char *path = i < real->links.count ? real->links.items[i] : real->path;

		if (plan_access(plan, path) == PLAN_WRITE)
			return false;
		for (size_t j = 0; j < plan->workspace.count; j++)
			if (path_within(path, plan->workspace.items[j]))
				return false;
	}
	return real->type == S_IFREG && access(real->path, X_OK) == 0;
}

static char *find_bwrap(const struct plan *plan)
{
	const char *search = getenv("PATH");
	char *folders = mem_printf("%s:/usr/bin", search ? search : ""), *found = NULL;

	for (char *rest = folders; rest && !found;) {
		const char *folder = strsep(&rest, ":");
		char *path = mem_printf("%s/bwrap", folder);
		struct real_path real;

		real_path_init(&real, NULL, path);
		if (folder[0] == '/' && is_trusted(plan, &real))
			found = mem_strdup(real.path);
		real_path_release(&real);
		free(path);
	}
	free(folders);
	return found;
}

static void add_mount(struct strlist *args, const struct mount_step *step)
{
	if (step->kind == MOUNT_HIDE && step->type != S_IFDIR) {
		ADD(args, "--ro-bind", "/dev/null", step->path);
	} else if (step->kind == MOUNT_HIDE) {
		if (step->path[1])
			ADD(args, "--perms", step->has_inner ? "0111" : "0000", "--tmpfs",
			    step->path);
	} else if (step->kind == MOUNT_OVERLAY) {
		ADD(args, "--overlay-src", step->path, "--overlay");
		strlist_take(args, path_resolve(step->source, "upper"));
		strlist_take(args, path_resolve(step->source, "work"));
		ADD(args, step->path);
	} else if (step->kind == MOUNT_DEV || step->kind == MOUNT_PROC) {
		ADD(args, mount_options[step->kind], step->path);
	} else if (step->kind != MOUNT_READ || step->type != S_IFLNK) {
		/* bwrap cannot mount on a link. mount_watch_seal() does. */
		ADD(args, mount_options[step->kind], step->source, step->path);
	}
}

static void add_arguments(struct strlist *args, const struct init_setup *setup)
{
	const struct mount_list *mounts = &setup->mounts;

	ADD(args, "--unshare-user", "--cap-drop", "ALL", "--chdir", "/");
	if (!setup->escalated)
		ADD(args, "--unshare-ipc");
	if (setup->own_pids)
		ADD(args, "--unshare-pid", "--as-pid-1");
	if (setup->own_network)
		ADD(args, "--unshare-net");
	for (size_t i = 0; i < mounts->count; i++)
		add_mount(args, &mounts->steps[i]);
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->steps[i].kind == MOUNT_HIDE && mounts->steps[i].type == S_IFDIR)
			ADD(args, "--remount-ro", mounts->steps[i].path);
	ADD(args, "--");
	strlist_take(args, program_own(NULL));
	ADD(args, BACKEND_JOB, "bubblewrap");
}

int bubblewrap_start(struct sandbox_private *state, const struct init_setup *setup,
		     struct error *err)
{
	struct plan *plan = state->plan;
	struct strlist args = STRLIST_INIT;

	if (!plan->parent && !plan->backend_program)
		plan->backend_program = find_bwrap(plan);
	const char *bwrap = (plan->parent ? plan->parent : plan)->backend_program;
	if (!bwrap)
		return error_set(err, "there is no bwrap on PATH outside the writable folders");
	strlist_add(&args, bwrap);
	add_arguments(&args, setup);
	int rc = backend_spawn_init(state, setup, args.items, err);
	strlist_release(&args);
	return rc;
}

int bubblewrap_job(char **args, struct error *err)
{
	struct init_setup setup;

	(void)args;
	if (init_setup_receive(&setup, err) < 0)
		return -1;
	init_run(&setup);
}

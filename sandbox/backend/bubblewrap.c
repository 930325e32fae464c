#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/program.h"
#include "sandbox/backend/channel.h"
#include "sandbox/backend/init.h"
#include "sandbox/backend/spawn.h"
#include "sandbox/plan/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define ADD(args, ...) strlist_add_all(args, (char *[]){ __VA_ARGS__, NULL })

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

char *bubblewrap_find(const struct plan *plan)
{
	const char *search = getenv("PATH");
	char *folders = mem_printf("%s:/usr/bin", search ? search : ""), *rest = NULL,
	     *found = NULL;

	for (char *folder = strtok_r(folders, ":", &rest); folder && !found;
	     folder = strtok_r(NULL, ":", &rest)) {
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

static void add_mask(struct strlist *args, const struct mount_step *step)
{
	if (step->type != S_IFDIR)
		ADD(args, "--ro-bind", "/dev/null", step->path);
	else if (step->path[1])
		ADD(args, "--perms", step->has_inner ? "0111" : "0000", "--tmpfs", step->path);
}

static void add_mount(struct strlist *args, const struct mount_step *step)
{
	switch (step->kind) {
	case MOUNT_HIDE:
		add_mask(args, step);
		break;
	case MOUNT_READ:
		/* bwrap cannot mount on a link. The guard holds it, before the command starts. */
		if (step->type != S_IFLNK)
			ADD(args, "--ro-bind", step->source, step->path);
		break;
	case MOUNT_WRITE:
		ADD(args, "--bind", step->source, step->path);
		break;
	case MOUNT_DEVICES:
		ADD(args, "--dev-bind", step->source, step->path);
		break;
	case MOUNT_OVERLAY:
		ADD(args, "--overlay-src", step->path, "--overlay");
		strlist_take(args, path_resolve(step->source, "upper"));
		strlist_take(args, path_resolve(step->source, "work"));
		ADD(args, step->path);
		break;
	case MOUNT_LINK:
		ADD(args, "--symlink", step->source, step->path);
		break;
	case MOUNT_DEV:
		ADD(args, "--dev", step->path);
		break;
	case MOUNT_PROC:
		ADD(args, "--proc", step->path);
		break;
	}
}

static void add_arguments(struct strlist *args, const struct plan *plan,
			  const struct mount_list *mounts)
{
	ADD(args, plan->bubblewrap, "--unshare-user", "--cap-drop", "ALL", "--chdir", "/");
	if (!plan->escalated)
		ADD(args, "--unshare-ipc");
	if (!plan->inherit_pids)
		ADD(args, "--unshare-pid", "--as-pid-1");
	if (plan->network != PLAN_NETWORK_HOST)
		ADD(args, "--unshare-net");
	for (size_t i = 0; i < mounts->count; i++)
		add_mount(args, &mounts->steps[i]);
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->steps[i].kind == MOUNT_HIDE && mounts->steps[i].type == S_IFDIR)
			ADD(args, "--remount-ro", mounts->steps[i].path);
	ADD(args, "--");
	strlist_take(args, program_own(NULL));
	ADD(args, "inside");
}

static int send_setup(const struct spawn *spawn, struct error *err)
{
	int file = memfd_create("setup", MFD_CLOEXEC), rc;
	struct channel_message message = { .kind = CHANNEL_SETUP, .fds = { file }, .fd_count = 1 };
	struct buf packed = BUF_INIT;

	if (file < 0)
		return error_errno(err, "cannot hold the sandbox's setup");
	init_setup_pack(spawn->setup, &packed);
	rc = buf_write_fd(&packed, file, "the sandbox's setup", err);
	if (rc == 0 &&
	    (lseek(file, 0, SEEK_SET) < 0 || channel_send(spawn->channel[0], &message) < 0))
		rc = error_errno(err, "cannot send the sandbox's setup");
	buf_release(&packed);
	close(file);
	return rc;
}

/* Signals stay blocked, so that the terminal's do not end bwrap or our first process. */
static pid_t start(const struct spawn *spawn, char **argv, struct error *err)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t all;
	pid_t pid;

	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, spawn->channel[1], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, spawn->complaints, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, spawn->complaints, STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
	errno = posix_spawn(&pid, argv[0], &files, &attributes, argv, environ);
	if (errno != 0)
		pid = error_errno(err, "cannot run %s", argv[0]);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return pid;
}

pid_t bubblewrap_spawn(struct spawn *spawn, struct error *err)
{
	struct strlist args = STRLIST_INIT;
	pid_t pid;

	if (!spawn->plan->bubblewrap)
		return error_set(err, "there is no bwrap on PATH outside the writable folders");
	spawn->complaints = memfd_create("bwrap", MFD_CLOEXEC);
	if (spawn->complaints < 0)
		return error_errno(err, "cannot collect bwrap's errors");
	if (send_setup(spawn, err) < 0)
		return -1;
	add_arguments(&args, spawn->plan, spawn->mounts);
	pid = start(spawn, args.items, err);
	strlist_release(&args);
	return pid;
}

int bubblewrap_enter(struct error *err)
{
	struct channel_message message = { 0 };
	struct buf packed = BUF_INIT;
	struct init_setup setup;

	if (channel_receive(STDIN_FILENO, &message) != CHANNEL_SETUP || message.fd_count != 1)
		return error_set(err, "\"inside\" is only for the bubblewrap backend to run");
	if (buf_read_fd(&packed, message.fds[0], "the sandbox's setup", SETUP_MAX_BYTES, err) < 0 ||
	    init_setup_unpack(&setup, &packed, err) < 0)
		return -1;
	init_keep_only(STDIN_FILENO);
	init_run(&setup);
}

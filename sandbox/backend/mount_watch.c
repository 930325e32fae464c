/*
 * A mount vanishes when the host replaces or removes the file under it. A thread watches the host
 * for that, and mounts the protection again; if it cannot, it ends the sandbox.
 */
#include "policy/base/program.h"
#include "policy/base/worker.h"
#include "sandbox/backend/backend.h"
#include "sandbox/backend/dotfile_watch.h"

#include <sys/inotify.h>
#include <sys/statvfs.h>

enum {
	/* Watches are slow to set up and take down, so a command that ends at once gets none. */
	START_DELAY_MS = 20,
	/* When the user's inotify quota is spent. */
	POLL_INTERVAL_MS = 50,
	/* So that a busy folder wakes this thread for a batch of files, and not for each. */
	BATCH_MS = 2,
	RESTORE_MAX_TRIES = 20,
	CHANGES = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ONLYDIR | IN_MASK_ADD,
};

enum protection { IN_FORCE, PATH_MISSING, MOUNT_MISSING, THROUGH_LINK };

struct mount_watch {
	const struct worker *worker;
	int inotify;
	bool must_poll;
	struct map names;               /* each part of each protected path */
	struct dotfile_watch *dotfiles; /* or NULL */
	struct map dot_folders;         /* by watch descriptor: a change to any name there counts */
	int home;                       /* that folder's watch descriptor */
};

/* A process that has threads cannot join a user namespace. */
int mount_watch_mount(const struct sandbox *sandbox, const char *action, const char *path,
		      const char *source)
{
	char *argv[] = { PROGRAM_SELF, BACKEND_JOB,    "mount", (char *)action,
			 (char *)path, (char *)source, NULL };
	const int stdio[] = { sandbox->mount_namespace, sandbox->root, -1 };
	struct error err;
	int status;
	pid_t pid;

	if (backend_spawn(&pid, sandbox->state->plan, argv, stdio, &err) < 0) {
		errno = err.code;
		return -1;
	}
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return -1;
	errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return errno ? -1 : 0;
}

static enum protection examine(int root, const struct plan_entry *entry, uint32_t *type)
{
	int fd = path_open(root, entry->path);
	struct statvfs mount = { 0 };
	struct statx status = { 0 };

	if (fd < 0 && errno == ELOOP)
		return THROUGH_LINK;
	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == EACCES ? PATH_MISSING
									      : MOUNT_MISSING;
	statx(fd, "", AT_EMPTY_PATH, STATX_TYPE, &status);
	fstatvfs(fd, &mount);
	close(fd);
	*type = status.stx_mode & S_IFMT;
	bool covered = (entry->access != PLAN_CLOSED && !plan_entry_has_decoys(entry)) ||
		       status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	if (covered && mount.f_flag & ST_RDONLY)
		return IN_FORCE;
	/* The plan knows nothing of where a new link leads. */
	return *type == S_IFLNK && entry->type != S_IFLNK ? THROUGH_LINK : MOUNT_MISSING;
}

static int restore(struct sandbox *sandbox, const struct plan_entry *entry, struct error *err)
{
	const char *source = plan_entry_has_decoys(entry) ? entry->source : NULL;
	uint32_t type = 0;
	char *action;

	for (int tries = 0; tries < RESTORE_MAX_TRIES; tries++) {
		switch (examine(sandbox->root, entry, &type)) {
		case IN_FORCE:
		case PATH_MISSING:
			return 0;
		case MOUNT_MISSING:
			action = type == S_IFDIR ? "hide-folder" : "hide-file";
			if (entry->access != PLAN_CLOSED)
				action = source && type == S_IFREG ? "copy" : "read-only";
			if (mount_watch_mount(sandbox, action, entry->path, source) < 0 &&
			    errno != ENOENT && errno != ENOTDIR)
				return error_errno(err, "cannot protect %s", entry->path);
			break;
		case THROUGH_LINK:
			return error_set(err, "cannot protect %s: it now leads through a link",
					 entry->path);
		}
	}
	return error_set(err, "cannot protect %s: it keeps changing", entry->path);
}

static int restore_all(struct sandbox *sandbox, struct error *err)
{
	const struct plan *plan = sandbox->state->plan;

	for (size_t i = 0; i < plan->entry_count; i++)
		if (mount_list_restricts(plan, &plan->entries[i]) &&
		    !(plan->entries[i].dotfile && plan->entries[i].source) &&
		    restore(sandbox, &plan->entries[i], err) < 0)
			return -1;
	return 0;
}

int mount_watch_seal(struct sandbox *sandbox, struct error *err)
{
	bool system = geteuid() == 0 && !sandbox->state->plan->escalated;

	if (mount_watch_mount(sandbox, system ? "seal-system" : "seal", NULL, NULL) < 0)
		return error_errno(err, "cannot seal the sandbox's mounts");
	return restore_all(sandbox, err);
}

static int watch_folder(struct mount_watch *watch, const char *path, uint32_t more)
{
	int number = inotify_add_watch(watch->inotify, path, CHANGES | more);

	watch->must_poll |= number < 0 && errno != ENOENT && errno != ENOTDIR && errno != EACCES;
	return number;
}

static void watch_above(struct mount_watch *watch, struct map *watched, const char *path,
			uint32_t more)
{
	char *above = mem_strdup(path);

	map_put(&watch->names, path_name(above), watch);
	while (path_go_up(above) && (!map_put(watched, above, watch) || more)) {
		map_put(&watch->names, path_name(above), watch);
		watch_folder(watch, above, more);
		more = 0;
	}
	free(above);
}

static void watch_dotfiles(struct mount_watch *watch, struct map *watched)
{
	struct strlist folders = STRLIST_INIT, files = STRLIST_INIT;
	char key[16];

	dotfile_watch_list(watch->dotfiles, &folders, &files);
	watch->home = watch_folder(watch, folders.items[0], IN_CLOSE_WRITE);
	for (size_t i = 1; i < folders.count; i++) {
		snprintf(key, sizeof(key), "%d",
			 watch_folder(watch, folders.items[i], IN_CLOSE_WRITE));
		map_put(&watch->dot_folders, key, watch);
	}
	for (size_t i = 0; i < files.count; i++)
		watch_above(watch, watched, files.items[i], IN_CLOSE_WRITE);
	strlist_release(&folders);
	strlist_release(&files);
}

static void add_watches(struct mount_watch *watch, const struct plan *plan)
{
	struct map watched = { 0 };

	watch->must_poll = false;
	for (size_t i = 0; i < plan->entry_count; i++)
		if (mount_list_restricts(plan, &plan->entries[i]))
			watch_above(watch, &watched, plan->entries[i].path, 0);
	if (watch->dotfiles)
		watch_dotfiles(watch, &watched);
	map_release(&watched, NULL);
}

static bool saw_protected_name(const struct mount_watch *watch)
{
	_Alignas(struct inotify_event) char events[16384];
	bool seen = false;
	ssize_t len;

	while (!seen && (len = read(watch->inotify, events, sizeof(events))) > 0) {
		for (const char *at = events; at < events + len;) {
			const struct inotify_event *event = (const void *)at;
			char key[16];

			snprintf(key, sizeof(key), "%d", event->wd);
			seen |= event->len == 0 || map_get(&watch->names, event->name) ||
				map_get(&watch->dot_folders, key) ||
				(event->wd == watch->home && *event->name == '.');
			at += sizeof(*event) + event->len;
		}
	}
	return seen;
}

/* Waits for fd, which may be -1, and serves the edits of dotfiles meanwhile. True to stop. */
static bool stops_within(const struct mount_watch *watch, int fd, int ms)
{
	struct pollfd fds[] = { { watch->worker->stop, POLLIN, 0 },
				{ fd, POLLIN, 0 },
				{ -1, POLLIN, 0 } };

	if (watch->dotfiles)
		fds[2].fd = dotfile_watch_prepare_wait(watch->dotfiles, &ms);
	poll(fds, COUNT_OF(fds), ms);
	if (watch->dotfiles && !fds[0].revents)
		dotfile_watch_serve(watch->dotfiles, fds[2].revents);
	return fds[0].revents;
}

/* False when it is time to stop. */
static bool await_change(const struct mount_watch *watch)
{
	if (watch->must_poll)
		return !stops_within(watch, -1, POLL_INTERVAL_MS);
	while (!stops_within(watch, watch->inotify, -1)) {
		if (saw_protected_name(watch))
			return true;
		if (stops_within(watch, -1, BATCH_MS))
			break;
	}
	return false;
}

static void keep_watch(struct sandbox *sandbox, struct mount_watch *watch)
{
	struct sandbox_private *state = sandbox->state;
	int rc;

	watch->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	do {
		/* Watch first, so that a change during the check is not missed. */
		add_watches(watch, state->plan);
		rc = restore_all(sandbox, &state->watch_failure);
		if (rc == 0 && watch->dotfiles)
			rc = dotfile_watch_refresh(watch->dotfiles, &state->watch_failure);
	} while (rc > 0 ? !stops_within(watch, -1, 0) : rc == 0 && await_change(watch));
	state->watch_failed = rc < 0;
	if (state->watch_failed)
		sandbox_kill(sandbox);
	close(watch->inotify);
	map_release(&watch->names, NULL);
	map_release(&watch->dot_folders, NULL);
}

void *mount_watch_run(void *arg)
{
	struct sandbox *sandbox = arg;
	struct sandbox_private *state = sandbox->state;
	struct mount_watch watch = { .worker = &state->watcher,
				     .dotfiles = state->dotfiles,
				     .home = -1 };

	if (!stops_within(&watch, -1, START_DELAY_MS))
		keep_watch(sandbox, &watch);
	if (watch.dotfiles)
		dotfile_watch_finish(watch.dotfiles);
	return NULL;
}

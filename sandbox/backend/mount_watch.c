/*
 * A mount vanishes when the host replaces or removes the file under it. A thread watches the host
 * for that, and mounts the protection again; if it cannot, it ends the sandbox.
 */
#include "policy/base/program.h"
#include "policy/base/worker.h"
#include "sandbox/backend/backend.h"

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
	CHANGES = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ONLYDIR,
};

enum protection { IN_FORCE, PATH_MISSING, MOUNT_MISSING, THROUGH_LINK };

struct mount_watch {
	const struct worker *worker;
	int inotify;
	bool must_poll;
	struct map names; /* each part of each protected path */
};

/* A process that has threads cannot join a user namespace. Fails with errno. */
static int run_job(const struct sandbox *sandbox, char *action, char *path)
{
	char *argv[] = { PROGRAM_SELF, BACKEND_JOB, "mount", action, path, NULL };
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
	bool covered =
		entry->access != PLAN_CLOSED || status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	if (covered && mount.f_flag & ST_RDONLY)
		return IN_FORCE;
	/* The plan knows nothing of where a new link leads. */
	return *type == S_IFLNK && entry->type != S_IFLNK ? THROUGH_LINK : MOUNT_MISSING;
}

static int restore(struct sandbox *sandbox, const struct plan_entry *entry, struct error *err)
{
	uint32_t type = 0;
	char *action;

	for (int tries = 0; tries < RESTORE_MAX_TRIES; tries++) {
		switch (examine(sandbox->root, entry, &type)) {
		case IN_FORCE:
		case PATH_MISSING:
			return 0;
		case MOUNT_MISSING:
			action = type == S_IFDIR ? "hide-folder" : "hide-file";
			if (run_job(sandbox, entry->access == PLAN_CLOSED ? action : "read-only",
				    entry->path) < 0 &&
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
		    restore(sandbox, &plan->entries[i], err) < 0)
			return -1;
	return 0;
}

int mount_watch_seal(struct sandbox *sandbox, struct error *err)
{
	bool system = geteuid() == 0 && !sandbox->state->plan->escalated;

	if (run_job(sandbox, system ? "seal-system" : "seal", NULL) < 0)
		return error_errno(err, "cannot seal the sandbox's mounts");
	return restore_all(sandbox, err);
}

static void watch_above(struct mount_watch *watch, struct map *watched, const char *path)
{
	char *above = mem_strdup(path);

	map_put(&watch->names, path_name(above), watch);
	while (path_go_up(above) && !map_put(watched, above, watch)) {
		map_put(&watch->names, path_name(above), watch);
		if (inotify_add_watch(watch->inotify, above, CHANGES) < 0 && errno != ENOENT &&
		    errno != ENOTDIR && errno != EACCES)
			watch->must_poll = true;
	}
	free(above);
}

static void add_watches(struct mount_watch *watch, const struct plan *plan)
{
	struct map watched = { 0 };

	watch->must_poll = false;
	for (size_t i = 0; i < plan->entry_count; i++)
		if (mount_list_restricts(plan, &plan->entries[i]))
			watch_above(watch, &watched, plan->entries[i].path);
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

			seen |= event->len == 0 || map_get(&watch->names, event->name);
			at += sizeof(*event) + event->len;
		}
	}
	return seen;
}

static bool stops_within(const struct mount_watch *watch, int ms)
{
	return poll(&(struct pollfd){ watch->worker->stop, POLLIN, 0 }, 1, ms) > 0;
}

/* False when it is time to stop. */
static bool await_change(const struct mount_watch *watch)
{
	if (watch->must_poll)
		return !stops_within(watch, POLL_INTERVAL_MS);
	do {
		if (worker_await(watch->worker, watch->inotify, POLLIN) &&
		    saw_protected_name(watch))
			return true;
	} while (!stops_within(watch, BATCH_MS));
	return false;
}

void *mount_watch_run(void *arg)
{
	struct sandbox *sandbox = arg;
	struct sandbox_private *state = sandbox->state;
	struct mount_watch watch = { .worker = &state->watcher };

	if (stops_within(&watch, START_DELAY_MS))
		return NULL;
	watch.inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	do {
		/* Watch first, so that a change during the check is not missed. */
		add_watches(&watch, state->plan);
		state->watch_failed = restore_all(sandbox, &state->watch_failure) < 0;
		if (state->watch_failed)
			sandbox_kill(sandbox);
	} while (!state->watch_failed && await_change(&watch));
	close(watch.inotify);
	map_release(&watch.names, NULL);
	return NULL;
}

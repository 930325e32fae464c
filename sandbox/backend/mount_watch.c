#include "sandbox/backend/mount_watch.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "sandbox/backend/mount_list.h"
#include "sandbox/plan/entries.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	/* Watches are slow to set up and take down, so a command that ends at once gets none. */
	FIRST_LOOK_MS = 20,
	/* When the user's inotify quota is spent. */
	BLIND_LOOK_MS = 50,
	/* So that a busy folder wakes this thread for a batch of files, and not for each. */
	BATCH_MS = 2,
	CHANGES = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ONLYDIR,
};

struct mount_watch {
	const struct mender *mender;
	struct sandbox *sandbox;
	pthread_t thread;
	int stop;
	int watches;
	bool blind;
	struct map names; /* each part of each protected path */
	pid_t janitor;
	size_t janitor_count; /* the placeholders that it knows of */
	bool failed;
	struct error failure;
};

static bool holds_lock(const struct placeholders *held, int fd)
{
	for (size_t i = 0; i < held->count; i++)
		if (held->items[i].lock == fd)
			return true;
	return false;
}

static _Noreturn void sweep_after(const struct placeholders *held, int launcher, int init)
{
	int top = launcher > init ? launcher : init;

	for (size_t i = 0; i < held->count; i++)
		top = held->items[i].lock > top ? held->items[i].lock : top;
	for (int fd = 0; fd < top; fd++)
		if (fd != launcher && fd != init && !holds_lock(held, fd))
			close(fd);
	close_range((unsigned)top + 1, ~0U, 0);
	setsid();
	/* While anything inside lives, the names must stay taken. */
	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ launcher, POLLIN, 0 }, 1, -1)) > 0 &&
	    TEMP_FAILURE_RETRY(poll(&(struct pollfd){ init, POLLIN, 0 }, 1, -1)) > 0)
		placeholders_remove(held);
	_exit(0);
}

static void dismiss_janitor(struct mount_watch *guard)
{
	if (guard->janitor > 0 && kill(guard->janitor, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(guard->janitor, NULL, 0));
	guard->janitor = 0;
}

/* Without one, the next run in this folder sweeps. */
static void hire_janitor(struct mount_watch *guard)
{
	const struct placeholders *held = guard->mender->placeholders;
	int launcher, init;

	if (held->count == guard->janitor_count)
		return;
	dismiss_janitor(guard);
	guard->janitor_count = held->count;
	launcher = (int)syscall(SYS_pidfd_open, getpid(), 0);
	init = (int)syscall(SYS_pidfd_open, guard->sandbox->init, 0);
	if (launcher >= 0 && init >= 0 && (guard->janitor = fork()) == 0)
		sweep_after(held, launcher, init);
	close(launcher);
	close(init);
}

static void watch_above(struct mount_watch *guard, struct map *watched, const char *path)
{
	char *above = mem_strdup(path);

	do {
		map_put(&guard->names, path_name(above), guard);
		if (!path_go_up(above) || map_put(watched, above, guard))
			break;
		if (inotify_add_watch(guard->watches, above, CHANGES) < 0 && errno != ENOENT &&
		    errno != ENOTDIR && errno != EACCES)
			guard->blind = true;
	} while (true);
	free(above);
}

static void watch(struct mount_watch *guard)
{
	const struct plan *plan = guard->mender->plan;
	struct map watched = { 0 };

	guard->blind = false;
	for (size_t i = 0; i < plan->entry_count; i++)
		if (mount_list_restricts(plan, &plan->entries[i]))
			watch_above(guard, &watched, plan->entries[i].path);
	map_release(&watched, NULL);
}

static bool saw_protected_name(const struct mount_watch *guard)
{
	_Alignas(struct inotify_event) char events[16384];
	bool seen = false;
	ssize_t len;

	while (!seen && (len = read(guard->watches, events, sizeof(events))) > 0) {
		for (const char *at = events; at < events + len;) {
			const struct inotify_event *event = (const void *)at;

			seen |= event->len == 0 || map_get(&guard->names, event->name);
			at += sizeof(*event) + event->len;
		}
	}
	return seen;
}

static bool stops_within(const struct mount_watch *guard, int ms)
{
	return poll(&(struct pollfd){ guard->stop, POLLIN, 0 }, 1, ms) > 0;
}

/* False when it is time to stop. */
static bool await_change(const struct mount_watch *guard)
{
	struct pollfd sources[] = { { guard->stop, POLLIN, 0 }, { guard->watches, POLLIN, 0 } };

	if (guard->blind)
		return !stops_within(guard, BLIND_LOOK_MS);
	do {
		poll(sources, COUNT_OF(sources), -1);
		if (!sources[0].revents && saw_protected_name(guard))
			return true;
	} while (!stops_within(guard, BATCH_MS));
	return false;
}

static void *keep_watch(void *arg)
{
	struct mount_watch *guard = arg;

	if (stops_within(guard, FIRST_LOOK_MS))
		return NULL;
	hire_janitor(guard);
	guard->watches = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	do {
		/* Watch first, so that no change falls between the look and the watch. */
		watch(guard);
		guard->failed = remount_restore(guard->mender, &guard->failure) < 0;
		if (guard->failed)
			sandbox_kill(guard->sandbox);
		hire_janitor(guard);
	} while (!guard->failed && await_change(guard));
	return NULL;
}

struct mount_watch *mount_watch_start(const struct mender *mender, struct sandbox *sandbox,
				      struct error *err)
{
	struct mount_watch *guard = mem_alloc(sizeof(*guard));
	sigset_t all, before;

	*guard = (struct mount_watch){
		.mender = mender, .sandbox = sandbox, .watches = -1, .stop = eventfd(0, EFD_CLOEXEC)
	};
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (guard->stop < 0 ||
	    (errno = pthread_create(&guard->thread, NULL, keep_watch, guard)) != 0) {
		error_fill(err, errno, "cannot watch the protected paths");
		close(guard->stop);
		free(guard);
		guard = NULL;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return guard;
}

int mount_watch_stop(struct mount_watch *guard, struct error *err)
{
	int rc = 0;

	if (!guard)
		return 0;
	eventfd_write(guard->stop, 1);
	pthread_join(guard->thread, NULL);
	dismiss_janitor(guard);
	if (guard->failed) {
		*err = guard->failure;
		rc = error_wrap(err, "the run was stopped");
	}
	close(guard->stop);
	if (guard->watches >= 0)
		close(guard->watches);
	map_release(&guard->names, NULL);
	free(guard);
	return rc;
}

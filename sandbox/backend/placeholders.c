#include "sandbox/backend/placeholders.h"

#include "policy/base/program.h"
#include "sandbox/backend/backend.h"
#include "sandbox/plan/entries.h"

#include <sys/file.h>
#include <sys/syscall.h>

enum { HOLD_MAX_TRIES = 200, HOLD_PAUSE_US = 1000 };

static const char empty_json[] = "{}\n";

bool placeholder_is_needed(const struct plan *plan, const struct plan_entry *entry)
{
	const struct plan_entry *around = entries_around(plan, entry->path);

	/* Credentials and matches of a pattern are only kept from being read. */
	return entry->access < PLAN_WRITE && around->access == PLAN_WRITE && around->type != 0 &&
	       entry->origin != ORIGIN_CREDENTIAL && entry->origin != ORIGIN_GLOB &&
	       around->origin != ORIGIN_CACHE && !path_within(entry->path, "/dev");
}

static bool is_json(const char *path)
{
	return text_ends(path, ".json") || text_ends(path, ".jsonc");
}

/* git does not list an empty folder, so that is the choice unless a program would trip on it. */
static uint32_t type_for(const struct plan_entry *entry)
{
	const char *name = path_name(entry->path);
	bool file = entry->type == S_IFREG;

	if (entry->placeholder == PLACEHOLDER_FIFO)
		return S_IFIFO;
	if (entry->type == 0 && entry->origin == ORIGIN_AGENT)
		file = is_json(name) || text_ends(name, ".toml") || text_ends(name, ".md");
	if (entry->type == 0 && entry->origin == ORIGIN_APPROVD)
		file = !text_is(name, "approvd") && !text_is(name, "rules");
	return file ? S_IFREG : S_IFDIR;
}

static int create(const struct plan_entry *entry)
{
	uint32_t type = type_for(entry);

	if (type == S_IFIFO)
		return mkfifo(entry->path, S_ISVTX);
	if (type == S_IFDIR)
		return mkdir(entry->path, S_ISVTX | 0755);
	int fd = open(entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_ISVTX | 0600);
	if (fd < 0)
		return -1;
	if (is_json(entry->path) && entry->placeholder != PLACEHOLDER_EMPTY)
		dprintf(fd, "%s", empty_json);
	return close(fd);
}

static int open_lock(const char *path, const struct stat *status)
{
	if (S_ISFIFO(status->st_mode) &&
	    fchmodat(AT_FDCWD, path, S_ISVTX | S_IRUSR, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	int lock = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (S_ISFIFO(status->st_mode))
		fchmod(lock, S_ISVTX);
	return lock;
}

/* Fails if the last holder is removing it at this moment. */
static bool lock_shared(struct placeholders *held, const char *path, const struct stat *found)
{
	int lock = open_lock(path, found);
	struct stat status;

	if (lock < 0)
		return false;
	if ((flock(lock, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK) ||
	    fstat(lock, &status) < 0 || status.st_nlink == 0) {
		close(lock);
		return false;
	}
	held->items = mem_grow(held->items, held->count, &held->capacity, sizeof(*held->items));
	held->items[held->count++] = (struct placeholder){ mem_strdup(path), status.st_ino, lock };
	return true;
}

/* Judges errno. In a folder that the user owns, a command could chmod and then create. */
static bool nobody_inside_can_create(const char *parent)
{
	struct stat status;

	return errno == EROFS || errno == ENOTDIR ||
	       ((errno == EACCES || errno == EPERM) &&
		(stat(parent, &status) < 0 || status.st_uid != geteuid()));
}

int placeholders_hold(struct placeholders *held, const struct plan_entry *entry, uint32_t *type,
		      struct error *err)
{
	const char *path = entry->path;
	/* type may point into the entry. */
	const struct plan_entry wanted = *entry;
	char *parent = path_resolve(path, "..");
	int rc = 1;

	for (int tries = 0; rc > 0 && tries < HOLD_MAX_TRIES; tries++) {
		bool made = create(&wanted) == 0;
		struct stat status;

		*type = 0;
		if (!made && errno == ENOENT) {
			struct plan_entry folder = { .path = parent, .type = S_IFDIR };

			rc = placeholders_hold(held, &folder, type, err) < 0 ? -1 : *type != 0;
		} else if (!made && errno != EEXIST) {
			rc = nobody_inside_can_create(parent)
				     ? 0
				     : error_errno(err, "cannot keep %s from being created", path);
		} else if (lstat(path, &status) == 0 &&
			   (!(made || plan_has_placeholder_mark(&status)) ||
			    lock_shared(held, path, &status))) {
			*type = status.st_mode & S_IFMT;
			rc = 0;
		} else {
			usleep(HOLD_PAUSE_US);
		}
	}
	free(parent);
	return rc > 0 ? error_set(err, "cannot hold %s: another process keeps it locked", path)
		      : rc;
}

static bool is_unfilled(int fd)
{
	char content[sizeof(empty_json)];
	ssize_t len = pread(fd, content, sizeof(content), 0);

	return len == 0 ||
	       (len == sizeof(empty_json) - 1 && !memcmp(content, empty_json, (size_t)len));
}

/* Returns whether it is gone. */
static bool remove_one(const struct placeholder *item)
{
	struct stat ours, now;

	if ((flock(item->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) ||
	    fstat(item->lock, &ours) < 0)
		return false;
	if (lstat(item->path, &now) == 0 && now.st_ino == ours.st_ino &&
	    now.st_dev == ours.st_dev &&
	    (S_ISDIR(ours.st_mode) ? rmdir(item->path) == 0
				   : (S_ISFIFO(ours.st_mode) || is_unfilled(item->lock)) &&
					     unlink(item->path) == 0))
		return true;
	fchmod(item->lock, ours.st_mode & 0777);
	return false;
}

static void stop_sweeper(struct placeholders *held)
{
	if (held->sweeper > 0 && kill(held->sweeper, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(held->sweeper, NULL, 0));
	held->sweeper = 0;
}

void placeholders_release(struct placeholders *held, struct deferred_close *closing)
{
	stop_sweeper(held);
	for (size_t i = held->count; i-- > 0;) {
		if (remove_one(&held->items[i]))
			deferred_close_add(closing, held->items[i].lock);
		else
			close(held->items[i].lock);
		free(held->items[i].path);
	}
	free(held->items);
	*held = (struct placeholders){ 0 };
}

void placeholders_start_sweeper(struct placeholders *held, const struct plan *plan, pid_t init)
{
	struct strlist argv = STRLIST_INIT;
	int pidfds[3] = { -1, -1, -1 };

	if (held->count == held->sweeper_count)
		return;
	stop_sweeper(held);
	held->sweeper_count = held->count;
	strlist_add_all(&argv, (char *[]){ PROGRAM_SELF, BACKEND_JOB, "sweep", NULL });
	for (size_t i = 0; i < held->count; i++) {
		strlist_add(&argv, held->items[i].path);
		strlist_take(&argv, mem_printf("%ju", (uintmax_t)held->items[i].inode));
	}
	pidfds[0] = (int)syscall(SYS_pidfd_open, getpid(), 0);
	pidfds[1] = (int)syscall(SYS_pidfd_open, init, 0);
	if (pidfds[0] < 0 || pidfds[1] < 0 ||
	    backend_spawn(&held->sweeper, plan, argv.items, pidfds, ERROR_IGNORED) < 0)
		held->sweeper = 0;
	close(pidfds[0]);
	close(pidfds[1]);
	strlist_release(&argv);
}

/* The sweeper. args are paths and their inodes; stdin and stdout are pidfds to wait for. */
int placeholders_job(char **args, struct error *err)
{
	struct deferred_close closing = { 0 };
	struct placeholders held = { 0 };
	struct stat status;

	setsid();
	for (; args[0] && args[1]; args += 2)
		if (lstat(args[0], &status) == 0 && status.st_ino == strtoull(args[1], NULL, 10))
			lock_shared(&held, args[0], &status);
	/* Waits for init too: while anything inside lives, the names must stay taken. */
	for (int pidfd = STDIN_FILENO; pidfd <= STDOUT_FILENO; pidfd++)
		if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, -1)) < 0)
			return error_errno(err, "cannot wait for the run to end");
	placeholders_release(&held, &closing);
	return 0;
}

void deferred_close_add(struct deferred_close *closing, int fd)
{
	if (closing->count == MESSAGE_MAX_FDS - 1)
		deferred_close_release(closing);
	if (fd >= 0)
		closing->fds[closing->count++] = fd;
}

/* A socket that is only referenced from its own queue is freed by the kernel's collector thread. */
void deferred_close_release(struct deferred_close *closing)
{
	int ends[2] = { -1, -1 };

	if (closing->count > 0 &&
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
		closing->fds[closing->count++] = ends[1];
		packet_send(ends[0], &(struct packet){ &(struct iovec){ "", 1 }, 1, closing->fds,
						       closing->count, 0 });
	}
	for (size_t i = 0; i < closing->count; i++)
		close(closing->fds[i]);
	closing->count = 0;
	/* Closing a socket is what starts the collector. */
	fd_close(ends[0]);
}

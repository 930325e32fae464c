#include "sandbox/backend/placeholders.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "sandbox/plan/entries.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* git does not list an empty folder, so that is the choice unless a program would trip on it. */
static const char *content_for(const struct plan_entry *entry)
{
	const char *name = path_name(entry->path);
	bool json = text_ends(name, ".json") || text_ends(name, ".jsonc");
	bool file = entry->type == S_IFREG;

	if (entry->type == 0 && entry->origin == ORIGIN_AGENT)
		file = json || text_ends(name, ".toml") || text_ends(name, ".md");
	if (entry->type == 0 && entry->origin == ORIGIN_APPROVD)
		file = !text_is(name, "approvd") && !text_is(name, "rules");
	if (!file)
		return NULL;
	/* Claude Code would take any content there for the whole of the user's configuration. */
	return json && !text_is(name, ".config.json") ? empty_json : "";
}

/*
 * OpenCode trips on a folder of this name, and git would add a file. Both pass over a FIFO that
 * cannot be read.
 */
static bool takes_fifo(const char *path)
{
	return text_starts(path_name(path), "opencode.json");
}

static int create(const char *path, const char *content)
{
	int fd;

	if (takes_fifo(path))
		return mkfifo(path, S_ISVTX);
	if (!content)
		return mkdir(path, S_ISVTX | 0755);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_ISVTX | 0600);
	if (fd < 0)
		return -1;
	dprintf(fd, "%s", content);
	return close(fd);
}

static int open_lock(const char *path, const struct stat *status)
{
	int lock;

	if (S_ISFIFO(status->st_mode) &&
	    fchmodat(AT_FDCWD, path, S_ISVTX | S_IRUSR, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	lock = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (S_ISFIFO(status->st_mode))
		fchmod(lock, S_ISVTX);
	return lock;
}

/* Fails if the last holder is removing it at this moment. */
static bool lock_shared(struct placeholders *held, const char *path, const struct stat *found)
{
	int lock = open_lock(path, found);
	struct placeholder *item;
	struct stat status;

	if (lock < 0)
		return false;
	if ((flock(lock, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK) ||
	    fstat(lock, &status) < 0 || status.st_nlink == 0) {
		close(lock);
		return false;
	}
	held->items = mem_grow(held->items, held->count, &held->capacity, sizeof(*item));
	item = &held->items[held->count++];
	item->path = mem_strdup(path);
	item->folder = S_ISDIR(status.st_mode);
	item->lock = lock;
	return true;
}

/* The owner of a folder could chmod it, and then create what we could not. */
static bool nobody_inside_can_create(const char *parent)
{
	struct stat status;

	return errno == EROFS || errno == ENOTDIR ||
	       ((errno == EACCES || errno == EPERM) &&
		(stat(parent, &status) < 0 || status.st_uid != geteuid()));
}

static int hold(struct placeholders *held, const char *path, const char *content, uint32_t *type,
		struct error *err)
{
	char *parent = path_resolve(path, "..");
	int rc = 1;

	for (int tries = 0; rc > 0 && tries < HOLD_MAX_TRIES; tries++) {
		bool made = create(path, content) == 0;
		struct stat status;

		*type = 0;
		if (!made && errno == ENOENT) {
			rc = hold(held, parent, NULL, type, err) < 0 ? -1 : *type != 0;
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

int placeholders_hold(struct placeholders *held, const struct plan_entry *entry, uint32_t *type,
		      struct error *err)
{
	return hold(held, entry->path, content_for(entry), type, err);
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
	    (item->folder ? rmdir(item->path) == 0
			  : (S_ISFIFO(ours.st_mode) || is_unfilled(item->lock)) &&
				    unlink(item->path) == 0))
		return true;
	fchmod(item->lock, ours.st_mode & 0777);
	return false;
}

void placeholders_remove(const struct placeholders *held)
{
	for (size_t i = held->count; i-- > 0;)
		remove_one(&held->items[i]);
}

void placeholders_release(struct placeholders *held, struct disposal *disposal)
{
	for (size_t i = held->count; i-- > 0;) {
		if (remove_one(&held->items[i]))
			disposal_add(disposal, held->items[i].lock);
		else
			close(held->items[i].lock);
		free(held->items[i].path);
	}
	free(held->items);
	*held = (struct placeholders){ 0 };
}

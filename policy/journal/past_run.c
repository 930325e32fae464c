#include "policy/journal/past_run.h"

#include <sys/file.h>

enum { ENDS_BYTES = 4096, NAME_TIME_DIGITS = 13 };

static int newest_first(const void *one, const void *other)
{
	return strcmp(*(char *const *)other, *(char *const *)one);
}

static bool is_log_name(const char *name)
{
	return strspn(name, "0123456789") == NAME_TIME_DIGITS && name[NAME_TIME_DIGITS] == '-' &&
	       text_ends(name, ".log");
}

int past_run_list(struct strlist *paths, struct error *err)
{
	char *runs = path_state("runs");
	DIR *folder = opendir(runs);
	int rc = folder || errno == ENOENT ? 0 : error_errno(err, "cannot list %s", runs);

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (is_log_name(entry->d_name))
			strlist_take(paths,
				     mem_printf("%s/%.*s", runs,
						(int)(strlen(entry->d_name) - strlen(".log")),
						entry->d_name));
	if (paths->count)
		qsort(paths->items, paths->count, sizeof(*paths->items), newest_first);
	if (folder)
		closedir(folder);
	free(runs);
	return rc;
}

static const char *id_of(const char *path)
{
	const char *dash = strchr(path_name(path), '-');

	return dash ? dash + 1 : path_name(path);
}

static void add_part(struct buf *out, int fd, uint64_t offset, size_t len)
{
	const size_t start = out->len;
	ssize_t got = pread(fd, buf_reserve(out, len), len, (off_t)offset);

	buf_set_len(out, start + (got > 0 ? (size_t)got : 0));
}

/* No text holds a NUL and a head is one line, so the last record is found from the end. */
static void add_last_record(struct buf *out, int fd, uint64_t size)
{
	struct buf tail = BUF_INIT;

	add_part(&tail, fd, size > ENDS_BYTES ? size - ENDS_BYTES : 0, ENDS_BYTES);
	const char *line = tail.len > 4 && memcmp(tail.data + tail.len - 4, "\0\0\0\n", 4) == 0
				   ? memrchr(tail.data, '\n', tail.len - 1)
				   : NULL;
	if (line && (text_starts(line, "\nend ") || text_is(line, "\nstopped")))
		buf_add(out, line + 1, tail.len - (size_t)(line + 1 - tail.data));
	buf_release(&tail);
}

/* The length of the first two records, or 0. */
static size_t head_length(const struct buf *log)
{
	size_t len = 0;

	for (int i = 0; i < 6 && len < log->len; i++)
		len += strlen(log->data + len) + 1;
	return len < log->len ? len + 1 : 0;
}

static void read_ends(struct buf *out, int fd, uint64_t size)
{
	for (size_t len = ENDS_BYTES; len <= PAST_RUN_HEAD_MAX_BYTES; len *= 2) {
		buf_set_len(out, 0);
		add_part(out, fd, 0, len);
		if (head_length(out) || len >= size)
			break;
	}
	if (head_length(out)) {
		buf_set_len(out, head_length(out));
		add_last_record(out, fd, size);
	}
}

/* The lock is tried first: a run that is not live by then has written all that it will. */
static int load(struct past_run *run, bool whole, struct error *err)
{
	char *path = mem_printf("%s.log", run->path);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), rc = -1;
	const bool is_live = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
	struct file_state state;

	if (fd < 0 || file_state_read(&state, fd, "") < 0) {
		error_errno(err, "cannot read %s", path);
		goto out;
	}
	if (!whole)
		read_ends(&run->log, fd, state.size);
	else if (buf_read_fd(&run->log, fd, path, PAST_RUN_MAX_BYTES, err) < 0)
		goto out;
	run->state = PAST_RUN_KILLED;
	run->ended_ns = state.modified_ns;
	rc = past_run_parse(run, err) < 0 ? error_wrap(err, "%s", path) : 0;
	if (is_live && run->state != PAST_RUN_ENDED)
		run->state = PAST_RUN_LIVE;
out:
	if (!whole)
		buf_release(&run->log);
	fd_close(fd);
	free(path);
	return rc;
}

struct past_run *past_run_new(const char *path, struct error *err)
{
	struct past_run *run = mem_alloc(sizeof(*run));

	run->path = mem_strdup(path);
	run->id = id_of(run->path);
	if (load(run, false, err) == 0)
		return run;
	past_run_free(run);
	return NULL;
}

int past_run_read(struct past_run *run, struct error *err)
{
	if (!run->log.len && load(run, true, err) < 0)
		return -1;
	return run->expired ? error_set(err, "run %.8s has expired: %s", run->id, run->expired) : 0;
}

void past_run_free(struct past_run *run)
{
	if (!run)
		return;
	for (size_t i = 0; i < run->verdict_count; i++)
		json_decref(run->verdicts[i].fields);
	json_decref(run->description);
	buf_release(&run->log);
	map_release(&run->closed, NULL);
	map_release(&run->digests, NULL);
	strlist_release(&run->unnamed);
	free(run->steps);
	free(run->verdicts);
	free(run->notes);
	free(run->folder);
	free(run->path);
	free(run);
}

/* The top of the nearest repository at or above a folder, for the caller to free; or NULL. */
static char *find_repository(const char *folder)
{
	char *top = mem_strdup(folder);
	bool found;

	do {
		char *git = mem_printf("%s/.git", top);

		found = access(git, F_OK) == 0;
		free(git);
	} while (!found && path_go_up(top));
	if (found)
		return top;
	free(top);
	return NULL;
}

bool past_run_is_here(const struct past_run *run, const char *cwd)
{
	const bool is_above = path_within(cwd, run->folder);

	if (text_is(cwd, run->folder) || (!is_above && !path_within(run->folder, cwd)))
		return is_above;
	char *top = find_repository(is_above ? cwd : run->folder), *home = path_home();
	/* A home that is a repository holds projects that have nothing to do with each other. */
	const bool is_here = is_above ? !top || path_within(run->folder, top)
				      : top && path_within(cwd, top) && !path_within(home, top);

	free(top);
	free(home);
	return is_here;
}

char *past_run_find_top(const struct past_run *run)
{
	char *top = find_repository(run->folder);

	return top ? top : mem_strdup(run->folder);
}

static struct past_run *find_by_id(const struct strlist *paths, const char *id, struct error *err)
{
	const char *found = NULL;

	for (size_t i = 0; id[0] && i < paths->count; i++) {
		if (!text_starts(id_of(paths->items[i]), id))
			continue;
		if (found) {
			error_fill(err, 0, "more than one run's id starts with \"%s\"", id);
			return NULL;
		}
		found = paths->items[i];
	}
	if (found)
		return past_run_new(found, err);
	error_fill(err, 0, "there is no run \"%s\"; see approvd runs", id);
	err->code = ENOENT;
	return NULL;
}

/* A log of a newer version may be the latest here, and an older run must not be taken for it. */
static struct past_run *find_latest(const struct strlist *paths, const char *cwd, struct error *err)
{
	for (size_t i = 0; i < paths->count; i++) {
		struct past_run *run = past_run_new(paths->items[i], err);

		if (run ? !run->undoes && past_run_is_here(run, cwd) : err->code == ENOTSUP)
			return run;
		past_run_free(run);
	}
	error_fill(err, 0, "there has been no run in %s", cwd);
	err->code = ENOENT;
	return NULL;
}

struct past_run *past_run_find(const char *id, const char *cwd, struct error *err)
{
	struct strlist paths = STRLIST_INIT;
	struct past_run *run = NULL;

	if (past_run_list(&paths, err) == 0)
		run = id ? find_by_id(&paths, id, err) : find_latest(&paths, cwd, err);
	strlist_release(&paths);
	return run;
}

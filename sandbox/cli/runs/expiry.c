#include "sandbox/cli/runs/expiry.h"

#include "policy/base/program.h"
#include "policy/config/config.h"
#include "policy/journal/past_run.h"
#include "sandbox/backend/backend.h"

#include <sys/file.h>
#include <sys/param.h>

enum {
	DAY_MS = 86400000,
	LOOK_EVERY_MS = 3600000, /* which also finds what killed runs and undos have added */
	WAIT_MS = 50,            /* for a job that was as quick the last time */
	REMEMBER_DAYS = 90,      /* that a run has expired */
};

/* A hint, which the job puts right. Zeroed, a look is due. */
struct usage_file {
	uint64_t bytes;
	int64_t due_ms, took_ms;
};

/* Returns the file, locked, or -1. */
static int usage_open(struct usage_file *usage)
{
	char *path = path_state("runs.usage");
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || flock(fd, LOCK_EX) < 0 || read(fd, usage, sizeof(*usage)) != sizeof(*usage))
		*usage = (struct usage_file){ 0 };
	free(path);
	return fd;
}

/* usage is NULL if it has not changed. */
static void usage_close(int fd, const struct usage_file *usage)
{
	if (fd >= 0 && usage)
		(void)!pwrite(fd, usage, sizeof(*usage), 0);
	fd_close(fd);
}

static bool is_only_run(void)
{
	struct strlist paths = STRLIST_INIT;
	bool only = past_run_list(&paths, ERROR_IGNORED) == 0 && paths.count <= 1;

	strlist_release(&paths);
	return only;
}

/* The job's stdout closes when it ends. */
static void start_job(const struct config *config, const char *path, int wait_ms)
{
	char bytes[24], days[24];
	char *argv[] = { PROGRAM_SELF, BACKEND_JOB, "expire", bytes, days, (char *)path, NULL };
	int ends[2];

	snprintf(bytes, sizeof(bytes), "%" PRId64, config->undo.max_bytes);
	snprintf(days, sizeof(days), "%" PRId64, config->undo.keep_days);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	int rc = program_spawn(&(pid_t){ 0 }, argv, environ, (int[]){ -1, ends[1], -1 }, "/",
			       ERROR_IGNORED);
	close(ends[1]);
	if (rc == 0)
		poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, wait_ms);
	close(ends[0]);
}

void expiry_check(const struct config *config, const char *path, uint64_t bytes)
{
	const int64_t now_ms = clock_wall_ms();
	struct usage_file usage;
	int fd = usage_open(&usage);
	/* The clock may have been set back. */
	const bool is_time = now_ms >= usage.due_ms || usage.due_ms > now_ms + LOOK_EVERY_MS;
	const bool is_first = !usage.due_ms && is_only_run();

	usage.bytes += bytes;
	if (is_time)
		usage.due_ms = now_ms + LOOK_EVERY_MS;
	usage_close(fd, is_time || bytes ? &usage : NULL);
	if (!is_first && (is_time || (bytes && usage.bytes > (uint64_t)config->undo.max_bytes)))
		start_job(config, path, usage.took_ms < WAIT_MS ? WAIT_MS : 0);
}

struct expiry {
	int64_t max_bytes, keep_days, now_ms;
	const char *spared;
	uint64_t newer_bytes; /* of the runs seen so far, whether they stay or not */
	uint64_t kept_bytes;
	bool any_changed;   /* one of those has kept a file */
	struct map undoing; /* the ids that a live undo names */
};

static uint64_t measure_folder(const char *path)
{
	DIR *folder = opendir(path);
	uint64_t bytes = 0;
	struct stat status;

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (entry->d_name[0] != '.' &&
		    fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
			bytes += (uint64_t)status.st_size;
	if (folder)
		closedir(folder);
	return bytes;
}

static void add_record(struct buf *log, const char *first, const char *second)
{
	buf_add_char(log, '\0');
	buf_add(log, first, strlen(first) + 1);
	buf_add(log, second, strlen(second) + 1);
	buf_add_char(log, '\n');
}

static void build_expired_log(struct buf *log, const struct past_run *run, const char *why)
{
	struct buf description = BUF_INIT;

	json_object_set_new(run->description, "expired", jsonx_text(why));
	jsonx_dump(&description, run->description);
	buf_printf(log, "approvd-journal %d", JOURNAL_VERSION);
	add_record(log, "", "");
	buf_printf(log, "run %" PRId64 " %" PRId64, run->started_ms, run->max_bytes);
	add_record(log, run->folder, description.data);
	if (run->state == PAST_RUN_ENDED) {
		buf_printf(log, "end %" PRId64 " %d 0", run->ended_ns / 1000000, run->status);
		add_record(log, "", "");
	}
	buf_release(&description);
}

/* The log keeps its time, which is the end of a run that was killed. */
static int replace_log(const struct past_run *run, const char *path, const char *why)
{
	const struct timespec ended = { run->ended_ns / 1000000000, run->ended_ns % 1000000000 };
	char *draft = mem_printf("%s.new", run->path);
	int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), rc = -1;
	struct buf log = BUF_INIT;

	build_expired_log(&log, run, why);
	if (fd >= 0 && buf_write_fd(&log, fd, draft, ERROR_IGNORED) == 0 &&
	    futimens(fd, (struct timespec[]){ ended, ended }) == 0)
		rc = rename(draft, path);
	if (rc < 0)
		unlink(draft);
	fd_close(fd);
	buf_release(&log);
	free(draft);
	return rc;
}

/* The log says why before a file goes, unless the disk is too full even for that. */
static void expire(const struct past_run *run, const char *log, const char *why)
{
	const bool has_said = replace_log(run, log, why) == 0;

	path_remove_tree(run->path);
	if (!has_said)
		replace_log(run, log, why);
}

/* An undo has no limits of its own, and takes those of the run that it goes back to. */
static void find_own_limits(const struct past_run *run, int64_t *days, int64_t *bytes)
{
	struct past_run *undone =
		run->undoes ? past_run_find(run->undoes, NULL, ERROR_IGNORED) : NULL;

	*days = jsonx_get_int(run->description, "keep_days");
	*bytes = run->undoes ? 0 : run->max_bytes;
	if (undone && strcmp(undone->path, run->path) < 0)
		find_own_limits(undone, days, bytes);
	past_run_free(undone);
}

/* Of a run's own limit and the present one the larger holds, so no run shortens another's. */
static char *find_reason(const struct expiry *expiry, const struct past_run *run)
{
	int64_t days, bytes;

	find_own_limits(run, &days, &bytes);
	days = MAX(days, expiry->keep_days);
	bytes = MAX(bytes, expiry->max_bytes);
	if (run->state == PAST_RUN_LIVE || text_is(run->path, expiry->spared) ||
	    map_get(&expiry->undoing, run->id))
		return NULL;
	if ((expiry->now_ms - run->ended_ns / 1000000) / DAY_MS >= days)
		return mem_printf("it was more than %" PRId64 " day%s old (undo.keep_days)", days,
				  days == 1 ? "" : "s");
	if (expiry->any_changed && expiry->newer_bytes > (uint64_t)bytes)
		return mem_printf("with the later runs it took more than %" PRId64
				  " bytes (undo.max_bytes)",
				  bytes);
	return NULL;
}

static void judge_run(struct expiry *expiry, const struct past_run *run, const char *log,
		      uint64_t log_bytes)
{
	const uint64_t file_bytes = measure_folder(run->path);

	expiry->newer_bytes += log_bytes + file_bytes;
	char *why = find_reason(expiry, run);
	if (why)
		expire(run, log, why);
	else
		expiry->kept_bytes += log_bytes + file_bytes;
	expiry->any_changed |= file_bytes > 0;
	if (run->undoes && run->state == PAST_RUN_LIVE)
		map_put(&expiry->undoing, run->undoes, expiry);
	free(why);
}

/* A damaged log goes when an expired one would. One of a newer version is a newer approvd's. */
static void look_at(struct expiry *expiry, const char *path)
{
	char *log = mem_printf("%s.log", path);
	struct error err;
	struct past_run *run = past_run_new(path, &err);
	struct stat status;

	if (stat(log, &status) == 0 && (run || err.code != ENOTSUP)) {
		const int64_t days = (expiry->now_ms / 1000 - status.st_mtime) / (DAY_MS / 1000);
		const int64_t own_days = run ? jsonx_get_int(run->description, "keep_days") : 0;
		const bool is_forgotten = days - REMEMBER_DAYS > MAX(expiry->keep_days, own_days);

		if (run && !run->expired) {
			judge_run(expiry, run, log, (uint64_t)status.st_size);
		} else if (run || is_forgotten) {
			path_remove_tree(path);
			if (is_forgotten)
				unlink(log);
		}
	}
	past_run_free(run);
	free(log);
}

static int look_at_all(struct expiry *expiry, struct error *err)
{
	const int64_t started_ms = clock_steady_ms();
	struct strlist paths = STRLIST_INIT;
	struct usage_file before, usage;

	usage_close(usage_open(&before), NULL);
	if (past_run_list(&paths, err) < 0)
		return -1;
	for (size_t i = 0; i < paths.count; i++)
		look_at(expiry, paths.items[i]);
	int fd = usage_open(&usage);
	/* Runs that ended meanwhile have added theirs. */
	usage.bytes = expiry->kept_bytes + usage.bytes - MIN(usage.bytes, before.bytes);
	usage.took_ms = clock_steady_ms() - started_ms;
	usage_close(fd, &usage);
	strlist_release(&paths);
	return 0;
}

int expiry_job(char **args, struct error *err)
{
	struct expiry expiry = { .now_ms = clock_wall_ms() };

	if (!args[0] || !args[1] || !(expiry.spared = args[2]) ||
	    text_to_int(args[0], 0, INT64_MAX, &expiry.max_bytes, err) < 0 ||
	    text_to_int(args[1], 1, INT64_MAX, &expiry.keep_days, err) < 0)
		return -1;
	char *runs = path_state("runs");
	int lock = open(runs, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int rc = lock < 0 || flock(lock, LOCK_EX) < 0 ? error_errno(err, "cannot lock %s", runs)
						      : look_at_all(&expiry, err);
	fd_close(lock);
	map_release(&expiry.undoing, NULL);
	free(runs);
	return rc;
}

/*
 * Notes how the run has left a path, soon after it is done with it. Whatever differs from that
 * later is someone else's work, even if the run goes on for hours.
 */
#include "sandbox/supervisor/journal/journal_private.h"

#include "sandbox/supervisor/broker/call.h"
#include "sandbox/supervisor/process.h"

enum { SETTLE_EVERY_MS = 200 };

/* A thread that has had its answer runs, or waits for the disk, until the call is over. */
static bool is_in_call(const struct noted_path *noted, struct process *last)
{
	const struct trapped_call call = { .listener = noted->listener, .id = noted->call };

	if (call_is_waiting(&call))
		return true;
	if (last->pid != noted->thread && process_read(last, noted->thread) < 0)
		*last = (struct process){ .pid = noted->thread };
	return last->busy;
}

/* The kernel gives no read lease on a file that any process has open, or mapped, for writing. */
int settle_probe_writers(int folder, const char *name)
{
	int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	/* The signal for a broken lease is one that is ignored. */
	const bool quiet =
		fd >= 0 && fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
	const int code = quiet ? 0 : errno;

	fd_close(fd);
	return code;
}

/* Returns whether it is settled. */
static bool settle(struct journal *journal, struct noted_path *noted, bool is_final)
{
	struct file_state state;

	if (file_state_read_path(&state, noted->path) < 0 ||
	    (!is_final && S_ISREG(state.mode) &&
	     (settle_probe_writers(AT_FDCWD, noted->path) ||
	      file_state_read(&state, AT_FDCWD, noted->path) < 0)))
		return false;
	struct noted_file *file = journal_find_file(journal, &state, false);
	if (file && file->linked && !file->copying) {
		journal_unshare_file(journal, file, AT_FDCWD, noted->path);
		return is_final && settle(journal, noted, true);
	}
	noted->after = state;
	noted->open = journal_log_add_state(&journal->log, "after", 0, &state, noted->path,
					    AT_FDCWD, noted->path) < 0;
	return !noted->open;
}

static void settle_queue(struct journal *journal, bool is_final)
{
	struct process last = { 0 };

	pthread_mutex_lock(&journal->lock);
	struct noted_path *noted = journal->queue, *next;
	/* If all of the run is killed, the log's time tells until when it was at work. */
	if (noted)
		futimens(journal->log.fd, NULL);
	for (journal->queue = NULL; noted; noted = next) {
		next = noted->next;
		/* One that a call has touched since the last round waits for the next. */
		const bool waits = !is_final && (noted->fresh || is_in_call(noted, &last));
		noted->fresh = false;
		noted->queued = waits || !settle(journal, noted, is_final);
		if (noted->queued) {
			noted->next = journal->queue;
			journal->queue = noted;
		}
		pthread_mutex_unlock(&journal->lock);
		pthread_mutex_lock(&journal->lock);
	}
	pthread_mutex_unlock(&journal->lock);
}

static void *run_settler(void *arg)
{
	struct journal *journal = arg;

	while (poll(&(struct pollfd){ journal->settler.stop, POLLIN, 0 }, 1, SETTLE_EVERY_MS) <= 0)
		settle_queue(journal, false);
	return NULL;
}

void settle_later(struct journal *journal, struct noted_path *noted,
		  const struct trapped_call *call)
{
	noted->fresh = true;
	if (call) {
		noted->thread = call->thread;
		noted->listener = call->listener;
		noted->call = call->id;
	}
	if (!noted->queued) {
		noted->next = journal->queue;
		journal->queue = noted;
	}
	noted->queued = true;
	/* Without the thread, each path is settled at the end. */
	if (call && !journal->settler.started)
		(void)!worker_start(&journal->settler, run_settler, journal, ERROR_IGNORED);
}

void settle_all(struct journal *journal)
{
	worker_stop(&journal->settler);
	journal->log.room = INT64_MAX;
	settle_queue(journal, true);
}

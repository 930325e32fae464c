/* What this folder's files and journal_lifetime.c share. All of it needs the journal's lock. */
#pragma once

#include "policy/base/worker.h"
#include "sandbox/supervisor/journal/journal.h"

/* A path that the run has been about to change. */
struct noted_path {
	char *path;
	size_t epoch; /* of its last `before` record */
	bool open;    /* that record has no `after` yet */
	bool queued;
	bool existed; /* before the run */
	bool fresh;   /* a call has touched it since the last round of settling */
	struct file_state after;
	/* The last call on it. */
	pid_t thread;
	int listener;
	uint64_t call;
	struct noted_path *next; /* in the queue of those that wait to be settled */
};

/* A regular file that a `before` record describes. */
struct noted_file {
	size_t epoch;      /* of the last such record */
	size_t kept_epoch; /* in which its content was last kept, or given up */
	size_t number;     /* of that kept file; 0 if there is none */
	struct file_state kept;
	bool quiet;   /* it had been left alone for so long that any later change shows in its times
		       */
	bool found;   /* it was there before, or is someone else's: the run did not make it */
	bool linked;  /* the kept file is the file itself */
	bool copying; /* by a thread that has let go of the lock */
};

struct journal {
	pthread_mutex_t lock;
	pthread_cond_t copied;
	struct journal_log log;
	int64_t max_bytes;
	uint64_t bytes;
	size_t epoch; /* one more than the number of the latest step */
	size_t kept_count;
	struct map paths;
	struct map files;                   /* by device and inode */
	struct inspector_client *inspector; /* or NULL */
	struct map ignored;                 /* files and folders, each with the number 0 */
	uint64_t unasked_bytes;             /* of the run's own files, since it was last asked */
	struct map allowed_losses;          /* files and folders, each with its step */
	struct noted_path *queue;
	struct worker settler;
	json_t *unmasked; /* [kind, step, text] for each text that waits for the end */
	size_t unmasked_bytes;
};

/* NULL if the state is not a regular file's, or if it is not noted and adds is false. */
struct noted_file *journal_find_file(struct journal *journal, const struct file_state *state,
				     bool adds);
/* Makes the kept file a copy, since the file itself has not gone after all. Lets go of the lock. */
void journal_unshare_file(struct journal *journal, struct noted_file *file, int folder,
			  const char *name);

/* 0 if no process has the file open for writing, EAGAIN if one has, or else why that is not known.
 */
int settle_probe_writers(int folder, const char *name);
/* Has the path settled once the run is done with it. call may be NULL. */
void settle_later(struct journal *journal, struct noted_path *noted,
		  const struct trapped_call *call);
/* Once nothing of the run is alive. Takes the lock itself. */
void settle_all(struct journal *journal);

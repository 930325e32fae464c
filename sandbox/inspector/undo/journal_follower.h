/*
 * What the run has done to files so far, read from its journal's log as that grows. The log is
 * closed to the sandbox, so nothing inside can claim any of this. Safe from any thread.
 */
#pragma once

struct journal_follower;

/* Opens the log, so call it before entering the sandbox's view. NULL if it cannot be read. */
MUST_CHECK struct journal_follower *journal_follower_new(const char *log_path);
/* Reads the records that were added since the last call. */
void journal_follower_update(struct journal_follower *follower);

enum provenance {
	PROVENANCE_MOVED,    /* it is not the run's, and the run has brought it here */
	PROVENANCE_FOUND,    /* it was here before, or someone else has changed it */
	PROVENANCE_REPLACED, /* the run made it, in the place of something that it found */
	PROVENANCE_MADE,
};

/* status is what is at path now. */
enum provenance journal_follower_trace(struct journal_follower *follower, const char *path,
				       const struct stat *status);
/* Whether the run may have changed, made or deleted this very path. */
bool journal_follower_has(struct journal_follower *follower, const char *path);

struct journal_room {
	uint64_t bytes;      /* that undo.max_bytes leaves */
	uint64_t disk_bytes; /* that its disk has for copies */
	uint64_t device;     /* a file there needs no copy to be kept from a delete */
};

struct journal_room journal_follower_room(struct journal_follower *follower);

/*
 * A mount needs a mount point. Where a protected name does not exist, and a command could
 * create it, an empty placeholder keeps it for the length of the run. The sticky bit marks one,
 * runs share it under a lock, and the last of them removes it unless it has been filled.
 * One thread at a time.
 */
#pragma once

#include "policy/base/message.h"
#include "sandbox/plan/plan.h"

/*
 * Removed folders that are still open. The last close of one frees its block, which can wait for
 * the disk for longer than a whole launch takes. So that close is left to the kernel, which
 * saves between a tenth and a third of a launch on ext4. Zeroed is empty.
 */
struct deferred_close {
	int fds[MESSAGE_MAX_FDS];
	size_t count;
};

/* Takes fd, which may be -1. */
void deferred_close_add(struct deferred_close *closing, int fd);
void deferred_close_release(struct deferred_close *closing);

/* Zeroed is empty. */
struct placeholders {
	struct placeholder {
		char *path;
		ino_t inode;
		int lock;
	} * items;
	size_t count;
	size_t capacity;
	pid_t sweeper;        /* or 0 */
	size_t sweeper_count; /* the items that it knows of */
};

/* Whether a command could create the entry's path, and must not. */
bool placeholder_is_needed(const struct plan *plan, const struct plan_entry *entry);
/*
 * Makes sure that the entry's path exists, and gives its S_IFMT bits; 0 if nothing inside could
 * create it either. Also takes over a placeholder that a killed run left.
 */
MUST_CHECK int placeholders_hold(struct placeholders *held, const struct plan_entry *entry,
				 uint32_t *type, struct error *err);
/* Removes those that no other run holds. */
void placeholders_release(struct placeholders *held, struct deferred_close *closing);
/*
 * Leaves a process that removes them if this one is killed; call it again when there are more. If
 * none can be started, the next run in that folder removes them.
 */
void placeholders_start_sweeper(struct placeholders *held, const struct plan *plan, pid_t init);

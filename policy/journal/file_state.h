/* A path at one moment, as a journal's writer and its readers both hold it. */
#pragma once

/* Of the format in docs/journal.md. */
enum { JOURNAL_VERSION = 1 };
/* A large copy leaves this much of the disk to the work itself. */
enum { JOURNAL_LARGE_COPY_BYTES = 1 << 20, JOURNAL_DISK_RESERVE_BYTES = 64 << 20 };

/* Zeroed, nothing is there. */
struct file_state {
	uint32_t mode, group, links;
	uint64_t device, inode, size;
	int64_t modified_ns, changed_ns;
};

/* A link in the last part is not followed. Fails, with errno, unless it is there or is not. */
MUST_CHECK int file_state_read(struct file_state *state, int folder, const char *name);
/* The same for an absolute path. Nothing is at one that has a link on the way. */
MUST_CHECK int file_state_read_path(struct file_state *state, const char *path);
/* Whether nothing has touched the file, or the name, between the two. */
bool file_state_is_same(const struct file_state *state, const struct file_state *other);

/* A path at one moment, as a journal's writer and its readers both hold it. */
#pragma once

/* Of the format in docs/journal.md. */
enum { JOURNAL_VERSION = 1 };

/* Zeroed, nothing is there. */
struct file_state {
	uint32_t mode, group, links;
	uint64_t device, inode, size;
	int64_t modified_ns, changed_ns;
};

/* A link in the last part is not followed. Fails, with errno, unless it is there or is not. */
MUST_CHECK int file_state_read(struct file_state *state, int folder, const char *name);
/* Whether nothing has touched the file, or the name, between the two. */
bool file_state_is_same(const struct file_state *state, const struct file_state *other);

/*
 * Has git make the patch between two trees. It works in a scratch repository of its own, and reads
 * no configuration or attributes, so it runs nothing of the user's or of the workspace's.
 */
#pragma once

/* Zeroed is empty. */
struct patch {
	char *folder; /* the scratch repository */
	pid_t importer;
	FILE *stream; /* to the importer */
	struct buf trees[2];
	size_t marks;
};

enum patch_side { PATCH_OLD, PATCH_NEW };

MUST_CHECK int patch_init(struct patch *patch, struct error *err);
void patch_release(struct patch *patch);
/* A link has its text, and a regular file the first size bytes of fd. name is relative. */
MUST_CHECK int patch_add(struct patch *patch, enum patch_side side, const char *name, uint32_t mode,
			 const char *link, int fd, uint64_t size, struct error *err);
/* format is one of git's options: --stat, --patch or --binary. */
MUST_CHECK int patch_write(struct patch *patch, const char *format, int out, struct error *err);

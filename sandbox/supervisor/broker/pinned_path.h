/*
 * A resolved path, pinned by descriptors. The broker acts on it only through them, so nothing
 * that is renamed or relinked afterwards can redirect it.
 */
#pragma once

#include "sandbox/supervisor/broker/call.h"

struct plan;

enum pinned_path_side {
	PINNED_FOREIGN, /* gone, or not the host's file of that name: /dev, /proc, a mask */
	PINNED_CLOSED,
	PINNED_INSIDE,  /* the sandbox may write it; the descriptors go through its own mounts */
	PINNED_OUTSIDE, /* a verdict can open it; the descriptors are the host's */
};

struct pinned_path {
	const char *path; /* borrowed */
	const char *name; /* its last part */
	enum pinned_path_side side;
	int folder; /* O_PATH */
	int file;   /* O_PATH, or -1 when nothing has the name */
	struct statx stat;
	bool is_copy; /* outside, and the sandbox is shown a copy with decoys: see dotfile_call.h */
};

/* Never fails: a path that cannot be pinned is foreign. */
void pinned_path_init(struct pinned_path *pinned, const char *path, int root,
		      const struct plan *plan);
void pinned_path_release(struct pinned_path *pinned);

bool pinned_path_exists(const struct pinned_path *pinned);
/* Whether it exists and has this S_IFMT type. */
bool pinned_path_is(const struct pinned_path *pinned, mode_t type);
/* Whether a name can be moved or linked from one's folder to the other's. */
bool pinned_path_shares_mount(const struct pinned_path *pinned, const struct pinned_path *other);

/*
 * A resolved path, pinned by descriptors. The broker acts on a place only through them, so nothing
 * that is renamed or relinked afterwards can redirect it.
 */
#pragma once

#include "sandbox/supervisor/broker/resolve.h"

#include <sys/stat.h>

struct plan;

enum place_side {
	PLACE_FOREIGN, /* gone, or not the host's file of that name: /dev, /proc, a mask */
	PLACE_CLOSED,
	PLACE_INSIDE,  /* the sandbox may write it; the descriptors go through its own mounts */
	PLACE_OUTSIDE, /* a verdict can open it; the descriptors are the host's */
};

enum { PLACE_IDENTITY_SIZE = 80 };

struct place {
	const char *path; /* borrowed */
	const char *name; /* its last part */
	enum place_side side;
	int folder; /* O_PATH */
	int file;   /* O_PATH, or -1 when nothing has the name */
	struct statx stat;
	bool placeholder; /* a folder that only keeps a protected name from being made */
};

/* Never fails: a place that cannot be pinned is foreign. */
void place_init(struct place *place, const char *path, const struct view *view,
		const struct plan *plan);
void place_release(struct place *place);

bool place_exists(const struct place *place);
/* Whether it exists and has this S_IFMT type. */
bool place_is(const struct place *place, mode_t type);
/* Whether a name can be moved or linked from one's folder to the other's. */
bool place_shares_mount(const struct place *place, const struct place *other);
/* A text that tells one file from every other, even one that later reuses its number. */
MUST_CHECK int place_identify(int folder, const char *name, char identity[PLACE_IDENTITY_SIZE]);

/*
 * Which paths git ignores or tracks. A path counts as ignored only strictly within a workspace
 * root: a repository of dotfiles that ignores everything says nothing of a project below it. All
 * paths are absolute, with no link on the way. One thread at a time.
 */
#pragma once

#include "sandbox/inspector/evidence/disk.h"

enum ignoring {
	IGNORING_NONE,  /* or git cannot say */
	IGNORING_FRESH, /* by rules that the run may have changed */
	IGNORING_SETTLED,
};

/* For what lies at or below some targets. git is asked at first need. Set the first two. */
struct ignored {
	const struct evidence_view *view;
	const struct strlist *targets;

	bool has_entries;
	struct map entries; /* each ignored file or folder, to its enum ignoring */
};

void ignored_release(struct ignored *ignored);
enum ignoring ignored_find(struct ignored *ignored, const char *path);
/* Whether it is known that git tracks nothing at or below the targets. */
bool ignored_tracks_nothing(const struct ignored *ignored);

/*
 * The highest folder above path that is ignored, or else path if that is, for the caller to free;
 * or NULL. path need not exist, and is then taken for a folder.
 */
MUST_CHECK char *ignored_find_highest(const struct evidence_view *view, const char *path);

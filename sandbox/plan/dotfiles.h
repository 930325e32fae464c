/*
 * Which dotfiles a plan covers: with a copy that has decoys, or by closing them. The launch uses
 * this, and afterwards only the thread that watches the mounts.
 */
#pragma once

#include "sandbox/plan/dotfile_index.h"
#include "sandbox/plan/plan.h"

struct dotfiles {
	struct dotfile_index index;
	struct strlist in_workspace; /* these hold a secret, and are left as they are */
};

/* What is to be done about one file or folder. */
struct dotfile_cover {
	enum dotfile_state state; /* DOTFILE_COPIED, or a reason to close it */
	const char *copy;         /* borrowed from the index; NULL to close it */
	uint32_t type;
	bool has_logins;
};

/* For the request of a confined plan. Call it early: it starts the check on another core. */
MUST_CHECK struct dotfiles *dotfiles_new(void);
void dotfiles_free(struct dotfiles *dotfiles);
/* Whether the plan needs no cover for a resolved path: it is closed, an agent's own, or passed. */
bool dotfiles_skips(const struct plan *plan, const char *path);
/* Fills an empty map from each resolved path that the index says to cover. Free its values. */
void dotfiles_list_covers(const struct plan *plan, struct map *covers);
/*
 * Adds the entries, from all of the disk or only from the files that needed one before. Returns 1
 * if the plan has changed, or 0. Fails if there are too many.
 */
MUST_CHECK int dotfiles_cover(struct plan *plan, bool all, struct error *err);
/* Why such a file is closed, for the user; NULL if that needs no saying. */
const char *dotfiles_explain(enum dotfile_state state);

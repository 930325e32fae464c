/* A record's "push": what the refs and the pack of a push hold, by the word of the real git. */
#pragma once

#include "sandbox/inspector/evidence/repository.h"

enum {
	PUSH_MAX_COMPARED = 32, /* refs whose old and new commit are compared */
	PUSH_MAX_COMMITS = 20,  /* that are listed, as with the next two */
	PUSH_MAX_FILES = 100,
	PUSH_MAX_SECRETS = 20,
	PUSH_SEARCH_MAX_BYTES = 16 << 20, /* of added lines */
};

/* Where the pushing process is. Either may be NULL. */
struct push_origin {
	const char *folder;
	const char *git_dir; /* its GIT_DIR=value */
};

/*
 * push is an action's. Returns new evidence: "push", or with no refs or objects in it "before_push"
 * if the URL is one that the repository pushes to. Adds to grants the actions by which git notes
 * the result, or uploads the objects. Sets "objects" in a push that lacks it to what it needs.
 */
MUST_CHECK json_t *push_evidence_gather(json_t *push, struct push_origin origin,
					const struct evidence_view *view, json_t *grants);

/*
 * push_expected.c: if a line starts with a plain `git push` of one branch, sets "expected_push" in
 * evidence and adds to grants that very push. It is a guess: any other push gets its own review.
 */
void push_expected_add(const struct script *script, const struct evidence_view *view,
		       json_t *evidence, json_t *grants);

/* push_contents.c: each adds its keys to the evidence's "push". */

/* range is revisions as git takes them. */
void push_contents_add(json_t *out, struct repository *repository, const struct strlist *range);
void push_contents_add_tags(json_t *out, struct repository *repository, const struct strlist *ids);
void push_contents_add_lfs(json_t *out, struct repository *repository, const json_t *objects);
/* Runs git on the true history, with words and then more. */
MUST_CHECK int push_contents_ask(struct repository *repository, const char *words,
				 char *const *more, struct buf *output, struct error *err);

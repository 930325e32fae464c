/*
 * Each function adds its keys of docs/evidence.md to the details of an inspection. What it states
 * of a part is what the part will find, or is marked "unknown" with the reason.
 */
#pragma once

#include "sandbox/inspector/evidence/changes.h"

struct git_evidence;

/* Call this one first: it tells changes which parts run hooks. */
void scripts_add(json_t *details, struct changes *changes);
void deletes_add(json_t *details, const struct action *action, struct changes *changes,
		 struct git_evidence *git);
void sends_add(json_t *details, const struct action *action, struct changes *changes);
void signals_add(json_t *details, const struct script *script, enum inspection_place place,
		 const struct evidence_view *view);
/* undo/undo_evidence.c: also fills the inspection's irreversible. Call it once regular is set. */
void undo_evidence_add(struct inspection *inspection, const struct action *action,
		       struct changes *changes);

/* evidence.c: adds "WHAT: WHY" to the list of what is unknown and has no item to be marked. */
void facts_add_unknown(json_t *details, const char *what, const char *why);
/* Takes item, and appends it to the list at key. */
void facts_add_item(json_t *details, const char *key, json_t *item);
/*
 * deletes.c: a new {"path", "files", "folders", "bytes"} and more, of what is at and below a path.
 * A last link is not followed, as rm does not; one before it, or before a final slash, is.
 */
MUST_CHECK json_t *facts_describe_tree(const char *path, const struct evidence_view *view,
				       size_t *budget);

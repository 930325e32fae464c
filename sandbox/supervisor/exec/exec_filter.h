/*
 * Picks out the execs that a forbidden or prompt rule might match, in a time that the number of
 * rules does not add to. It errs towards picking, and the inspector judges what it picks.
 * Safe from any thread.
 */
#pragma once

#include "sandbox/supervisor/exec/exec.h"

struct exec_filter;

/* Borrows cwd, which is resolved. A rule's relative path starts there. */
MUST_CHECK struct exec_filter *exec_filter_new(const char *cwd);
void exec_filter_free(struct exec_filter *filter);
/* Adds a rule by one of its programs and one of its second words, which is NULL if it has none. */
void exec_filter_add(struct exec_filter *filter, const char *program, const char *second);
bool exec_filter_is_empty(struct exec_filter *filter);

/*
 * A program goes by several names: in argv[0], in its path, at the end of its links, on the user's
 * PATH, or as the script of an interpreter. Returns a new array with the command under each name
 * that a rule might match, as an array of words; or NULL if there is none.
 */
MUST_CHECK json_t *exec_filter_pick(struct exec_filter *filter, const struct exec *exec, int root);

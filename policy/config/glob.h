/*
 * Patterns for paths: *, ? and [...] within one name, ** for any number of folders, and {a,b}.
 * A wildcard matches a leading dot too. Safe from any thread.
 */
#pragma once

#include "policy/base/error.h"
#include "policy/base/strlist.h"

enum { GLOB_MAX_BYTES = 4096, GLOB_MAX_CHOICES = 256 };

MUST_CHECK int glob_check(const char *pattern, struct error *err);
/* Adds each pattern without braces that a checked one stands for. */
void glob_expand(const char *pattern, struct strlist *choices);
/* The length of the leading names that hold no wildcard; all of it if there is none. */
size_t glob_literal_len(const char *pattern);
/* Whether a pattern without braces matches a relative path, or a folder above it. */
bool glob_covers(const char *pattern, const char *path);

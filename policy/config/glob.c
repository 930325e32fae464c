#include "policy/config/glob.h"

#include "policy/base/mem.h"

#include <fnmatch.h>

int glob_check(const char *pattern, struct error *err)
{
	size_t total = 1, in_group = 0;

	if (strlen(pattern) > GLOB_MAX_BYTES)
		return error_set(err, "a path is longer than %d bytes", GLOB_MAX_BYTES);
	for (const char *at = pattern; *at && total <= GLOB_MAX_CHOICES; at++) {
		if (*at == '{' && in_group)
			return error_set(err, "braces cannot be nested");
		if (*at == '{' || (*at == ',' && in_group))
			in_group++;
		if (*at == '}' && in_group) {
			total *= in_group;
			in_group = 0;
		}
	}
	if (total > GLOB_MAX_CHOICES)
		return error_set(err, "braces give more than %d paths", GLOB_MAX_CHOICES);
	return in_group ? error_set(err, "a { is not closed") : 0;
}

void glob_expand(const char *pattern, struct strlist *choices)
{
	const char *open = strchr(pattern, '{'), *close = open ? strchr(open, '}') : NULL;

	if (!close) {
		strlist_add(choices, pattern);
		return;
	}
	for (const char *at = open; at != close;) {
		size_t len = strcspn(++at, ",}");
		char *choice = mem_printf("%.*s%.*s%s", (int)(open - pattern), pattern, (int)len,
					  at, close + 1);

		glob_expand(choice, choices);
		free(choice);
		at += len;
	}
}

size_t glob_literal_len(const char *pattern)
{
	size_t len = strcspn(pattern, "*?[");

	if (pattern[len])
		while (len && pattern[len - 1] != '/')
			len--;
	return len;
}

static const char *next_name(const char *path)
{
	path += strcspn(path, "/");
	return path + strspn(path, "/");
}

static bool name_matches(const char *pattern, const char *path)
{
	char *wanted = mem_strndup(pattern, strcspn(pattern, "/"));
	char *name = mem_strndup(path, strcspn(path, "/"));
	bool matches = fnmatch(wanted, name, 0) == 0;

	free(wanted);
	free(name);
	return matches;
}

/* After a mismatch only the latest ** takes one more name, which keeps the work quadratic. */
bool glob_covers(const char *pattern, const char *path)
{
	const char *retry_pattern = NULL, *retry_path = NULL;

	path += strspn(path, "/");
	while (*pattern) {
		if (strncmp(pattern, "**", 2) == 0 && strcspn(pattern, "/") == 2) {
			retry_pattern = pattern = next_name(pattern);
			retry_path = path;
		} else if (*path && name_matches(pattern, path)) {
			pattern = next_name(pattern);
			path = next_name(path);
		} else if (retry_path && *retry_path) {
			pattern = retry_pattern;
			path = retry_path = next_name(retry_path);
		} else {
			return false;
		}
	}
	return true;
}

#include "policy/config/paths.h"

#include "policy/config/schema.h"

#include <fnmatch.h>

enum special {
	SPECIAL_ROOT,
	SPECIAL_MINIMAL,
	SPECIAL_WORKSPACE,
	SPECIAL_TMPDIR,
	SPECIAL_SLASH_TMP
};

static const char *const special_names[] = { ":root", ":minimal", ":workspace_roots", ":tmpdir",
					     ":slash_tmp" };

/* What programs need in order to start. */
static const char *const minimal[] = { "/bin",   "/sbin",      "/usr",
				       "/etc",   "/lib",       "/lib32",
				       "/lib64", "/nix/store", "/run/current-system/sw" };

/* A glob has *, ? and [...], which match a leading dot too; ** for any folders; and {a,b}. */
enum { GLOB_MAX_BYTES = 4096, GLOB_MAX_CHOICES = 256 };

static int glob_check(const char *pattern, struct error *err)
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

/* Adds each pattern without braces that a checked one stands for. */
static void glob_expand(const char *pattern, struct strlist *choices)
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

/* The length of the leading names that hold no wildcard; all of it if there is none. */
static size_t glob_literal_len(const char *pattern)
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

/*
 * Whether a pattern without braces matches a relative path, or a folder above it. After a mismatch
 * only the latest ** takes one more name, which keeps the work quadratic.
 */
static bool glob_covers(const char *pattern, const char *path)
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

/* A folder means the same with a final slash, or a slash and two stars. */
static size_t without_subtree(const char *pattern)
{
	return strcmp(pattern, "**") == 0 ? 0
					  : strlen(pattern) - (text_ends(pattern, "/**") ? 2 : 0);
}

static int check_part(const char *pattern, const char *access, struct error *err)
{
	if (glob_literal_len(pattern) < without_subtree(pattern) && !text_is(access, "deny"))
		return error_set(err, "a glob can only deny; name the folder for \"%s\"", access);
	return glob_check(pattern, err);
}

int config_paths_check(const char *anchor, const char *below, const char *access, struct error *err)
{
	if (anchor[0] != '/' && !text_is(anchor, "~") && !text_starts(anchor, "~/") &&
	    text_index(anchor, special_names, COUNT_OF(special_names)) < 0)
		return error_set(err,
				 "a path must start with / or ~/, or be :root, :minimal, :tmpdir, "
				 ":slash_tmp or :workspace_roots, under which relative ones go");
	if (below[0] == '/' || text_is(below, "..") || text_starts(below, "../") ||
	    strstr(below, "/../") || text_ends(below, "/.."))
		return error_set(err, "\"%s\" must be relative, and without \"..\"", below);
	return check_part(anchor, access, err) < 0 ? -1 : check_part(below, access, err);
}

static void add_rule(struct config_paths *paths, struct path_rule rule)
{
	paths->rules = mem_grow(paths->rules, paths->count, &paths->capacity, sizeof(rule));
	paths->rules[paths->count++] = rule;
}

/* Only the pattern is read as a glob: the folder's name may hold any character. */
static void add_pattern(struct config_paths *paths, const char *folder, const char *pattern,
			struct path_rule rule)
{
	struct strlist choices = STRLIST_INIT;

	glob_expand(pattern, &choices);
	for (size_t i = 0; i < choices.count; i++) {
		char *choice = choices.items[i];

		choice[without_subtree(choice)] = '\0';
		size_t literal = glob_literal_len(choice);
		rule.glob = choice[literal] ? mem_strdup(choice + literal) : NULL;
		choice[literal] = '\0';
		rule.path = path_resolve(folder, choice);
		add_rule(paths, rule);
	}
	strlist_release(&choices);
}

static void add_anchored(struct config_paths *paths, const char *anchor, const char *below,
			 struct path_rule rule)
{
	bool at_home = anchor[0] == '~';
	char *folder = path_expand("/", at_home ? "~" : "/");
	const char *rest = anchor + at_home + strspn(anchor + at_home, "/");
	char *pattern = text_is(below, ".") ? mem_strdup(rest)
					    : mem_printf("%s%s%s", rest, *rest ? "/" : "", below);

	add_pattern(paths, folder, pattern, rule);
	free(folder);
	free(pattern);
}

static void add_entry(struct config_paths *paths, const char *anchor, const char *below,
		      enum path_access access)
{
	int special = text_index(anchor, special_names, COUNT_OF(special_names));
	struct path_rule rule = { .access = access, .named = special < 0 || !text_is(below, ".") };
	const char *tmpdir = getenv("TMPDIR");

	if (special < 0) {
		add_anchored(paths, anchor, below, rule);
		return;
	}
	rule.temporary = !rule.named && (special == SPECIAL_TMPDIR || special == SPECIAL_SLASH_TMP);
	switch ((enum special)special) {
	case SPECIAL_ROOT:
		rule.named |= access == PATH_WRITE;
		add_pattern(paths, "/", below, rule);
		break;
	case SPECIAL_MINIMAL:
		for (size_t i = 0; i < COUNT_OF(minimal); i++)
			add_pattern(paths, minimal[i], below, rule);
		break;
	case SPECIAL_WORKSPACE:
		/* Every root but the working folder is one that the user named. */
		for (size_t i = 0; i < paths->workspace.count; i++, rule.named = true)
			add_pattern(paths, paths->workspace.items[i], below, rule);
		break;
	case SPECIAL_TMPDIR:
		if (tmpdir && tmpdir[0] == '/')
			add_pattern(paths, tmpdir, below, rule);
		break;
	case SPECIAL_SLASH_TMP:
		add_pattern(paths, "/tmp", below, rule);
		break;
	}
}

static void add_entries(struct config_paths *paths, json_t *entries)
{
	const char *anchor, *below;
	json_t *entry, *access;

	json_object_foreach (entries, anchor, entry)
		json_object_foreach (entry, below, access)
			add_entry(paths, anchor, below,
				  (enum path_access)text_index(json_string_value(access),
							       schema_access_names, 3));
	paths->glob_max_depth = (int)jsonx_get_int(entries, "glob_scan_max_depth");
}

/* At one path deny is strongest, then write. */
static int strength(const struct path_rule *rule)
{
	return rule->access == PATH_DENY ? PATH_WRITE + 1 : (int)rule->access;
}

static int compare_rules(const void *left, const void *right)
{
	const struct path_rule *a = left, *b = right;
	int order = !!a->glob != !!b->glob ? !!a->glob - !!b->glob : strcmp(a->path, b->path);

	if (!order && a->glob)
		order = strcmp(a->glob, b->glob);
	return order ? order : strength(b) - strength(a);
}

static void drop(struct path_rule *rule)
{
	free(rule->path);
	free(rule->glob);
}

static void sort_rules(struct config_paths *paths)
{
	size_t kept = 0;

	if (paths->count)
		qsort(paths->rules, paths->count, sizeof(*paths->rules), compare_rules);
	for (size_t i = 0; i < paths->count; i++) {
		struct path_rule *rule = &paths->rules[i],
				 *last = kept ? &paths->rules[kept - 1] : NULL;

		if (!last || rule->glob || strcmp(last->path, rule->path) != 0) {
			paths->rules[kept++] = *rule;
			continue;
		}
		last->named |= rule->named && rule->access == last->access;
		last->temporary &= rule->temporary;
		drop(rule);
	}
	paths->count = kept;
}

/* --read only ever adds, so a path that can be written stays so. */
static void add_named(struct config_paths *paths, const json_t *list, enum path_access access)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *path = json_string_value(json_array_get(list, i));
		const struct path_rule *now = config_paths_find(paths, path);

		if (access == PATH_WRITE || !now || now->access != PATH_WRITE)
			add_rule(paths, (struct path_rule){ mem_strdup(path), .access = access,
							    .named = true });
		sort_rules(paths);
	}
}

/* No setting of the user's opens a path below one that the administrator closed. */
static void add_forced(struct config_paths *paths, const json_t *list)
{
	size_t own = paths->count;

	for (size_t i = 0; i < json_array_size(list); i++)
		add_entry(paths, json_string_value(json_array_get(list, i)), ".", PATH_DENY);
	for (size_t i = 0; i < own; i++)
		for (size_t j = own; j < paths->count; j++)
			if (path_rule_covers(&paths->rules[j], paths->rules[i].path))
				paths->rules[i].access = PATH_DENY;
}

void config_paths_init(struct config_paths *paths, const struct config *config, const char *cwd)
{
	const json_t *filesystem = config->filesystem;
	struct strlist roots = STRLIST_INIT;
	const char *root;
	json_t *enabled;

	*paths = (struct config_paths){ 0 };
	strlist_take(&paths->workspace, path_resolve(NULL, cwd));
	json_object_foreach (json_object_get(filesystem, "roots"), root, enabled)
		if (json_is_true(enabled))
			strlist_take(&paths->workspace, path_expand(cwd, root));
	jsonx_add_texts(&paths->workspace, json_object_get(filesystem, "read_write"));
	add_entries(paths, json_object_get(filesystem, "entries"));
	sort_rules(paths);
	add_named(paths, json_object_get(filesystem, "read_write"), PATH_WRITE);
	add_named(paths, json_object_get(filesystem, "read"), PATH_READ);
	add_forced(paths, json_object_get(filesystem, "forced"));
	sort_rules(paths);

	for (size_t i = 0; i < paths->workspace.count; i++)
		strlist_add_once(&roots, paths->workspace.items[i]);
	strlist_release(&paths->workspace);
	paths->workspace = roots;
}

void config_paths_release(struct config_paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		drop(&paths->rules[i]);
	free(paths->rules);
	strlist_release(&paths->workspace);
	*paths = (struct config_paths){ 0 };
}

const struct path_rule *config_paths_find(const struct config_paths *paths, const char *path)
{
	for (size_t i = paths->count; i--;)
		if (path_rule_covers(&paths->rules[i], path))
			return &paths->rules[i];
	return NULL;
}

bool path_rule_covers(const struct path_rule *rule, const char *path)
{
	return path_within(path, rule->path) &&
	       (!rule->glob || glob_covers(rule->glob, path + strlen(rule->path)));
}

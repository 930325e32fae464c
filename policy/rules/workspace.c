#include "policy/rules/workspace.h"

#include "policy/known/secret_files.h"
#include "policy/known/variables.h"

static bool is_home_or_above(const char *path, const char *home)
{
	static const char *const parents[] = { "/home", "/Users", "/var/home", "/mnt/c/Users" };

	if (path_within(home, path) || text_is(path, "/root"))
		return true;
	for (size_t i = 0; i < COUNT_OF(parents); i++)
		if (path_within(parents[i], path) ||
		    (path_within(path, parents[i]) && !strchr(path + strlen(parents[i]) + 1, '/')))
			return true;
	return false;
}

static void add_root(struct workspace *workspace, const char *root, const char *home)
{
	char *path = path_resolve(NULL, root);

	if (is_home_or_above(path, home))
		free(path);
	else
		strlist_take(&workspace->roots, path);
}

void workspace_init(struct workspace *workspace, const json_t *roots, const char *cwd,
		    const char *home, const struct config *config)
{
	char *own_home = home ? NULL : path_home();

	home = home ? home : own_home;
	*workspace = (struct workspace){ .cwd = cwd, .config = config };
	for (size_t i = 0; i < json_array_size(roots); i++)
		add_root(workspace, json_string_value(json_array_get(roots, i)), home);
	/* A folder such as ~/.ssh is no workspace merely because a command starts in it. */
	if (!roots && cwd && !secret_files_match_path(cwd))
		add_root(workspace, cwd, home);
	free(own_home);
}

void workspace_release(struct workspace *workspace)
{
	strlist_release(&workspace->roots);
	config_paths_release(&workspace->paths);
}

const char *workspace_relative(const struct workspace *workspace, const char *path)
{
	for (size_t i = 0; i < workspace->roots.count; i++)
		if (path_within(path, workspace->roots.items[i]))
			return path + strlen(workspace->roots.items[i]);
	return NULL;
}

/* Only a permission profile or the administrator can deny a path. */
static bool may_deny(struct workspace *workspace)
{
	if (!workspace->config || (!workspace->config->profile &&
				   !json_object_get(workspace->config->filesystem, "forced")))
		return false;
	if (!workspace->paths.count) {
		char *cwd = path_resolve(NULL, workspace->roots.count ? workspace->roots.items[0]
					       : workspace->cwd       ? workspace->cwd
								      : "/");

		config_paths_release(&workspace->paths);
		config_paths_init(&workspace->paths, workspace->config, cwd);
		free(cwd);
	}
	return true;
}

bool workspace_denies(struct workspace *workspace, const char *path)
{
	const struct path_rule *rule =
		may_deny(workspace) ? config_paths_find(&workspace->paths, path) : NULL;

	workspace->hit_denied_path |= rule && rule->access == PATH_DENY;
	return rule && rule->access == PATH_DENY;
}

/* Whether a path that is denied could be among those below a folder or matched by a pattern. */
static bool denies_below(struct workspace *workspace, char *path, bool is_pattern)
{
	if (!may_deny(workspace))
		return false;
	if (is_pattern) {
		path[strcspn(path, "*?[")] = '\0';
		*strrchr(path, '/') = '\0';
	}
	for (size_t i = 0; i < workspace->paths.count; i++) {
		const struct path_rule *rule = &workspace->paths.rules[i];

		if (rule->access == PATH_DENY && (path_within(rule->path, path) ||
						  (rule->glob && path_within(path, rule->path))))
			return workspace->hit_denied_path = true;
	}
	return false;
}

/* A pattern such as .* matches "..". Where a cd may have failed, ".." could lead anywhere. */
static bool may_climb(const struct part *part, const struct word *word)
{
	for (const char *name = word->text; *name; name += strspn(name, "/")) {
		size_t len = strcspn(name, "/");
		bool is_parent = len == 2 && name[0] == '.' && name[1] == '.';

		if (is_parent && part->cwd_unsure && *word->text != '/')
			return true;
		if (word->flags & WORD_GLOB && *name == '.' &&
		    (is_parent || (strcspn(name, "*?[") < len && !isalnum((unsigned char)name[1]))))
			return true;
		name += len;
	}
	return false;
}

/* Whether a hidden name holds a wildcard, as in .g?t/config. */
static bool has_hidden_pattern(const char *path)
{
	for (const char *name = path; (name = strstr(name, "/.")); name++)
		if (strcspn(name + 1, "*?[") < strcspn(name + 1, "/"))
			return true;
	return false;
}

static bool is_ordinary(const char *relative, const struct word *word, enum use use)
{
	/* Hidden files are where tools and agents keep what they run. */
	if (use == USE_WRITE &&
	    (word->flags || strstr(relative, "/.") || strstr(relative, "/opencode.json")))
		return false;
	/* The top of a workspace is where .env and .git are. */
	if (use == USE_SEARCH && !*relative)
		return false;
	if (word->flags & WORD_GLOB && use != USE_NAME)
		return !secret_files_match_pattern(relative) && !has_hidden_pattern(relative);
	return !secret_files_match_path(relative);
}

bool workspace_allows(struct workspace *workspace, const struct part *part, const struct word *word,
		      enum use use)
{
	char *path = workspace->judged < WORKSPACE_MAX_BYTES ? part_path(part, word) : NULL;
	const char *relative = path ? workspace_relative(workspace, path) : NULL;
	bool allowed = relative && !may_climb(part, word) && is_ordinary(relative, word, use) &&
		       !workspace_denies(workspace, path);

	workspace->judged += path ? strlen(path) + workspace->roots.count : 0;
	/* Where a cd may have failed, the word may name a file at the top instead. */
	if (allowed && part->cwd_unsure && *word->text != '/') {
		workspace->hit_denied_path |= may_deny(workspace);
		allowed = !may_deny(workspace) &&
			  (use != USE_SEARCH || word->text[strspn(word->text, "./")]);
	}
	if (allowed && use != USE_NAME && use != USE_WRITE &&
	    (use != USE_FILE || word->flags & WORD_GLOB))
		allowed = !denies_below(workspace, path, word->flags & WORD_GLOB);
	if (allowed && workspace->notice)
		workspace->notice(part, word, use, workspace->arg);
	free(path);
	return allowed;
}

static bool is_plain(const char *value)
{
	return *value != '-' && *value != '.' && !strpbrk(value, "/ \t\n;|&<>$`(:");
}

static bool is_scratch(struct workspace *workspace, const struct part *part, const char *value)
{
	char *path = part_path(part, &(struct word){ value, 0 });
	bool scratch = path && (path_within(path, "/tmp") || workspace_relative(workspace, path));

	free(path);
	return scratch;
}

enum effect workspace_assignment_effect(struct workspace *workspace, const struct part *part,
					const struct word *assignment)
{
	size_t len = strcspn(assignment->text, "=");
	const char *value = assignment->text + len + (assignment->text[len] == '=');
	enum variable_kind kind = variable_kind(assignment->text, len);

	/* A bare assignment reaches a program only if the variable was exported already. */
	if (!part->words.count &&
	    (kind == VARIABLE_OTHER || kind == VARIABLE_DATA || kind == VARIABLE_PLACE ||
	     variable_is_private(assignment->text, len)))
		return EFFECT_NONE;
	if (assignment->flags)
		return EFFECT_CHANGES;
	switch (kind) {
	case VARIABLE_DISPLAY:
		return is_plain(value) ? EFFECT_NONE : EFFECT_CHANGES;
	case VARIABLE_VIEWER:
		return variable_is_idle_viewer(value) ? EFFECT_NONE : EFFECT_CHANGES;
	case VARIABLE_DATA:
		return EFFECT_SETTING;
	case VARIABLE_SCRATCH:
		return is_scratch(workspace, part, value) ? EFFECT_SETTING : EFFECT_CHANGES;
	case VARIABLE_OTHER:
		return is_plain(value) ? EFFECT_SETTING : EFFECT_CHANGES;
	case VARIABLE_PLACE:
	case VARIABLE_CODE:
		break;
	}
	return EFFECT_CHANGES;
}

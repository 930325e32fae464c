#include "policy/known/git.h"

enum entry_kind { ENTRY_OTHER, ENTRY_CONTROL, ENTRY_DATA, ENTRY_REPOSITORIES };

static const struct {
	const char *name;
	enum entry_kind kind;
} entries[] = {
	{ "hooks", ENTRY_CONTROL },
	{ "config", ENTRY_CONTROL },
	{ "config.worktree", ENTRY_CONTROL },
	{ "commondir", ENTRY_CONTROL },
	/* Names below these are the user's branches and the like, and mean nothing to git. */
	{ "refs", ENTRY_DATA },
	{ "logs", ENTRY_DATA },
	{ "objects", ENTRY_DATA },
	{ "modules", ENTRY_REPOSITORIES },
	{ "worktrees", ENTRY_REPOSITORIES },
};

static const struct git_option options[] = {
	{ "-C", true, GIT_CHANGES_FOLDER },
	{ "-c", true, GIT_SETS_CONFIG },
	{ "--git-dir", true, GIT_CHANGES_REPOSITORY },
	{ "--work-tree", true, GIT_CHANGES_REPOSITORY },
	{ "--namespace", true, GIT_CHANGES_REPOSITORY },
	{ "--config-env", true, GIT_CHANGES_REPOSITORY },
	{ "--attr-source", true, GIT_CHANGES_REPOSITORY },
	{ "-P", false, GIT_HARMLESS },
	{ "--no-pager", false, GIT_HARMLESS },
	{ "--no-optional-locks", false, GIT_HARMLESS },
	{ "--literal-pathspecs", false, GIT_HARMLESS },
	{ "--no-replace-objects", false, GIT_HARMLESS },
	{ "--no-advice", false, GIT_HARMLESS },
};

/* Of the path's first name. Some file systems, such as Windows drives under WSL, ignore case. */
static enum entry_kind kind_of(const char *path)
{
	size_t len = strcspn(path, "/");

	for (size_t i = 0; i < COUNT_OF(entries); i++)
		if (strncasecmp(path, entries[i].name, len) == 0 && !entries[i].name[len])
			return entries[i].kind;
	return ENTRY_OTHER;
}

size_t git_control_length(const char *inner)
{
	if (kind_of(inner) == ENTRY_DATA)
		return 0;
	for (const char *name = inner, *end; *name; name = end + strspn(end, "/")) {
		end = strchrnul(name, '/');
		if (kind_of(name) == ENTRY_CONTROL)
			return (size_t)(end - inner);
	}
	return 0;
}

bool git_holds_repositories(const char *inner)
{
	return kind_of(inner) == ENTRY_REPOSITORIES;
}

char *git_pointer_target(const char *name, const char *text)
{
	const char *prefix = text_is(name, ".git") ? "gitdir: " : "";

	if (!text_starts(text, prefix))
		return NULL;
	text += strlen(prefix);
	size_t len = strcspn(text, "\r\n");
	return len ? mem_strndup(text, len) : NULL;
}

const struct git_option *git_find_option(const char *word)
{
	size_t len = text_starts(word, "--") ? strcspn(word, "=") : strlen(word);

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (strncmp(word, options[i].name, len) == 0 && !options[i].name[len])
			return &options[i];
	return NULL;
}

bool git_option_takes_next(const char *word)
{
	const struct git_option *option = git_find_option(word);

	return option && option->takes_value && !strchr(word, '=');
}

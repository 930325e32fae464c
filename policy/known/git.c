#include "policy/known/git.h"

/* Of the path's first name. Some file systems, such as Windows drives under WSL, ignore case. */
static bool first_name_is_among(const char *path, const char *names)
{
	char name[32] = "";
	size_t len = strcspn(path, "/");

	if (len >= sizeof(name))
		return false;
	for (size_t i = 0; i < len; i++)
		name[i] = (char)tolower((unsigned char)path[i]);
	return text_list_has(names, name);
}

size_t git_control_length(const char *inner)
{
	/* Names below these are the user's branches and the like, and mean nothing to git. */
	if (first_name_is_among(inner, "refs logs objects"))
		return 0;
	for (const char *name = inner, *end; *name; name = end + strspn(end, "/")) {
		end = strchrnul(name, '/');
		if (first_name_is_among(name, "hooks config config.worktree commondir"))
			return (size_t)(end - inner);
	}
	return 0;
}

bool git_holds_repositories(const char *inner)
{
	return first_name_is_among(inner, "modules worktrees");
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

bool git_option_is_harmless(const char *word)
{
	char name[32];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	return text_is(word, "-P") ||
	       text_list_has("--no-pager --no-optional-locks --literal-pathspecs "
			     "--no-replace-objects --no-advice",
			     name);
}

bool git_option_takes_next(const char *word)
{
	return text_list_has("-C -c --git-dir --work-tree --namespace --config-env --attr-source",
			     word);
}

bool git_is_program(const char *name)
{
	return text_is(name, "git") || text_starts(name, "git-");
}

bool git_is_http_client(const char *name)
{
	return name && text_list_has("git-remote-http git-remote-https git-lfs", name);
}

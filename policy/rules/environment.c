#include "policy/rules/environment.h"

#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/shell/part.h"

#include <ctype.h>

enum { NAME_MAX_BYTES = 127 };

enum family {
	FAMILY_OTHER,
	FAMILY_DISPLAY,
	FAMILY_DATA,
	FAMILY_VIEWER,
	FAMILY_SCRATCH,
	FAMILY_PLACE, /* a usual name for a script's own variable, but a program may obey it */
	FAMILY_CODE
};

/* The first row that matches decides. A * stands for any start or end. */
static const struct {
	const char *patterns;
	enum family family;
} families[] = {
	{ "LANG LC_* TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE "
	  "GIT_OPTIONAL_LOCKS",
	  FAMILY_DISPLAY },
	{ "PAGER GIT_PAGER GH_PAGER AWS_PAGER GIT_EDITOR", FAMILY_VIEWER },
	{ "NODE_ENV PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE GIT_AUTHOR_* GIT_COMMITTER_* "
	  "GIT_TERMINAL_PROMPT",
	  FAMILY_DATA },
	{ "SRC *_SRC", FAMILY_PLACE },
	{ "LD_* DYLD_* GIT_* BASH* ZSH* ZDOTDIR ENV IFS PS0 PS1 PS2 PS4 PROMPT* *SHELL* GLOBIGNORE "
	  "POSIXLY_CORRECT "
	  "*NULLCMD *PATH *HOME *ROOT XDG_* *PAGER *EDITOR VISUAL BROWSER LESS* *OPT *OPTS "
	  "*OPTIONS *FLAGS *ARGS "
	  "*PROXY *CONFIG* *CONF *RC PYTHON* PYTEST_* PERL* RUBY* GEM_* BUNDLE_* NODE_* "
	  "NPM_CONFIG_* PIP_* LUA_* MAKE* "
	  "CC CXX CPP LD AR AS RUSTC RUSTDOC GOTOOLCHAIN GOENV *COMMAND *CMD *WRAPPER *RUNNER "
	  "*LINKER *COMPILER "
	  "*LAUNCHER *PROGRAM *BIN *EXEC* *_RSH *_SSH *ASKPASS *PRELOAD* *PLUGIN* *HOOK* *HOST "
	  "*HOSTNAME *URL "
	  "*URI *ENDPOINT *REGISTRY *SERVER *CONTEXT *PROFILE *_REPO *SSL* *TLS* *INSECURE* "
	  "*PROG *TOOLCHAIN *SOCK *ADDR *INDEX VIRTUAL_ENV HUSKY SKIP APPROVD_*",
	  FAMILY_CODE },
	{ "*CACHE *CACHE_DIR TMPDIR GOTMPDIR CARGO_TARGET_DIR", FAMILY_SCRATCH },
	{ "*FILE *FILES *DIR *PREFIX *LIB *LIBS", FAMILY_PLACE },
	{ "*_TOKEN *_KEY *_KEY_ID *_SECRET *_PASSWORD", FAMILY_DATA },
};

static bool pattern_matches(const char *pattern, size_t len, const char *name, size_t name_len)
{
	bool any_start = *pattern == '*', any_end = pattern[len - 1] == '*';

	pattern += any_start;
	len -= (size_t)any_start + any_end;
	if (any_start && any_end)
		return memmem(name, name_len, pattern, len);
	if (name_len < len || (!any_start && !any_end && name_len != len))
		return false;
	return memcmp(name + (any_start ? name_len - len : 0), pattern, len) == 0;
}

/* Case is ignored, for http_proxy, npm_config_* and zsh's path. */
static enum family classify(const char *text, size_t len)
{
	char name[NAME_MAX_BYTES];

	if (len > sizeof(name))
		return FAMILY_CODE;
	for (size_t i = 0; i < len; i++) {
		if (!isalnum((unsigned char)text[i]) && text[i] != '_')
			return FAMILY_CODE;
		name[i] = (char)toupper((unsigned char)text[i]);
	}
	for (size_t i = 0; i < COUNT_OF(families); i++)
		for (const char *at = families[i].patterns; *at; at += strspn(at, " ")) {
			size_t pattern_len = strcspn(at, " ");

			if (pattern_matches(at, pattern_len, name, len))
				return families[i].family;
			at += pattern_len;
		}
	return FAMILY_OTHER;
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

/* Few variables in lower case are exported, or mean anything to a shell (zsh has path and its
 * like). */
static bool is_private(const char *name, size_t len)
{
	static const char *const known[] = { "*path",     "*proxy", "npm_*",     "yarn_*",
					     "zsh*",      "prompt", "*commands", "*aliases",
					     "functions", "options" };

	if (strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != len)
		return false;
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (pattern_matches(known[i], strlen(known[i]), name, len))
			return false;
	return true;
}

static bool is_idle_viewer(const char *value)
{
	return !*value || text_list_has("cat true", value);
}

bool environment_steers(const char *variable)
{
	size_t len = strcspn(variable, "=");
	enum family family = classify(variable, len);

	return family == FAMILY_CODE || (family == FAMILY_VIEWER &&
					 !is_idle_viewer(variable + len + (variable[len] == '=')));
}

enum effect environment_effect(struct workspace *workspace, const struct part *part,
			       const struct word *assignment)
{
	size_t len = strcspn(assignment->text, "=");
	const char *value = assignment->text + len + (assignment->text[len] == '=');
	enum family family = classify(assignment->text, len);

	/* A bare assignment reaches a program only if the variable was exported already. */
	if (!part->words.count && (family == FAMILY_OTHER || family == FAMILY_DATA ||
				   family == FAMILY_PLACE || is_private(assignment->text, len)))
		return EFFECT_NONE;
	if (assignment->flags)
		return EFFECT_CHANGES;
	switch (family) {
	case FAMILY_DISPLAY:
		return is_plain(value) ? EFFECT_NONE : EFFECT_CHANGES;
	case FAMILY_VIEWER:
		return is_idle_viewer(value) ? EFFECT_NONE : EFFECT_CHANGES;
	case FAMILY_DATA:
		return EFFECT_SETTING;
	case FAMILY_SCRATCH:
		return is_scratch(workspace, part, value) ? EFFECT_SETTING : EFFECT_CHANGES;
	case FAMILY_OTHER:
		return is_plain(value) ? EFFECT_SETTING : EFFECT_CHANGES;
	case FAMILY_PLACE:
	case FAMILY_CODE:
		break;
	}
	return EFFECT_CHANGES;
}

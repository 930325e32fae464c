#include "policy/known/variables.h"

enum { NAME_MAX_BYTES = 127 };

/* The first row that matches decides. A * stands for any start or end. */
static const struct {
	const char *patterns;
	enum variable_kind kind;
} kinds[] = {
	{ "LANG LC_* TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE "
	  "GIT_OPTIONAL_LOCKS",
	  VARIABLE_DISPLAY },
	{ "PAGER GIT_PAGER GH_PAGER AWS_PAGER GIT_EDITOR", VARIABLE_VIEWER },
	{ "NODE_ENV PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE GIT_AUTHOR_* GIT_COMMITTER_* "
	  "GIT_TERMINAL_PROMPT",
	  VARIABLE_DATA },
	{ "SRC *_SRC", VARIABLE_PLACE },
	{ "LD_* DYLD_* GIT_* BASH* ZSH* ZDOTDIR ENV IFS PS0 PS1 PS2 PS4 PROMPT* *SHELL* "
	  "GLOBIGNORE POSIXLY_CORRECT *NULLCMD *PATH *HOME *ROOT XDG_* *PAGER *EDITOR VISUAL "
	  "BROWSER LESS* *OPT *OPTS *OPTIONS *FLAGS *ARGS *PROXY *CONFIG* *CONF *RC PYTHON* "
	  "PYTEST_* PERL* RUBY* GEM_* BUNDLE_* NODE_* NPM_CONFIG_* PIP_* LUA_* MAKE* CC CXX CPP "
	  "LD AR AS RUSTC RUSTDOC GOTOOLCHAIN GOENV *COMMAND *CMD *WRAPPER *RUNNER *LINKER "
	  "*COMPILER *LAUNCHER *PROGRAM *BIN *EXEC* *_RSH *_SSH *ASKPASS *PRELOAD* *PLUGIN* "
	  "*HOOK* *HOST *HOSTNAME *URL *URI *ENDPOINT *REGISTRY *SERVER *CONTEXT *PROFILE *_REPO "
	  "*SSL* *TLS* *INSECURE* *PROG *TOOLCHAIN *SOCK *ADDR *INDEX VIRTUAL_ENV HUSKY SKIP "
	  "APPROVD_*",
	  VARIABLE_CODE },
	{ "*CACHE *CACHE_DIR TMPDIR GOTMPDIR CARGO_TARGET_DIR", VARIABLE_SCRATCH },
	{ "*FILE *FILES *DIR *PREFIX *LIB *LIBS", VARIABLE_PLACE },
	{ "*_TOKEN *_KEY *_KEY_ID *_SECRET *_PASSWORD", VARIABLE_DATA },
};

/* Case is ignored, for http_proxy, npm_config_* and zsh's path. */
enum variable_kind variable_kind(const char *text, size_t len)
{
	char name[NAME_MAX_BYTES + 1] = "";

	if (len > NAME_MAX_BYTES)
		return VARIABLE_CODE;
	for (size_t i = 0; i < len; i++) {
		if (!isalnum((unsigned char)text[i]) && text[i] != '_')
			return VARIABLE_CODE;
		name[i] = (char)toupper((unsigned char)text[i]);
	}
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (text_list_matches(kinds[i].patterns, name))
			return kinds[i].kind;
	return VARIABLE_OTHER;
}

bool variable_is_private(const char *text, size_t len)
{
	char *name = mem_strndup(text, len);
	bool is_private = !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] &&
			  !text_list_matches("*path *proxy npm_* yarn_* zsh* prompt *commands "
					     "*aliases functions options",
					     name);

	free(name);
	return is_private;
}

bool variable_is_idle_viewer(const char *value)
{
	return !*value || text_list_has("cat true", value);
}

bool variable_changes_what_runs(const char *variable)
{
	size_t len = strcspn(variable, "=");
	enum variable_kind kind = variable_kind(variable, len);

	return kind == VARIABLE_CODE ||
	       (kind == VARIABLE_VIEWER &&
		!variable_is_idle_viewer(variable + len + (variable[len] == '=')));
}

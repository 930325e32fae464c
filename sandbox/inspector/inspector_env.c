#include "policy/known/git.h"
#include "policy/mask.h"
#include "sandbox/inspector/inspector.h"

/* Masked, since a setting in one of these can be a header or a URL with a token. */
static void add_git_variables(struct strlist *env, char *const *variables)
{
	for (; variables && *variables; variables++) {
		const char *equals = strchr(*variables, '=');
		struct buf text = BUF_INIT;

		if (!equals || !git_variable_matters(*variables) ||
		    text_list_matches("HOME=* XDG_CONFIG_HOME=*", *variables))
			continue;
		buf_add(&text, *variables, (size_t)(equals + 1 - *variables));
		mask_text(&text, equals + 1, strlen(equals + 1));
		strlist_take(env, buf_take(&text));
	}
}

void inspector_env_build(struct strlist *env, const struct plan *plan)
{
	static const char *const names[] = { "PATH", "TMPDIR", "XDG_CONFIG_HOME" };
	char *home = path_home();

	strlist_take(env, mem_printf("HOME=%s", home));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (getenv(names[i]))
			strlist_take(env, mem_printf("%s=%s", names[i], getenv(names[i])));
	add_git_variables(env, environ);
	add_git_variables(env, plan->set_variables.items);
	free(home);
}

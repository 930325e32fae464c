#include "sandbox/plan/plan.h"

#include "policy/mask.h"

/* These name sockets and helpers of the host's, which cannot be reached from inside. */
static const char *const host_services[] = {
	"SSH_AUTH_SOCK", "SSH_AGENT_PID",  "SSH_ASKPASS", "GIT_ASKPASS",
	"SUDO_ASKPASS",  "GPG_AGENT_INFO", "WSL_INTEROP", "DBUS_SESSION_BUS_ADDRESS",
};

static const char *const proxy_names[] = {
	"HTTP_PROXY",      "HTTPS_PROXY",      "ALL_PROXY",        "http_proxy",
	"https_proxy",     "all_proxy",        "npm_config_proxy", "npm_config_https_proxy",
	"YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "CARGO_HTTP_PROXY",
};

/* An empty helper drops all before it. These outrank GIT_CONFIG_COUNT, and `git -c` outranks them.
 */
#define GIT_HELPER                                                                 \
	"'credential.helper=' 'credential.helper=!f() { test $1 != get || { echo " \
	"username=approvd; echo password=" COMMAND_ENV_GIT_DECOY "; }; }; f'"

const char *command_env_decoy(const struct plan *plan, const char *name)
{
	size_t len = strlen(name);

	for (size_t i = 0; i < plan->decoy_variables.count; i++) {
		const char *variable = plan->decoy_variables.items[i];

		if (strncmp(variable, name, len) == 0 && variable[len] == '=')
			return variable + len + 1;
	}
	return NULL;
}

static bool withholds(const struct plan *plan, const char *name, const char *value)
{
	const char *suffix = strrchr(name, '_');

	if (text_is(name, "APPROVD_TOKEN") || text_is(name, CONTROL_SOCKET_VARIABLE))
		return true;
	if (plan->network != PLAN_NETWORK_HOST && suffix && strcasecmp(suffix, "_proxy") == 0)
		return true;
	if (!plan->withholds_secrets || strlist_has(&plan->kept_variables, name) ||
	    command_env_decoy(plan, name))
		return false;
	if (text_index(name, host_services, COUNT_OF(host_services)) >= 0)
		return !strlist_has(&plan->unix_sockets, value);
	return strlist_has(&plan->dropped_variables, name) || mask_is_secret_variable(name, value);
}

bool command_env_withholds(const struct plan *plan, const char *variable)
{
	size_t len = strcspn(variable, "=");
	char *name = mem_strndup(variable, len);
	bool withheld = withholds(plan, name, variable + len + (variable[len] == '='));

	free(name);
	return withheld;
}

bool command_env_withholds_secret(const struct plan *plan, const char *variable)
{
	char *name = mem_strndup(variable, strcspn(variable, "="));
	const char *suffix = strrchr(name, '_');
	const bool is_other = text_is(name, CONTROL_SOCKET_VARIABLE) ||
			      (suffix && strcasecmp(suffix, "_proxy") == 0) ||
			      text_index(name, host_services, COUNT_OF(host_services)) >= 0;

	free(name);
	return !is_other && command_env_withholds(plan, variable);
}

static char **find(const struct strlist *env, const char *variable)
{
	size_t len = strcspn(variable, "=") + 1;

	for (size_t i = 0; i < env->count; i++)
		if (strncmp(env->items[i], variable, len) == 0)
			return &env->items[i];
	return NULL;
}

/* Takes the variable. */
static void set(struct strlist *env, char *variable)
{
	char **old = find(env, variable);

	if (old) {
		free(*old);
		*old = variable;
	} else {
		strlist_take(env, variable);
	}
}

/* The user's own http.proxy would outrank the variables, and lead past the run's proxy. */
static void set_git_settings(struct strlist *env, int port)
{
	char **old = find(env, "GIT_CONFIG_PARAMETERS=");
	const char *before = old ? strchr(*old, '=') + 1 : "";

	set(env,
	    mem_printf("GIT_CONFIG_PARAMETERS=%s%s'http.proxy=http://127.0.0.1:%d' " GIT_HELPER,
		       before, *before ? " " : "", port));
}

static void set_proxy(struct strlist *env)
{
	for (size_t i = 0; i < COUNT_OF(proxy_names); i++)
		set(env,
		    mem_printf("%s=http://127.0.0.1:%d", proxy_names[i], COMMAND_ENV_PROXY_PORT));
	set(env, mem_strdup("NO_PROXY=localhost,127.0.0.1,::1"));
	set(env, mem_strdup("no_proxy=localhost,127.0.0.1,::1"));
	set(env, mem_strdup("NODE_USE_ENV_PROXY=1"));
}

void command_env_build(struct strlist *env, const struct plan *plan, char *const *inherited,
		       const char *control_name)
{
	for (; inherited && *inherited; inherited++)
		if (!command_env_withholds(plan, *inherited))
			strlist_add(env, *inherited);
	for (size_t i = 0; i < plan->set_variables.count; i++)
		set(env, mem_strdup(plan->set_variables.items[i]));
	for (size_t i = 0; i < plan->decoy_variables.count; i++)
		set(env, mem_strdup(plan->decoy_variables.items[i]));
	const bool has_proxy = plan->network == PLAN_NETWORK_PROXY && !plan->lifted;
	if (has_proxy)
		set_proxy(env);
	if (has_proxy || plan->git_proxy_port)
		set_git_settings(env, has_proxy ? COMMAND_ENV_PROXY_PORT : plan->git_proxy_port);
	if (control_name[0])
		set(env, mem_printf(CONTROL_SOCKET_VARIABLE "=%s", control_name));
	set(env, mem_printf("PWD=%s", plan->cwd));
}

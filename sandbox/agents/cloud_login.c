#include "sandbox/agents/cloud_login.h"

#include "policy/base/real_path.h"
#include "policy/config/model_choice.h"
#include "sandbox/agents/preset.h"

static bool any_is_on(const json_t *names, const json_t *settings_env)
{
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *value = model_choice_variable(
			settings_env, json_string_value(json_array_get(names, i)));

		if (value && !text_list_has("0 false", value))
			return true;
	}
	return false;
}

static void add_flags(struct buf *flags, const struct preset *cloud, const struct plan *plan)
{
	struct strlist paths = STRLIST_INIT;

	for (char **variable = environ; *variable; variable++)
		if (text_list_matches(jsonx_get_text(cloud->json, "variables"), *variable) &&
		    command_env_withholds(plan, *variable))
			buf_printf(flags, " --env %.*s", (int)strcspn(*variable, "="), *variable);
	preset_add_paths(cloud, "files", &paths);
	for (size_t i = 0; i < paths.count; i++) {
		char *real = real_path_of(NULL, paths.items[i]);

		if (access(real, F_OK) == 0 &&
		    plan_entry_for(plan, real)->origin == ORIGIN_CREDENTIAL) {
			buf_add_text(flags, " --read ");
			text_quote_shell(flags, paths.items[i]);
		}
		free(real);
	}
	strlist_release(&paths);
}

char *cloud_login_advise(const struct agent *agent, const struct config *config,
			 const struct plan *plan)
{
	const json_t *env = json_object_get(config->agent_api, "env");
	struct buf flags = BUF_INIT;
	struct preset preset;
	const char *name;
	char *advice = NULL;
	json_t *cloud;

	if (!agent->preset.name)
		return NULL;
	preset_init(&preset, agent->preset.name, plan->cwd);
	json_object_foreach (json_object_get(preset.json, "clouds"), name, cloud) {
		if (advice || !any_is_on(json_object_get(cloud, "when"), env) ||
		    any_is_on(json_object_get(cloud, "unless"), env))
			continue;
		add_flags(&flags, &(struct preset){ .json = cloud }, plan);
		if (flags.len)
			advice = mem_printf(
				"%s uses %s, whose login is withheld; to let it in, where "
				"its commands can read it too, pass%s",
				agent->preset.name, name, flags.data);
	}
	preset_release(&preset);
	buf_release(&flags);
	return advice;
}

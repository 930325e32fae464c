#include "sandbox/agents/codex_options.h"

#include "policy/base/mem.h"
#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/config/config.h"
#include "sandbox/agents/codex_trust.h"
#include "sandbox/inspector/evidence/repository.h"

#include <dirent.h>
#include <unistd.h>

#define FLAGS_SOURCE "/<session-flags>/config.toml"

/* Takes layer, which may be NULL. */
static void lay_over(struct startup *startup, json_t *given, json_t *layer)
{
	preset_apply_settings(&startup->preset, startup->agent, layer);
	json_object_update_recursive(given, layer);
	json_decref(layer);
}

static json_t *read_file(const struct startup *startup, const char *profile)
{
	char *path = mem_printf("%s/%s%sconfig.toml", startup->preset.folder, profile,
				*profile ? "." : "");
	struct error ignored;
	json_t *settings = settings_read(path, &ignored);

	free(path);
	return settings;
}

static bool sets_key(const char *override, const char *key)
{
	override += strspn(override, " ");
	return text_starts(override, key) && strchr(".= ", override[strlen(key)]);
}

static int read_option(struct startup *startup, json_t *given, size_t *i, struct error *err)
{
	char *const *args = startup->args;
	const char *value;

	if (!startup->wrapped && (value = startup_value(args, i, "--config", 'c'))) {
		if (sets_key(value, "hooks") || sets_key(value, "features.hooks") ||
		    sets_key(value, "features.codex_hooks"))
			return error_set(
				err,
				"codex -c %s would replace approvd's hook; put hooks of your "
				"own in hooks.json",
				value);
		lay_over(startup, given, settings_parse_override(value));
	} else if ((value = startup_value(args, i, "--profile", 'p'))) {
		lay_over(startup, given, read_file(startup, value));
	} else if ((value = startup_value(args, i, "--disable", 0)) && text_ends(value, "hooks")) {
		return error_set(err, "codex --disable %s would switch off approvd's hook", value);
	} else if ((value = startup_value(args, i, "--sandbox", 's')) &&
		   !text_is(value, "danger-full-access")) {
		return error_set(err,
				 "approvd is the sandbox here: give --sandbox %s to approvd run, "
				 "not to codex",
				 value);
	}
	return 0;
}

json_t *codex_options_read(struct startup *startup, struct error *err)
{
	json_t *given = read_file(startup, "");

	if (!given)
		given = json_object();
	for (size_t i = 0; !startup_ends(startup->args, i); i++) {
		if (read_option(startup, given, &i, err) < 0) {
			json_decref(given);
			return NULL;
		}
	}
	return given;
}

/* Takes value. */
static void add(struct startup *startup, const char *key, json_t *value)
{
	struct buf text = BUF_INIT;

	buf_printf(&text, "%s=", key);
	settings_dump_toml(&text, value);
	strlist_add(&startup->agent->argv, "-c");
	strlist_take(&startup->agent->argv, buf_take(&text));
	json_decref(value);
}

static int add_hook(struct startup *startup, const struct hook_install *entry, struct error *err)
{
	json_t *settings = json_object(), *records, *hooks, *hash;
	int rc = hook_install_set(settings, entry, err);
	const char *key;

	hooks = json_object_get(settings, "hooks");
	records = codex_trust_records(settings, FLAGS_SOURCE);
	json_object_foreach (records, key, hash)
		json_object_set_new(settings_table(hooks, "state"), key,
				    json_pack("{sbsO}", "enabled", true, "trusted_hash", hash));
	add(startup, "hooks", json_incref(hooks));
	json_decref(records);
	json_decref(settings);
	return rc;
}

static bool has_trust_level(const json_t *given, const char *folder)
{
	return doc_get_text(json_object_get(json_object_get(given, "projects"), folder),
			    "trust_level");
}

/* Whether a .codex folder from cwd up to top holds anything. */
static bool has_own_settings(const char *cwd, const char *top)
{
	char *folder = mem_strdup(cwd);
	bool found = false;

	for (; *folder && path_within(folder, top); *strrchr(folder, '/') = '\0') {
		char *path = path_resolve(folder, ".codex");
		struct dirent **names = NULL;
		int count = scandir(path, &names, NULL, NULL);

		found |= count > 2;
		while (count > 0)
			free(names[--count]);
		free(names);
		free(path);
	}
	free(folder);
	return found;
}

/*
 * Codex goes no further than its question about a new folder unless it can save the answer. A
 * folder with settings of its own is left untrusted; in any other, trust loads nothing.
 */
static void settle_trust(struct startup *startup, const json_t *given)
{
	const char *cwd = startup->preset.cwd;
	struct repository repository;
	char *root;

	repository_init(&repository, cwd, NULL);
	root = path_resolve(repository.common_dir ? repository.common_dir : cwd,
			    repository.common_dir ? ".." : ".");
	if (!has_trust_level(given, cwd) && !has_trust_level(given, root)) {
		bool wary = has_own_settings(cwd, repository.top ? repository.top : cwd);
		json_t *projects = json_object();

		doc_set_text(settings_table(projects, cwd), "trust_level",
			     wary ? "untrusted" : "trusted");
		add(startup, "projects", projects);
		if (wary)
			strlist_add(&startup->agent->notes,
				    "this project's .codex settings stay off until you trust the "
				    "folder in codex itself, without approvd run");
	}
	repository_release(&repository);
	free(root);
}

/* Its skills folder is read-only, and it would complain at each try to unpack its own skills. */
static void spare_skills(struct startup *startup)
{
	char *unpacked = path_resolve(startup->preset.folder, "skills/.system");

	if (access(unpacked, F_OK) < 0)
		add(startup, "skills.bundled.enabled", json_false());
	free(unpacked);
}

int codex_options_add(struct startup *startup, const json_t *given,
		      const struct hook_install *entry, struct error *err)
{
	bool searches = !text_is(doc_get_text(given, "web_search"), "disabled");

	/* Without a sandbox of its own Codex would search the live web, which no hook sees. */
	add(startup, "web_search",
	    doc_text(config_web_search_names[searches ? startup->config->web_search
						      : WEB_SEARCH_DISABLED]));
	add(startup, "sandbox_mode", doc_text("danger-full-access"));
	/* Under "never" it would refuse `rm -rf` itself, even after a review has allowed it. */
	add(startup, "approval_policy", doc_text("on-request"));
	/* The hook answers before either. With "user", `codex exec` warns that nobody is there. */
	add(startup, "approvals_reviewer",
	    doc_text(startup->agent->unattended ? "auto_review" : "user"));
	add(startup, "features.hooks", json_true());
	add(startup, "features.daemon_auto_start", json_false());
	settle_trust(startup, given);
	spare_skills(startup);
	return add_hook(startup, entry, err);
}

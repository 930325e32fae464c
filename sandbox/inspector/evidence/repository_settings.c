/* git's effective configuration, from `git config --list`. */
#include "policy/base/url.h"
#include "sandbox/inspector/evidence/repository.h"

enum { REMOTES_MAX_COUNT = 16, URL_MAX_BYTES = 512 };

/* Takes the setting's texts. */
static void add_setting(struct repository *repository, struct git_setting setting)
{
	repository->settings =
		mem_grow(repository->settings, repository->setting_count,
			 &repository->setting_capacity, sizeof(*repository->settings));
	repository->settings[repository->setting_count++] = setting;
}

/* git names a file from the top of the working tree, if it has moved there. */
static char *origin_file(const struct repository *repository, const char *origin)
{
	bool moved = repository->top && path_within(repository->folder, repository->top);

	if (!text_starts(origin, "file:"))
		return NULL;
	origin += strlen("file:");
	return disk_path(moved ? repository->top : repository->folder, &(struct word){ origin, 0 });
}

char *git_setting_include(const struct git_setting *setting)
{
	if (!text_list_matches("include.path includeif.*.path", setting->name))
		return NULL;
	char *folder = setting->file
			       ? mem_strndup(setting->file,
					     (size_t)(path_name(setting->file) - setting->file - 1))
			       : NULL;
	char *path = disk_path(
		folder, &(struct word){ setting->value, *setting->value == '~' ? WORD_HOME : 0 });

	free(folder);
	return path;
}

char *git_setting_file(const struct repository *repository, const struct git_setting *setting)
{
	const char *folder = repository->top ? repository->top : repository->folder;
	const char *ending = text_is(setting->name, "HOME")              ? "/.gitconfig"
			     : text_is(setting->name, "XDG_CONFIG_HOME") ? "/git/config"
									 : "";

	if (!*ending && !text_list_has("GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM", setting->name))
		return git_setting_include(setting);
	if (!*setting->value)
		return NULL;
	char *name = mem_printf("%s%s", setting->value, ending);
	char *path = disk_path(folder, &(struct word){ name, 0 });
	free(name);
	return path;
}

/* Takes path. The inspector's git finds nothing there, and the command's git may. */
static void refuse_closed(struct repository *repository, char *path)
{
	char *real = path ? disk_real_path(repository->view, path) : NULL;

	if (real && disk_access(repository->view, real) == PLAN_CLOSED)
		repository_fail(repository, "git's configuration includes a closed path");
	free(real);
	free(path);
}

/* Each is its origin and a NUL, and then its name, a line's end, its value and a NUL. */
static void read_listing(struct repository *repository, struct git_run *run, bool unmet)
{
	const char *last = NULL;

	if (git_run_wait(run) < 0) {
		repository_fail(repository, run->err.text);
		return;
	}
	for (const char *origin = buf_text(&run->output), *end = origin + run->output.len, *name;
	     origin < end && (name = origin + strlen(origin) + 1) < end && !repository->unknown;
	     last = origin, origin = name + strlen(name) + 1) {
		size_t len = strcspn(name, "\n");
		struct git_setting setting = { mem_strndup(name, len),
					       mem_strdup(name[len] ? name + len + 1 : "true"),
					       origin_file(repository, origin), unmet };

		add_setting(repository, setting);
		if (setting.file && !text_is(origin, last))
			refuse_closed(repository, mem_strdup(setting.file));
		if (text_is(setting.name, "include.path"))
			refuse_closed(repository, git_setting_include(&setting));
		if (repository->setting_count > REPOSITORY_MAX_SETTINGS)
			repository_fail(repository, "git's configuration has too many settings");
	}
}

void repository_start_listing(struct repository *repository)
{
	repository->listing = mem_alloc(sizeof(*repository->listing));
	repository_start(repository, repository->listing,
			 (const char *[]){ "config", "--list", "-z", "--show-origin", NULL }, true);
}

void repository_read_settings(struct repository *repository)
{
	if (repository->has_settings || repository->unknown)
		return;
	repository->has_settings = true;
	if (!repository->listing)
		repository_start_listing(repository);
	read_listing(repository, repository->listing, false);
	for (size_t i = 0; i < repository->env.count; i++) {
		const char *variable = repository->env.items[i], *equals = strchr(variable, '=');

		add_setting(repository, (struct git_setting){
						mem_strndup(variable, (size_t)(equals - variable)),
						.value = mem_strdup(equals + 1) });
	}
}

static bool has_read(const struct repository *repository, const char *file)
{
	for (size_t i = 0; i < repository->setting_count; i++)
		if (text_is(repository->settings[i].file, file))
			return true;
	return false;
}

/* A command can change the branch or the remotes as it runs, but hardly where the repository is. */
void repository_read_unmet(struct repository *repository)
{
	size_t count = 0;

	repository_read_settings(repository);
	for (size_t i = 0;
	     i < repository->setting_count && !repository->has_unmet && !repository->unknown; i++) {
		const char *name = repository->settings[i].name;
		char *file =
			text_starts(name, "includeif.") && !text_starts(name, "includeif.gitdir")
				? git_setting_include(&repository->settings[i])
				: NULL;
		struct git_run run;

		if (file && ++count > REPOSITORY_MAX_INCLUDES) {
			repository_fail(repository, "git's configuration includes too many files");
		} else if (file && !has_read(repository, file) &&
			   disk_has(repository->view, file)) {
			repository_start(repository, &run,
					 (const char *[]){ "config", "--list", "-z",
							   "--show-origin", "--includes", "--file",
							   file, NULL },
					 true);
			read_listing(repository, &run, true);
			git_run_release(&run);
		}
		free(file);
	}
	repository->has_unmet = true;
}

const char *repository_get(struct repository *repository, const char *name)
{
	repository_read_settings(repository);
	for (size_t i = repository->setting_count; !repository->unknown && i-- > 0;)
		if (!repository->settings[i].unmet && text_is(repository->settings[i].name, name))
			return repository->settings[i].value;
	return NULL;
}

bool repository_is_set(struct repository *repository, const char *name)
{
	static const char *const falsehoods[] = { "false", "no", "off", "0", "" };
	const char *value = repository_get(repository, name);

	for (size_t i = 0; value && i < COUNT_OF(falsehoods); i++)
		if (strcasecmp(value, falsehoods[i]) == 0)
			return false;
	return value;
}

static void add_remote(struct repository *repository, const char *name, size_t len, bool pushes,
		       const char *url)
{
	json_t *remotes = repository->remotes;
	char *bare = url_without_login(url), *key = mem_printf("%.*s", (int)len, name);

	bare[strnlen(bare, URL_MAX_BYTES)] = '\0';
	if (!pushes || !text_is(jsonx_get_text(remotes, key), bare)) {
		for (int n = 1; n == 1 || json_object_get(remotes, key); n++) {
			free(key);
			key = mem_printf(n == 1 ? "%.*s%s" : "%.*s%s %d", (int)len, name,
					 pushes ? " (push)" : "", n);
		}
		if (json_object_size(remotes) >= REMOTES_MAX_COUNT || len >= URL_MAX_BYTES ||
		    json_object_set_new(remotes, key, jsonx_text(bare)) < 0)
			jsonx_set_text(remotes, "(more)", "unknown://");
	}
	free(key);
	free(bare);
}

/* Only git knows what url.*.insteadOf makes of them. Each line is "NAME\tURL (push)". */
static void read_rewritten_remotes(struct repository *repository)
{
	struct buf lines = BUF_INIT;
	struct error err;

	if (repository_ask(repository, (const char *[]){ "remote", "-v", NULL }, &lines, &err) < 0)
		repository_fail(repository, err.text);
	for (char *rest = lines.data, *line; (line = strsep(&rest, "\n"));) {
		bool pushes = text_ends(line, " (push)");
		char *url = strchr(line, '\t'), *end = pushes ? strrchr(line, ' ') : NULL;

		if (url && (end || (end = strstr(url, " (fetch)")))) {
			*end = '\0';
			add_remote(repository, line, (size_t)(url - line), pushes, url + 1);
		}
	}
	buf_release(&lines);
}

json_t *repository_remotes(struct repository *repository)
{
	bool rewritten = false;

	if (repository->remotes)
		return repository->remotes;
	repository->remotes = json_object();
	repository_read_settings(repository);
	for (size_t i = 0; i < repository->setting_count; i++)
		rewritten |=
			repository->git_dir && text_starts(repository->settings[i].name, "url.");
	if (rewritten)
		read_rewritten_remotes(repository);
	for (size_t i = 0; i < repository->setting_count && !rewritten && !repository->unknown;
	     i++) {
		const struct git_setting *setting = &repository->settings[i];
		const char *name = setting->name + strcspn(setting->name, ".") + 1;

		if (!setting->unmet &&
		    text_list_matches("remote.*.url remote.*.pushurl", setting->name))
			add_remote(repository, name, (size_t)(strrchr(name, '.') - name),
				   text_ends(name, ".pushurl"), setting->value);
	}
	return repository->remotes;
}

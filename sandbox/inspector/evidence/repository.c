#include "sandbox/inspector/evidence/repository.h"

#include "policy/base/url.h"
#include "policy/known/git.h"

enum {
	CONFIG_FILE_MAX_BYTES = 1 << 20,
	POINTER_MAX_BYTES = 4096,
	REMOTES_MAX_COUNT = 16,
	URL_MAX_BYTES = 512
};

/* Where a pointer file leads, or else the fallback. */
static char *follow(const struct repository *repository, const char *folder, const char *name,
		    const char *fallback)
{
	char *target = NULL, *path;
	struct buf text = BUF_INIT;

	if (disk_read(repository->view, folder, name, POINTER_MAX_BYTES, &text) == 0)
		target = git_pointer_target(name, buf_text(&text));
	path = path_resolve(folder, target ? target : fallback);
	buf_release(&text);
	free(target);
	return path;
}

/* git takes a folder that itself has HEAD for a bare repository, and obeys its configuration. */
static bool try_folder(struct repository *repository, const char *folder)
{
	char *candidates[] = { follow(repository, folder, ".git", ".git"), mem_strdup(folder) };

	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		char *head = path_resolve(candidates[i], "HEAD");

		if (!repository->top && disk_has(repository->view, head)) {
			repository->top = mem_strdup(folder);
			repository->git_dir = mem_strdup(candidates[i]);
			repository->common_dir =
				follow(repository, candidates[i], "commondir", ".");
		}
		free(head);
		free(candidates[i]);
	}
	return repository->top;
}

static const char *read_section(const char *at, struct buf *section)
{
	buf_set_len(section, 0);
	for (at++; *at && !strchr("] \t\n", *at); at++)
		buf_add_char(section, (char)tolower((unsigned char)*at));
	at += strspn(at, " \t");
	if (*at == '"') {
		buf_add_char(section, '.');
		for (at++; *at && *at != '"' && *at != '\n'; at++)
			buf_add_char(section, *(at += *at == '\\' && at[1]));
		at += *at == '"';
	}
	return at + (*at == ']');
}

static const char *read_value(const char *at, struct buf *value)
{
	bool quoted = false;
	size_t kept = 0;

	for (at += strspn(at, " \t"); *at && *at != '\n' && (quoted || !strchr("#;", *at)); at++) {
		if (*at == '"') {
			quoted = !quoted;
		} else if (*at == '\\' && at[1] == '\n') {
			at++;
		} else {
			buf_add_char(value, *(at += *at == '\\' && at[1]));
			kept = quoted || !isspace((unsigned char)*at) ? value->len : kept;
		}
	}
	buf_set_len(value, kept);
	return at;
}

static void add_remote(struct repository *repository, const char *name, const char *url)
{
	char *bare = url_without_login(url);
	char *key = mem_printf("%.*s%s", (int)(strrchr(name, '.') - name), name,
			       text_ends(name, ".pushurl") ? " (push)" : "");

	bare[strnlen(bare, URL_MAX_BYTES)] = '\0';
	if (json_object_size(repository->remotes) < REMOTES_MAX_COUNT &&
	    strlen(key) < URL_MAX_BYTES)
		json_object_set_new(repository->remotes, key, jsonx_text(bare));
	free(key);
	free(bare);
}

static void read_config(struct repository *repository, const char *folder, const char *name,
			bool conditional);

/* folder has the file that names the included one. */
static void read_include(struct repository *repository, const char *folder, const char *name,
			 bool conditional)
{
	char *path = disk_path(folder, &(struct word){ name, *name == '~' ? WORD_HOME : 0 });

	if (path && ++repository->includes <= REPOSITORY_MAX_INCLUDES)
		read_config(repository, "/", path, conditional);
	free(path);
}

static const char *read_setting(struct repository *repository, const char *at, const char *section,
				const char *folder, bool conditional)
{
	struct buf name = BUF_INIT, value = BUF_INIT;

	buf_printf(&name, "%.*s.", URL_MAX_BYTES, section);
	for (; isalnum((unsigned char)*at) || *at == '-'; at++)
		buf_add_char(&name, (char)tolower((unsigned char)*at));
	at += strspn(at, " \t");
	if (*at == '=')
		at = read_value(at + 1, &value);
	else
		buf_add_text(&value, "true");
	if (conditional)
		json_array_append_new(
			repository->conditional,
			json_pack("[oo]", jsonx_text(name.data), jsonx_text(buf_text(&value))));
	else
		json_object_set_new(repository->settings, name.data, jsonx_text(buf_text(&value)));
	if (text_list_matches("include*.path", name.data))
		read_include(repository, folder, buf_text(&value),
			     conditional || !text_is(section, "include"));
	if (!conditional && text_list_matches("remote.*.url remote.*.pushurl", name.data))
		add_remote(repository, name.data + strlen("remote."), buf_text(&value));
	buf_release(&name);
	buf_release(&value);
	return at;
}

static void read_config(struct repository *repository, const char *folder, const char *name,
			bool conditional)
{
	char *path = path_resolve(folder, name), *parent = path_resolve(path, "..");
	struct buf text = BUF_INIT, section = BUF_INIT;

	if (disk_read(repository->view, folder, name, CONFIG_FILE_MAX_BYTES, &text) < 0)
		buf_set_len(&text, 0);
	for (const char *at = buf_text(&text); *at;) {
		if (*at == '[')
			at = read_section(at, &section);
		else if (isalpha((unsigned char)*at))
			at = read_setting(repository, at, buf_text(&section), parent, conditional);
		else
			at += *at == '#' || *at == ';' ? strcspn(at, "\n") : 1;
	}
	free(parent);
	free(path);
	buf_release(&section);
	buf_release(&text);
}

void repository_init(struct repository *repository, const char *folder,
		     const struct evidence_view *view)
{
	char *at = disk_real_path(view, folder), *home = path_home(),
	     *config = path_from_env("XDG_CONFIG_HOME", ".config");

	*repository = (struct repository){ .view = view,
					   .settings = json_object(),
					   .conditional = json_array(),
					   .remotes = json_object() };
	while (*at && !try_folder(repository, at))
		*strrchr(at, '/') = '\0';
	read_config(repository, config, "git/config", false);
	read_config(repository, home, ".gitconfig", false);
	if (repository->top) {
		read_config(repository, repository->common_dir, "config", false);
		read_config(repository, repository->git_dir, "config.worktree", false);
	}
	free(config);
	free(home);
	free(at);
}

void repository_release(struct repository *repository)
{
	free(repository->top);
	free(repository->git_dir);
	free(repository->common_dir);
	json_decref(repository->settings);
	json_decref(repository->conditional);
	json_decref(repository->remotes);
}

char *repository_hooks(const struct repository *repository)
{
	const char *setting = jsonx_get_text(repository->settings, "core.hookspath");

	if (!setting)
		return disk_path(repository->common_dir, &(struct word){ "hooks", 0 });
	return disk_path(repository->top,
			 &(struct word){ setting, *setting == '~' ? WORD_HOME : 0 });
}

void repository_describe(const struct repository *repository, json_t *out)
{
	static const char prefix[] = "ref: refs/heads/";
	const char *branch = NULL, *upstream;
	struct buf head = BUF_INIT;

	if (disk_read(repository->view, repository->git_dir, "HEAD", POINTER_MAX_BYTES, &head) ==
		    0 &&
	    text_starts(buf_text(&head), prefix)) {
		buf_set_len(&head, strcspn(head.data, "\r\n"));
		branch = head.data + strlen(prefix);
	}
	char *key = mem_printf("branch.%s.merge", branch ? branch : "");
	upstream = jsonx_get_text(repository->settings, key);
	jsonx_set_text(out, "repository", repository->top);
	jsonx_set_text(out, "branch", branch ? branch : "(detached)");
	jsonx_set_text(out, "upstream",
		       upstream && strlen(upstream) < URL_MAX_BYTES ? upstream : NULL);
	json_object_set(out, "remotes", repository->remotes);
	buf_release(&head);
	free(key);
}

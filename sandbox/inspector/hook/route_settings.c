#include "sandbox/inspector/hook/route_settings.h"

enum { KEPT_MAX_COUNT = 64, FILE_CLOCK_MS = 20 };

struct kept_settings {
	struct route_settings settings;
	struct strlist files;
	char fingerprint[HASH_HEX_SIZE];
};

struct route_memory {
	pthread_mutex_t lock;
	struct map kept; /* by the repository's key */
};

struct route_memory *route_memory_new(void)
{
	struct route_memory *memory = mem_alloc(sizeof(*memory));

	pthread_mutex_init(&memory->lock, NULL);
	return memory;
}

static void kept_settings_free(void *arg)
{
	struct kept_settings *kept = arg;

	if (!kept)
		return;
	json_decref(kept->settings.remotes);
	strlist_release(&kept->files);
	free(kept);
}

/* Returns the latest time at which one changed. A folder changes with each commit, to no effect. */
static int64_t take_fingerprint(const struct strlist *files, char hex[HASH_HEX_SIZE])
{
	struct buf text = BUF_INIT;
	int64_t latest = 0;

	for (size_t i = 0; i < files->count; i++) {
		struct stat status = { 0 };
		int64_t changed = 0;

		if (stat(files->items[i], &status) == 0 && !S_ISDIR(status.st_mode))
			changed = status.st_ctim.tv_sec * 1000 + status.st_ctim.tv_nsec / 1000000;
		buf_printf(&text, "%ju %jd\n", (uintmax_t)status.st_ino, (intmax_t)changed);
		latest = changed > latest ? changed : latest;
	}
	hash_bytes(buf_text(&text), text.len, hex);
	buf_release(&text);
	return latest;
}

/* Those that git read, and those that it would have read had they been there. */
static void list_files(const struct repository *repository, struct strlist *files)
{
	char *folder = mem_strdup(repository->folder);

	do
		strlist_take(files, path_resolve(folder, ".git"));
	while (path_go_up(folder));
	strlist_take(files, path_resolve(repository->git_dir, "HEAD"));
	strlist_take(files, path_resolve(repository->git_dir, "config.worktree"));
	strlist_take(files, path_in_home(".config/git/config"));
	strlist_add(files, "/etc/gitconfig");
	for (size_t i = 0; i < repository->setting_count; i++) {
		char *named = git_setting_file(repository, &repository->settings[i]);

		if (repository->settings[i].file)
			strlist_add_once(files, repository->settings[i].file);
		if (named)
			strlist_add_once(files, named);
		free(named);
	}
	free(folder);
}

/* A file that changed around the time that git read it may change again with the same time. */
static void keep(struct route_memory *memory, const struct repository *repository,
		 struct route_settings settings, int64_t asked_ms)
{
	struct kept_settings *kept = mem_alloc(sizeof(*kept));

	kept->settings = settings;
	kept->settings.remotes = json_deep_copy(settings.remotes);
	list_files(repository, &kept->files);
	if (take_fingerprint(&kept->files, kept->fingerprint) < asked_ms - FILE_CLOCK_MS) {
		pthread_mutex_lock(&memory->lock);
		if (memory->kept.count == KEPT_MAX_COUNT) {
			map_release(&memory->kept, kept_settings_free);
			memory->kept = (struct map){ 0 };
		}
		kept = map_put(&memory->kept, repository->key, kept);
		pthread_mutex_unlock(&memory->lock);
	}
	kept_settings_free(kept);
}

static struct route_settings recall(struct route_memory *memory, const char *key)
{
	struct route_settings settings = { 0 };
	char now[HASH_HEX_SIZE];

	pthread_mutex_lock(&memory->lock);
	const struct kept_settings *kept = map_get(&memory->kept, key);
	if (kept)
		take_fingerprint(&kept->files, now);
	if (kept && text_is(now, kept->fingerprint)) {
		settings = kept->settings;
		settings.remotes = json_deep_copy(settings.remotes);
	}
	pthread_mutex_unlock(&memory->lock);
	return settings;
}

struct route_settings route_settings_find(const struct evidence_view *view,
					  const struct script *script, const struct part *part)
{
	struct repository *repository =
		git_command_repository(view, script, part, part->cwd, REPOSITORY_KEY);
	struct route_memory *memory = repository->located ? NULL : view->route_memory;
	struct route_settings settings = { 0 };
	int64_t asked_ms = clock_wall_ms();

	if (memory && (settings = recall(memory, repository->key)).known)
		return settings;
	repository = git_command_repository(view, script, part, part->cwd, REPOSITORY_SETTINGS);
	settings.signs_commits = repository_is_set(repository, "commit.gpgsign");
	settings.signs_tags = repository_is_set(repository, "tag.gpgsign");
	settings.remotes = json_incref(repository_remotes(repository));
	settings.known = !repository->unknown;
	if (memory && settings.known && repository->git_dir)
		keep(memory, repository, settings, asked_ms);
	return settings;
}

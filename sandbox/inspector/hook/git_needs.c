#include "sandbox/inspector/hook/git_needs.h"

#include "policy/base/text.h"
#include "policy/shell/part.h"
#include "sandbox/inspector/evidence/repository.h"

#include <strings.h>

static void open_repository(struct repository *repository, const struct part *part)
{
	repository_init(repository, part->cwd ? part->cwd : "/", NULL);
}

char *git_needs_folder(const struct part *part)
{
	struct repository repository;
	char *folder;

	open_repository(&repository, part);
	folder = repository.common_dir ? mem_strdup(repository.common_dir) : NULL;
	repository_release(&repository);
	return folder;
}

static enum reach reach_of(const char *url)
{
	size_t start = strcspn(url, ":/ ");

	if (url[start] != ':' || text_starts(url, "file:"))
		return REACH_LOCAL;
	if (!text_starts(url + start, "://"))
		return REACH_SSH;
	return memmem(url, start, "ssh", 3) ? REACH_SSH : REACH_NETWORK;
}

/* Of the remote with that name, or of them all. */
static enum reach farthest(json_t *remotes, const char *name)
{
	enum reach reach = REACH_LOCAL;
	const char *key;
	json_t *url;

	json_object_foreach (remotes, key, url)
		if ((!name || (text_starts(key, name) && strchr(" ", key[strlen(name)]))) &&
		    reach_of(json_string_value(url)) > reach)
			reach = reach_of(json_string_value(url));
	return reach;
}

static enum reach find_reach(const struct part *part, json_t *remotes)
{
	for (size_t i = 2; i < part->words.count; i++) {
		const char *word = part_word(part, i);

		if (json_object_get(remotes, word))
			return farthest(remotes, word);
		if (word[0] != '-' && (word[0] == '/' || word[0] == '.' || strchr(word, ':')))
			return reach_of(word);
	}
	return text_is(part_word(part, 1), "clone") ? REACH_LOCAL : farthest(remotes, NULL);
}

enum reach git_needs_reach(const struct part *part)
{
	struct repository repository;
	enum reach reach;

	open_repository(&repository, part);
	reach = find_reach(part, repository.remotes);
	repository_release(&repository);
	return reach;
}

static bool is_set(const struct part *part, const char *name)
{
	static const char *const truths[] = { "true", "yes", "on", "1" };
	struct repository repository;
	const char *value;
	bool set = false;

	open_repository(&repository, part);
	value = repository_setting(&repository, name);
	for (size_t i = 0; value && i < COUNT_OF(truths); i++)
		set |= strcasecmp(value, truths[i]) == 0;
	repository_release(&repository);
	return set;
}

bool git_needs_signs(const struct part *part)
{
	if (!text_is(part_word(part, 1), "tag"))
		return !part_has_option(part, 0, "no-gpg-sign") &&
		       (part_has_option(part, 'S', "gpg-sign") || is_set(part, "commit.gpgsign"));
	return part_has_option(part, 's', "sign") || part_has_option(part, 'u', "local-user") ||
	       (part_has_option(part, 'm', "message") && is_set(part, "tag.gpgsign"));
}

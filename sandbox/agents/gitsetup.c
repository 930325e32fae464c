#include "sandbox/agents/gitsetup.h"

#include "policy/base/path.h"
#include "policy/base/text.h"
#include "policy/shell/part.h"

#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { GIT_FILE_MAX_BYTES = 1 << 20, MAX_INCLUDES = 8 };

/* The few settings that matter here, the later file over the earlier. */
struct gitsetup {
	const struct part *part;
	enum reach any_remote;
	enum reach named_remote;
	bool names_remote;
	bool signs_commits;
	bool signs_tags;
	int includes;
};

/* An agent can put anything at these paths, so nothing but a regular file is opened. */
static char *read_file(const char *folder, const char *name)
{
	char *path = path_resolve(folder, name);
	struct buf text = BUF_INIT;
	struct error ignored;
	struct stat file;
	int fd = stat(path, &file) == 0 && S_ISREG(file.st_mode)
			 ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
			 : -1;

	if (fd >= 0 && buf_read_fd(&text, fd, path, GIT_FILE_MAX_BYTES, &ignored) < 0)
		buf_release(&text);
	if (fd >= 0)
		close(fd);
	free(path);
	return buf_take(&text);
}

/* Takes folder. Moves to the path that a file in it gives after a prefix, if it gives one. */
static char *follow(char *folder, const char *name, const char *prefix, const char *base)
{
	char *text = read_file(folder, name), *next = folder;

	text[strcspn(text, "\r\n")] = '\0';
	if (text[0] && text_starts(text, prefix)) {
		next = path_resolve(base ? base : folder, text + strlen(prefix));
		free(folder);
	}
	free(text);
	return next;
}

char *gitsetup_folder(const struct part *part)
{
	char *folder = part->cwd ? mem_strdup(part->cwd) : NULL, *git = NULL;

	for (char *slash; folder && !git && (slash = strrchr(folder, '/')); *slash = '\0') {
		git = mem_printf("%s/.git", folder);
		if (access(git, F_OK) == 0) {
			git = follow(follow(git, ".", "gitdir: ", folder), "commondir", "", NULL);
		} else {
			free(git);
			git = NULL;
		}
	}
	free(folder);
	return git;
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

static bool is_named(const struct part *part, const char *section)
{
	const char *name = strchr(section, '"');
	size_t len = name ? strcspn(++name, "\"") : 0;

	for (size_t i = 2; name && i < part->words.count; i++)
		if (strlen(part_word(part, i)) == len &&
		    strncmp(part_word(part, i), name, len) == 0)
			return true;
	return false;
}

static void add_remote(struct gitsetup *setup, const char *section, const char *url)
{
	enum reach reach = reach_of(url);

	if (reach > setup->any_remote)
		setup->any_remote = reach;
	if (!is_named(setup->part, section))
		return;
	setup->names_remote = true;
	if (reach > setup->named_remote)
		setup->named_remote = reach;
}

static bool is_on(const char *value)
{
	return !*value || strchr("tTyY1", *value) || strcasecmp(value, "on") == 0;
}

static void read_config(struct gitsetup *setup, const char *folder, const char *name);

static void set(struct gitsetup *setup, const char *folder, const char *section, const char *key,
		const char *value)
{
	bool signing = strcasecmp(key, "gpgsign") == 0;

	if (signing && strcasecmp(section, "commit") == 0)
		setup->signs_commits = is_on(value);
	if (signing && strcasecmp(section, "tag") == 0)
		setup->signs_tags = is_on(value);
	if (text_starts(section, "remote ") && (text_is(key, "url") || text_is(key, "pushurl")))
		add_remote(setup, section, value);
	if (text_is(section, "include") && text_is(key, "path") &&
	    setup->includes++ < MAX_INCLUDES) {
		char *home = text_starts(value, "~/") ? path_home() : NULL;

		read_config(setup, home ? home : folder, home ? value + 2 : value);
		free(home);
	}
}

static void read_config(struct gitsetup *setup, const char *folder, const char *name)
{
	char *text = read_file(folder, name), *line;
	const char *section = "";

	for (char *rest = text; (line = strsep(&rest, "\n"));) {
		char *value;

		line += strspn(line, " \t");
		if (*line == '[') {
			section = strsep(&line, "]") + 1;
			continue;
		}
		value = line + strcspn(line, " \t\r=");
		if (*value)
			*value++ = '\0';
		value += strspn(value, " \t=\"");
		value[strcspn(value, " \t\r\"")] = '\0';
		set(setup, folder, section, line, value);
	}
	free(text);
}

static struct gitsetup load(const struct part *part)
{
	char *home = path_home(), *config = path_from_env("XDG_CONFIG_HOME", ".config");
	char *git = gitsetup_folder(part);
	struct gitsetup setup = { .part = part };

	read_config(&setup, config, "git/config");
	read_config(&setup, home, ".gitconfig");
	if (git)
		read_config(&setup, git, "config");
	free(home);
	free(config);
	free(git);
	return setup;
}

enum reach gitsetup_reach(const struct part *part)
{
	struct gitsetup setup = load(part);
	size_t i = 2;

	if (setup.names_remote)
		return setup.named_remote;
	for (; i < part->words.count; i++)
		if (part_word(part, i)[0] != '-' && reach_of(part_word(part, i)) != REACH_LOCAL)
			return reach_of(part_word(part, i));
	return text_is(part_word(part, 1), "clone") ? REACH_LOCAL : setup.any_remote;
}

bool gitsetup_signs(const struct part *part)
{
	if (!text_is(part_word(part, 1), "tag"))
		return !part_has_option(part, 0, "no-gpg-sign") &&
		       (part_has_option(part, 'S', "gpg-sign") || load(part).signs_commits);
	return part_has_option(part, 's', "sign") || part_has_option(part, 'u', "local-user") ||
	       (part_has_option(part, 'm', "message") && load(part).signs_tags);
}

/* Logins that stand in git's own settings, and so come from no credential helper. */
#include "sandbox/cli/credentials/logins.h"

enum { FILES_MAX = 32 };

/* The last word of `extraHeader = Authorization: Bearer TOKEN`. */
static void read_header(struct logins *logins, const char *url, const char *header)
{
	const char *blank = strrchr(header, ' '), *colon = strchr(header, ':');

	if (colon && strstr(url, "://"))
		logins_add(logins, url, blank > colon ? blank + 1 : colon + 1);
}

static void add_include(struct strlist *files, const char *from, const char *path)
{
	char *full = strchr("/~", *path)
			     ? mem_strdup(path)
			     : mem_printf("%.*s%s", (int)(path_name(from) - from), from, path);

	strlist_add_once(files, full);
	free(full);
}

/* Other URLs name a proxy, or are to be rewritten, as http://github.com/ may be. */
static void read_config(struct logins *logins, struct strlist *files, const char *path)
{
	char *text = logins_read_text(logins, path);
	const char *section = "", *url = "";

	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");

		line += strspn(line, " \t");
		if (*line == '[') {
			char *name = strchr(line, '"');

			url = name ? name + 1 : "";
			if (name)
				*strchrnul(name + 1, '"') = '\0';
			line[strcspn(line, " \t]")] = '\0';
			section = line + 1;
			if (strcasecmp(section, "url") == 0)
				logins_add_urls(logins, url);
			continue;
		}
		const char *key = strsep(&line, " \t=");
		if (!line)
			continue;
		line += strspn(line, " \t=\"");
		line[strcspn(line, "\"#;\r")] = '\0';
		for (size_t len = strlen(line); len && isblank((unsigned char)line[len - 1]);)
			line[--len] = '\0';
		if (strcasecmp(section, "http") == 0 && strcasecmp(key, "extraHeader") == 0)
			read_header(logins, url, line);
		if (strncasecmp(section, "include", strlen("include")) == 0 &&
		    strcasecmp(key, "path") == 0 && *line)
			add_include(files, path, line);
	}
	free(text);
}

void logins_read_git(struct logins *logins)
{
	struct strlist files = STRLIST_INIT;

	strlist_add_all(&files,
			(char *[]){ "$GIT_CONFIG_GLOBAL|~/.gitconfig",
				    "$XDG_CONFIG_HOME/git/config|~/.config/git/config", NULL });
	for (size_t i = 0; i < files.count && i < FILES_MAX; i++)
		read_config(logins, &files, files.items[i]);
	strlist_release(&files);
}

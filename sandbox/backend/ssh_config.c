#include "sandbox/backend/backend.h"
#include "sandbox/plan/dotfile.h"
#include "sandbox/plan/entries.h"

#include <glob.h>

#define SSH_FOLDER "/etc/ssh"

enum { SSH_MAX_BYTES = 1 << 20, SSH_MAX_DEPTH = 16 };

/* Only a file that ssh would accept outside. */
static void show_copy(struct plan *plan, const char *path, const struct buf *text)
{
	char *real = real_path_of(NULL, path), *copy = NULL;
	struct stat status;

	if (stat(real, &status) == 0 && status.st_uid == 0 && !(status.st_mode & 022) &&
	    plan_access(plan, real) != PLAN_CLOSED && !entries_find(plan, real))
		copy = dotfile_keep_copy(text, S_IRUSR | S_IWUSR, ERROR_IGNORED);
	if (copy)
		entries_put(plan, real, S_IFREG, PLAN_READ, ORIGIN_SYSTEM)->source = copy;
	free(real);
}

/* Adds the files that the line includes, if it is an Include. */
static void add_included(glob_t *found, char *line)
{
	static const char blanks[] = " \t=\"";
	const char *word = strtok_r(line, blanks, &line);

	if (!word || strcasecmp(word, "include") != 0)
		return;
	while ((word = strtok_r(NULL, blanks, &line)) && word[0] != '#') {
		char *pattern = path_resolve(SSH_FOLDER, word);

		glob(pattern, found->gl_pathv ? GLOB_APPEND : 0, NULL, found);
		free(pattern);
	}
}

static void follow(struct plan *plan, const char *path, int depth)
{
	struct buf text = BUF_INIT;
	glob_t included = { 0 };

	if (depth <= SSH_MAX_DEPTH &&
	    buf_read_file(&text, path, SSH_MAX_BYTES, ERROR_IGNORED) == 0) {
		if (depth > 0)
			show_copy(plan, path, &text);
		for (char *rest = text.data; rest;)
			add_included(&included, strsep(&rest, "\r\n"));
	}
	for (size_t i = 0; i < included.gl_pathc; i++)
		follow(plan, included.gl_pathv[i], depth + 1);
	globfree(&included);
	buf_release(&text);
}

void ssh_config_show_copies(struct plan *plan)
{
	if (geteuid() != 0)
		follow(plan, SSH_FOLDER "/ssh_config", 0);
}

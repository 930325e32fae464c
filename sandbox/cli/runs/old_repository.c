#include "sandbox/cli/runs/old_repository.h"

#include "policy/known/git.h"

enum { OLD_FILE_MAX_BYTES = 64 << 20 };

char *old_content_find(const struct run_summary *summary, const char *path)
{
	const struct path_change *change = run_changes_find(&summary->changes, path);

	if (!change)
		return mem_strdup(path);
	const struct path_note *old = change->old;
	if (!S_ISREG(old->state.mode) || change->lost)
		return NULL;
	if (!old->state.size)
		return mem_strdup("/dev/null");
	if (old->content)
		return mem_printf("%s/%" PRId64, summary->run->path, old->content->number);
	for (size_t i = 0; i < summary->changes.count; i++) {
		const struct path_change *other = &summary->changes.items[i];

		if (other->left.inode == old->state.inode &&
		    other->left.device == old->state.device)
			return mem_strdup(other->path);
	}
	return NULL;
}

/* Returns what folder/name held, to be freed; or NULL. */
static char *read_old(const struct run_summary *summary, const char *folder, const char *name)
{
	char *path = path_resolve(folder, name), *place = old_content_find(summary, path);
	const struct path_change *change = run_changes_find(&summary->changes, path);
	int fd =
		place ? open(place, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
	struct buf text = BUF_INIT;
	char *result = NULL;

	if (fd >= 0 && buf_read_fd(&text, fd, path, OLD_FILE_MAX_BYTES, ERROR_IGNORED) == 0) {
		if (change && change->old->state.size < text.len)
			buf_set_len(&text, change->old->state.size);
		result = buf_take(&text);
	}
	fd_close(fd);
	buf_release(&text);
	free(place);
	free(path);
	return result;
}

/* Where a pointer file led, or else the fallback. */
static char *follow(const struct run_summary *summary, const char *folder, const char *name,
		    const char *fallback)
{
	char *text = read_old(summary, folder, name);
	char *target = text ? git_pointer_target(name, text) : NULL;
	char *path = path_resolve(folder, target ? target : fallback);

	free(target);
	free(text);
	return path;
}

static char *take_object_name(const char *text)
{
	const size_t len = text ? strspn(text, "0123456789abcdef") : 0;

	return len >= 40 ? mem_strndup(text, len) : NULL;
}

static char *read_old_ref(const struct run_summary *summary, const char *common, const char *ref)
{
	char *text = read_old(summary, common, ref), *name = take_object_name(text);

	free(text);
	text = name ? NULL : read_old(summary, common, "packed-refs");
	for (char *rest = text, *line; !name && (line = strsep(&rest, "\n"));)
		if (text_is(line + strcspn(line, " ") + (strchr(line, ' ') != NULL), ref))
			name = take_object_name(line);
	free(text);
	return name;
}

/* A reftable is left to git, which then answers for the present. */
static char *find_old_head(const struct run_summary *summary, const char *git_dir)
{
	char *head = read_old(summary, git_dir, "HEAD"), *name = take_object_name(head);

	if (head && text_starts(head, "ref: refs/")) {
		char *common = follow(summary, git_dir, "commondir", ".");

		head[strcspn(head, "\r\n")] = '\0';
		name = text_ends(head, "/.invalid")
			       ? mem_strdup("HEAD")
			       : read_old_ref(summary, common, head + strlen("ref: "));
		free(common);
	}
	free(head);
	return name;
}

int old_repository_init(struct old_repository *repository)
{
	const struct run_summary *summary = repository->summary;

	repository->git_dir = follow(summary, repository->top, ".git", ".git");
	repository->head = find_old_head(summary, repository->git_dir);
	char *index = path_resolve(repository->git_dir, "index");
	const struct path_change *change = run_changes_find(&summary->changes, index);
	/* To git, an index that does not exist is an empty one. */
	repository->index = change && change->kind == CHANGE_MADE
				    ? mem_printf("%s/none", summary->run->path)
				    : old_content_find(summary, index);
	free(index);
	return repository->index ? 0 : -1;
}

void old_repository_release(struct old_repository *repository)
{
	if (repository->scratch)
		path_remove_tree(repository->scratch);
	free(repository->scratch);
	free(repository->git_dir);
	free(repository->head);
	free(repository->index);
	map_release(&repository->dirs, NULL);
}

void old_repository_start(const struct old_repository *repository, struct git_run *run,
			  const char *const *words, const struct strlist *paths)
{
	static const char *const passed[] = { "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL",
					      "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM" };
	char *tree = repository->scratch ? repository->scratch : (char *)repository->top;
	struct strlist arguments = STRLIST_INIT, env = STRLIST_INIT;

	strlist_add_all(&arguments,
			(char *[]){ "-C", tree, "--git-dir", repository->git_dir, "--work-tree",
				    tree, "-c", "core.fsmonitor=", NULL });
	strlist_add_all(&arguments, (char *const *)words);
	strlist_add(&arguments, "--");
	strlist_add_all(&arguments, paths->items);
	strlist_add_all(&env, (char *[]){ "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1",
					  "GIT_TRACE2=0", "GIT_TRACE2_EVENT=0", "GIT_TRACE2_PERF=0",
					  NULL });
	strlist_take(&env, mem_printf("HOME=%s", repository->summary->home));
	strlist_take(&env, mem_printf("GIT_INDEX_FILE=%s", repository->index));
	for (size_t i = 0; i < COUNT_OF(passed); i++)
		if (getenv(passed[i]))
			strlist_take(&env, mem_printf("%s=%s", passed[i], getenv(passed[i])));
	git_run_init(run, repository->runner, arguments.items, env.items, repository->deadline_ms);
	strlist_release(&arguments);
	strlist_release(&env);
}

static int make_scratch(struct old_repository *repository)
{
	char *parent = path_state("run"), *path = mem_printf("%s/ignored-XXXXXX", parent);

	if (path_make_folders(parent, ERROR_IGNORED) == 0 && mkdtemp(path))
		repository->scratch = mem_strdup(path);
	free(path);
	free(parent);
	return repository->scratch ? 0 : -1;
}

/* folder is "" for the top, and else ends in a slash. */
static int copy_ignore_file(struct old_repository *repository, const char *folder)
{
	char *name = mem_printf("%s.gitignore", folder);
	char *text = read_old(repository->summary, repository->top, name);
	char *copy = path_resolve(repository->scratch, name);
	char *parent = path_resolve(repository->scratch, *folder ? folder : ".");
	int fd = text && path_make_folders(parent, ERROR_IGNORED) == 0
			 ? open(copy, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
			 : -1;
	int rc = !text ? 0
		       : buf_write_fd(&(struct buf){ text, strlen(text), 0 }, fd, copy,
				      ERROR_IGNORED);

	fd_close(fd);
	free(parent);
	free(copy);
	free(text);
	free(name);
	return rc;
}

static int lay_out(struct old_repository *repository, const char *path, bool is_folder)
{
	int rc = 0;

	for (const char *end = path; end && rc == 0; end = strchr(end, '/'), end += end != NULL) {
		char *folder = mem_strndup(path, (size_t)(end - path));

		if (!map_put(&repository->dirs, folder, repository))
			rc = copy_ignore_file(repository, folder);
		free(folder);
	}
	if (rc == 0 && is_folder) {
		char *folder = path_resolve(repository->scratch, path);

		rc = path_make_folders(folder, ERROR_IGNORED);
		free(folder);
	}
	return rc;
}

/* A line is a path as it was given, and in C's quotes if it has an unusual byte. */
static void add_ignored(struct map *ignored, const char *line)
{
	const bool is_quoted = *line == '"';
	struct buf path = BUF_INIT;

	for (line += is_quoted; *line && !(is_quoted && *line == '"'); line++)
		if (is_quoted && *line == '\\')
			line += text_unescape(&path, line + 1, strlen(line + 1));
		else
			buf_add_char(&path, *line);
	if (text_starts(buf_text(&path), "./"))
		map_put(ignored, path.data + strlen("./"), ignored);
	buf_release(&path);
}

int old_repository_find_ignored(struct old_repository *repository, const struct strlist *paths,
				bool are_folders, struct map *ignored)
{
	struct strlist arguments = STRLIST_INIT;
	struct git_run run;

	if (!paths->count)
		return 0;
	int rc = repository->scratch ? 0 : make_scratch(repository);
	for (size_t i = 0; i < paths->count && rc == 0; i++) {
		rc = lay_out(repository, paths->items[i], are_folders);
		/* A leading colon would be read as magic. */
		strlist_take(&arguments, mem_printf("./%s", paths->items[i]));
	}
	if (rc == 0) {
		old_repository_start(repository, &run,
				     (const char *[]){ "check-ignore", "--no-index", NULL },
				     &arguments);
		rc = git_run_wait(&run) == 0 || run.status == 1 ? 0 : -1; /* 1: none is */
		for (char *rest = run.output.data, *line; (line = strsep(&rest, "\n"));)
			add_ignored(ignored, line);
		git_run_release(&run);
	}
	strlist_release(&arguments);
	return rc;
}

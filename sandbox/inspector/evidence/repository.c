#include "sandbox/inspector/evidence/repository.h"

#include "policy/known/git.h"

struct repositories {
	struct git_runner *runner, *own_runner;
	int64_t timeout_ms, deadline_ms; /* the time starts with the first run */
	struct map found;                /* by all that git is told */
};

struct repositories *repositories_new(struct git_runner *runner, int64_t timeout_ms)
{
	struct repositories *repositories = mem_alloc(sizeof(*repositories));

	*repositories = (struct repositories){ .runner = runner, .timeout_ms = timeout_ms };
	return repositories;
}

static void repository_free(void *arg)
{
	struct repository *repository = arg;

	for (size_t i = 0; i < repository->setting_count; i++) {
		free(repository->settings[i].name);
		free(repository->settings[i].value);
		free(repository->settings[i].file);
	}
	if (repository->listing)
		git_run_release(repository->listing);
	free(repository->listing);
	free(repository->settings);
	free(repository->unknown);
	free(repository->folder);
	free(repository->git_dir);
	free(repository->common_dir);
	free(repository->hooks);
	free(repository->top);
	free(repository->head);
	json_decref(repository->remotes);
	strlist_release(&repository->options);
	strlist_release(&repository->env);
	strlist_release(&repository->submodules);
	strlist_release(&repository->unchecked);
	free(repository);
}

void repositories_free(struct repositories *repositories)
{
	if (!repositories)
		return;
	map_release(&repositories->found, repository_free);
	git_runner_free(repositories->own_runner);
	free(repositories);
}

void repository_fail(struct repository *repository, const char *why)
{
	if (!repository->unknown)
		repository->unknown = mem_strdup(why);
}

/*
 * The kernel stops any program that git would start, but git would then fail. --config-env, unlike
 * -c, takes a name with "=" in it. A file that only its filter would show to be unchanged counts as
 * modified.
 */
static void turn_off_programs(const struct repository *repository, struct strlist *arguments)
{
	strlist_add(arguments, "--config-env=core.fsmonitor=NOTHING");
	for (size_t i = 0; i < repository->setting_count; i++)
		if (text_list_matches("filter.*", repository->settings[i].name))
			strlist_take(arguments, mem_printf("--config-env=%s=NOTHING",
							   repository->settings[i].name));
}

void repository_start(struct repository *repository, struct git_run *run,
		      const char *const *arguments, bool as_configured)
{
	static char *const fixed[] = { "LC_ALL=C",
				       "NOTHING=",
				       "GIT_TRACE2=0",
				       "GIT_TRACE2_EVENT=0",
				       "GIT_TRACE2_PERF=0",
				       "GIT_OPTIONAL_LOCKS=0",
				       "GIT_NO_LAZY_FETCH=1",
				       NULL };
	const struct evidence_view *view = repository->view;
	struct repositories *all = view->repositories;
	struct strlist words = STRLIST_INIT, env = STRLIST_INIT;

	if (!all->runner)
		all->runner = all->own_runner = git_runner_new(view->plan, view->search_path);
	if (!all->deadline_ms)
		all->deadline_ms = clock_steady_ms() + all->timeout_ms;
	strlist_add_all(&words, (char *[]){ "-C", repository->folder, NULL });
	strlist_add_all(&words, repository->options.items);
	if (!as_configured)
		turn_off_programs(repository, &words);
	strlist_add_all(&words, (char *const *)arguments);
	strlist_add_all(&env, fixed);
	strlist_add_all(&env, repository->env.items);
	git_run_init(run, all->runner, words.items, env.items, all->deadline_ms);
	strlist_release(&words);
	strlist_release(&env);
}

int repository_ask(struct repository *repository, const char *const *arguments, struct buf *output,
		   struct error *err)
{
	struct git_run run;

	if (repository->unknown)
		return error_set(err, "%s", repository->unknown);
	repository_start(repository, &run, arguments, false);
	int rc = git_run_wait(&run);
	if (rc < 0) {
		error_fill(err, 0, "git %s: %.300s", arguments[0], run.err.text);
	} else {
		buf_release(output);
		*output = run.output;
		run.output = BUF_INIT;
	}
	git_run_release(&run);
	return rc;
}

/*
 * The paths come first. Unless there is no working tree, a truth value follows, and then the branch
 * once it has a commit. A line's end in a path cannot give that same shape.
 */
static void read_place(struct repository *repository, struct buf *output, bool has_top)
{
	char **fields[] = { &repository->git_dir, &repository->common_dir, &repository->hooks,
			    &repository->top };
	char *rest = output->data;
	size_t count = 0;

	while (rest && *rest == '/' && count < COUNT_OF(fields) - !has_top)
		*fields[count++] = mem_strdup(strsep(&rest, "\n"));
	bool whole = count == COUNT_OF(fields) - !has_top &&
		     (!has_top || text_list_has("true false", strsep(&rest, "\n")));
	if (has_top && rest && text_list_matches("refs/* HEAD\n", rest))
		repository->head = mem_strdup(strsep(&rest, "\n"));
	if (!whole || !rest || *rest)
		repository_fail(repository, "git cannot say where the repository is: it is older "
					    "than 2.31, or a path has a line's end in it");
	for (size_t i = 0; i < count; i++)
		if (disk_access(repository->view, *fields[i]) == PLAN_CLOSED)
			repository_fail(repository, "a part of the repository is in a closed path");
}

static void locate(struct repository *repository, enum repository_need need)
{
	static const char *const where[] = { "rev-parse",
					     "--path-format=absolute",
					     "--git-dir",
					     "--git-common-dir",
					     "--git-path",
					     "hooks",
					     "--show-toplevel",
					     "--is-bare-repository",
					     "--revs-only",
					     "--symbolic-full-name",
					     "HEAD",
					     NULL };
	struct git_run run;

	repository_start(repository, &run, where, false);
	if (need == REPOSITORY_SETTINGS)
		repository_start_listing(repository);
	int rc = git_run_wait(&run);
	const char *errors = run.status > 0 ? buf_text(&run.errors) : "";
	if (rc == 0 || text_ends(errors, "fatal: this operation must be run in a work tree\n"))
		read_place(repository, &run.output, rc == 0);
	else if (text_starts(errors, "fatal: cannot change to"))
		repository_fail(repository, "git cannot enter the folder, which may not exist yet");
	else if (text_starts(errors, "fatal: detected dubious ownership"))
		repository_fail(repository, "git does not trust the repository's owner");
	else if (!text_starts(errors, "fatal: not a git repository (or any"))
		repository_fail(repository, run.err.text);
	git_run_release(&run);
}

/* Takes the place of an earlier one. A name alone unsets it. */
static void put_variable(struct strlist *env, const char *variable)
{
	size_t len = strcspn(variable, "="), kept = 0;

	for (size_t i = 0; i < env->count; i++)
		if (strncmp(env->items[i], variable, len) == 0 && env->items[i][len] == '=')
			free(env->items[i]);
		else
			env->items[kept++] = env->items[i];
	if (env->items)
		env->items[env->count = kept] = NULL;
	if (variable[len])
		strlist_add(env, variable);
}

static void set_env(struct repository *repository, char *const *variables)
{
	char *home = path_home();

	strlist_take(&repository->env, mem_printf("HOME=%s", home));
	for (char *const *each = environ; *each; each++)
		if (git_variable_matters(*each) && !text_starts(*each, "HOME="))
			put_variable(&repository->env, *each);
	for (; variables && *variables; variables++)
		put_variable(&repository->env, *variables);
	free(home);
}

static struct repository *add(const struct evidence_view *view, const char *key)
{
	struct repository *repository =
		map_get_or_add(&view->repositories->found, key, sizeof(*repository));

	repository->view = view;
	return repository;
}

struct repository *repository_unknown(const struct evidence_view *view, const char *why)
{
	struct repository *repository = add(view, why);

	repository_fail(repository, why);
	return repository;
}

static char *make_key(const char *folder, char *const *options, char *const *variables)
{
	char *words = text_shell_line(options), *settings = text_shell_line(variables);
	char *key = mem_printf("%zu %zu %s%s%s", strlen(folder), strlen(words), folder, words,
			       settings);

	free(words);
	free(settings);
	return key;
}

struct repository *repository_find(const struct evidence_view *view, const char *folder,
				   char *const *options, char *const *variables,
				   enum repository_need need)
{
	if (!folder)
		return repository_unknown(view, "the folder in which git runs is not known");
	char *real = disk_real_path(view, folder), *key = make_key(real, options, variables);
	struct repository *repository = map_get(&view->repositories->found, key);

	if (disk_access(view, real) == PLAN_CLOSED) {
		repository = repository_unknown(view, "git runs in a closed path");
	} else if (!repository && view->repositories->found.count >= REPOSITORIES_MAX_COUNT) {
		repository = repository_unknown(view, "there are too many repositories to look at");
	} else if (!repository) {
		repository = add(view, key);
		repository->folder = mem_strdup(real);
		strlist_add_all(&repository->options, options);
		set_env(repository, variables);
		locate(repository, need);
	}
	free(key);
	free(real);
	return repository;
}

const char *repository_branch(struct repository *repository)
{
	static const char prefix[] = "refs/heads/";
	struct git_run run;

	if (!repository->head && repository->git_dir && !repository->unknown) {
		repository_start(repository, &run,
				 (const char *[]){ "symbolic-ref", "-q", "HEAD", NULL }, false);
		if (git_run_wait(&run) < 0 && run.status != 1) /* detached */
			repository_fail(repository, run.err.text);
		repository->head =
			mem_strndup(buf_text(&run.output), strcspn(buf_text(&run.output), "\n"));
		git_run_release(&run);
	}
	if (!repository->head || !text_starts(repository->head, prefix))
		return NULL;
	return repository->head + strlen(prefix);
}

/* An entry is a tag, the mode, the object, the stage, a tab and the name. */
static void read_entry(struct repository *repository, const char *entry)
{
	bool is_submodule = *entry && text_starts(entry + 1, " 160000 ");
	const char *tab = strchr(entry, '\t');

	/* git reads on past the end of an index that was cut short. */
	if (!tab || text_starts(entry + 1, " 000000 "))
		repository_fail(repository, "git's index is damaged");
	if (!tab || (!is_submodule && *entry != 'S' && !islower((unsigned char)*entry)))
		return;
	char *path = path_resolve(repository->top, tab + 1), *marker = path_resolve(path, ".git");
	if (is_submodule && disk_has(repository->view, marker))
		strlist_add(&repository->submodules, path);
	else if (!is_submodule)
		strlist_add(&repository->unchecked, tab + 1);
	free(marker);
	free(path);
}

static void read_index(struct repository *repository)
{
	static const char *const list[] = { "ls-files",    "-z",     "-v", "--stage",
					    "--full-name", ":(top)", NULL };
	struct buf entries = BUF_INIT;
	struct error err;

	if (repository->has_index || !repository->top)
		return;
	repository->has_index = true;
	if (repository_ask(repository, list, &entries, &err) < 0)
		repository_fail(repository, err.text);
	for (size_t at = 0; at < entries.len; at += strlen(entries.data + at) + 1)
		read_entry(repository, entries.data + at);
	buf_release(&entries);
}

const struct strlist *repository_submodules(struct repository *repository)
{
	read_index(repository);
	return &repository->submodules;
}

const struct strlist *repository_unchecked(struct repository *repository)
{
	read_index(repository);
	return &repository->unchecked;
}

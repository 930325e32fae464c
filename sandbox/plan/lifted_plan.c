/* The plan of a lifted program: the run's own, with the places that its row names opened. */
#include "policy/known/lifted_programs.h"
#include "sandbox/plan/decoy.h"
#include "sandbox/plan/entries.h"
#include "sandbox/plan/found_controls.h"

#include <glob.h>

/* A variable may hold a list, or a socket's URL. Any other URL is no place. */
static void add_moved(struct strlist *paths, char *word)
{
	const char *name = strsep(&word, "/"), *value = getenv(name);
	char *list = value ? mem_strdup(value) : NULL, *rest = list;

	if (list && strstr(list, "://"))
		rest = text_starts(list, "unix://") ? list + strlen("unix://") : NULL;
	for (const char *place; (place = strsep(&rest, ":"));)
		if (*place)
			strlist_take(paths, mem_printf("%s%s%s", place, word ? "/" : "",
						       word ? word : ""));
	free(list);
}

static void list_places(struct strlist *paths, const char *places)
{
	char *words = places ? mem_strdup(places) : NULL, *rest = words;

	for (char *word; (word = strsep(&rest, " "));)
		if (word[0] == '$')
			add_moved(paths, word + 1);
		else
			strlist_take(paths, word[0] == '/' ? mem_strdup(word) : path_in_home(word));
	free(words);
}

/* A store that was missing at the launch has no mount, so the sandbox may have made it. */
static bool is_exposed(const struct plan *run, const char *path)
{
	const struct plan_entry *entry = plan_entry_for(run, path);

	if (!entry->type && entry->origin == ORIGIN_CREDENTIAL)
		entry = entries_around(run, entry->path);
	return entry->access == PLAN_WRITE && entry->origin != ORIGIN_CACHE;
}

/* Whether the sandbox can choose what is found there. An agent's socket may lie in /tmp. */
static bool is_chosen_inside(const struct plan *run, const struct real_path *real)
{
	bool chosen = real->type && real->type != S_IFSOCK && is_exposed(run, real->path);

	for (size_t i = 0; i < real->links.count; i++)
		chosen |= is_exposed(run, real->links.items[i]);
	return chosen;
}

static bool is_within_any(const char *path, const struct strlist *folders)
{
	for (size_t i = 0; i < folders->count; i++)
		if (path_within(path, folders->items[i]))
			return true;
	return false;
}

/* The layers over caches are left out, since the sandbox has written them. */
static void copy_entries(struct plan *plan, const struct plan *run, const struct strlist *opened)
{
	for (const struct plan_entry *entry = run->entries; entry < run->entries + run->entry_count;
	     entry++) {
		struct stat now = { .st_mode = entry->type };

		if (entry->origin == ORIGIN_CACHE ||
		    ((entry->origin == ORIGIN_CREDENTIAL || entry->source) &&
		     is_within_any(entry->path, opened)))
			continue;
		if (entry->access < PLAN_READ && lstat(entry->path, &now) < 0)
			now.st_mode = 0;
		struct plan_entry *copy = entries_put(plan, entry->path, now.st_mode & S_IFMT,
						      entry->access, entry->origin);
		copy->repository = entry->repository;
		copy->source = entry->source ? mem_strdup(entry->source) : NULL;
	}
}

/* What the profile denies stays denied. */
static void open_place(struct plan *plan, const char *path)
{
	const struct plan_entry *entry = plan_entry_for(plan, path);
	struct stat status;

	if (lstat(path, &status) < 0 || (entry->access == PLAN_CLOSED && entry->path[1]))
		return;
	if (S_ISDIR(status.st_mode))
		entries_put(plan, path, S_IFDIR, PLAN_WRITE, ORIGIN_AGENT);
	else if (S_ISREG(status.st_mode) || entry->access == PLAN_CLOSED)
		entries_put(plan, path, status.st_mode & S_IFMT, PLAN_PROTECTED, ORIGIN_CONTROL);
	if (!S_ISREG(status.st_mode))
		strlist_add(&plan->unix_sockets, path);
}

static void list_settings(struct strlist *paths, const struct lifted_needs *needs,
			  const char *below)
{
	struct strlist patterns = STRLIST_INIT;

	list_places(&patterns, needs->settings);
	for (size_t i = 0; i < patterns.count; i++) {
		char *pattern = mem_printf("%s%s", patterns.items[i], below);
		glob_t found = { 0 };

		if (glob(pattern, GLOB_NOMAGIC, NULL, &found) == 0)
			strlist_add_all(paths, found.gl_pathv);
		globfree(&found);
		free(pattern);
	}
	strlist_release(&patterns);
}

/* A file of settings may be a link into a repository of dotfiles that is the workspace. */
static int resolve_places(struct strlist *opened, const struct plan *run,
			  const struct lifted_needs *needs, struct error *err)
{
	struct strlist named = STRLIST_INIT;
	int rc = 0;

	list_places(&named, needs->places);
	const size_t places = named.count;
	list_settings(&named, needs, "");
	list_settings(&named, needs, "/*");
	for (size_t i = 0; i < named.count && rc == 0; i++) {
		struct real_path real;

		real_path_init(&real, run->cwd, named.items[i]);
		if (named.items[i][0] != '/' || is_chosen_inside(run, &real) ||
		    (i >= places && real.links.count && is_exposed(run, real.path)))
			rc = error_set(err, "the sandbox can write its settings in %s",
				       named.items[i]);
		else if (real.type && i < places)
			strlist_add_once(opened, real.path);
		real_path_release(&real);
	}
	strlist_release(&named);
	return rc;
}

int plan_new_lifted(struct plan **result, const struct plan *run, const struct lifted_needs *needs,
		    const char *cwd, struct error *err)
{
	const char *host = needs->host_variable ? getenv(needs->host_variable) : NULL;
	struct strlist opened = STRLIST_INIT, settings = STRLIST_INIT;

	if (resolve_places(&opened, run, needs, err) < 0) {
		strlist_release(&opened);
		return -1;
	}
	struct plan *plan = plan_derive(run);
	plan->lifted = needs;
	plan->network = needs->network || (host && text_starts(host, "tcp:")) ? PLAN_NETWORK_HOST
									      : run->network;
	plan->withholds_secrets = true;
	plan->trap_writes = run->trap_writes;
	plan->found = run->found ? found_controls_new() : NULL;
	strlist_add_all(&plan->worktrees, run->worktrees.items);
	strlist_add_all(&plan->kept_variables, run->kept_variables.items);
	strlist_add_all(&plan->dropped_variables, run->dropped_variables.items);
	copy_entries(plan, run, &opened);
	for (size_t i = 0; i < opened.count; i++)
		open_place(plan, opened.items[i]);
	list_settings(&settings, needs, "");
	for (size_t i = 0; i < settings.count; i++)
		entries_restrict(plan, "/", settings.items[i], PLAN_PROTECTED, ORIGIN_CONTROL);
	strlist_release(&settings);
	strlist_release(&opened);
	return plan_finish_derived(result, plan, cwd, err);
}

bool plan_has_opened(const struct plan *plan, const struct lifted_needs *needs)
{
	struct strlist places = STRLIST_INIT;
	bool opened = false;

	list_places(&places, needs->places);
	for (size_t i = 0; i < places.count && !opened && !plan->lifted; i++) {
		char *path = real_path_of(plan->cwd, places.items[i]);
		const struct plan_entry *entry = entries_find(plan, path);

		opened = (plan_allows_socket(plan, path) && !text_ends(path, "/bus")) ||
			 (entry && entry->origin == ORIGIN_FLAG && entry->access != PLAN_CLOSED);
		free(path);
	}
	strlist_release(&places);
	return plan->lifted == needs ||
	       (opened && (!needs->network || plan->network == PLAN_NETWORK_HOST));
}

/* Such as BASH_ENV or LD_PRELOAD, which the user's own shell may point into the workspace. */
static bool names_exposed_file(const struct plan *run, const char *variable)
{
	char *copy = mem_strdup(variable), *rest = copy;
	bool exposed = false;

	for (const char *path; !exposed && (path = strsep(&rest, "=: "));) {
		struct real_path real;

		if (path[0] != '/' && !text_starts(path, "./"))
			continue;
		real_path_init(&real, run->cwd, path);
		exposed = real.type != S_IFSOCK && is_exposed(run, real.path);
		real_path_release(&real);
	}
	free(copy);
	return exposed;
}

static void add_decoy(struct strlist *decoys, const char *value)
{
	struct decoy_key key;

	if (value && decoy_key_load(&key, ERROR_IGNORED) == 0)
		strlist_take(decoys, decoy_make(&key, value, strlen(value)));
}

void lifted_env_build(struct strlist *env, struct strlist *decoys, struct plan *plan)
{
	const struct lifted_needs *needs = plan->lifted;
	char *words = mem_printf(LIFTED_VARIABLES " %s",
				 needs->set_variables ? needs->set_variables : "");
	char *rest = words;

	for (char **variable = environ; *variable; variable++) {
		char *name = mem_strndup(*variable, strcspn(*variable, "="));

		if (text_list_matches(needs->secret_variables, name))
			strlist_add(&plan->kept_variables, name);
		if (text_list_matches(needs->own_variables, name))
			add_decoy(decoys, getenv(name));
		if (search_path_is_variable(*variable) || text_list_matches("HOME TMPDIR", name) ||
		    !names_exposed_file(plan->parent, *variable))
			search_path_add_guarded(env, plan->parent, *variable);
		free(name);
	}
	for (const char *word; (word = strsep(&rest, " "));)
		if (*word)
			strlist_add(&plan->set_variables, word);
	free(words);
}

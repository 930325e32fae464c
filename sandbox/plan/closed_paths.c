/* What no command may read: credential stores, matches of deny patterns, and approvd's files. */
#include "policy/base/program.h"
#include "policy/known/secret_files.h"
#include "sandbox/plan/entries.h"

#include <fts.h>

static const char *const database_suffixes[] = { "", "-wal", "-shm", "-journal", "-lock" };

static void close_moved(struct plan *plan, const struct secret_file *file, const char *value)
{
	const char *separators = file->is_list ? ":" : "";
	char *list = mem_strdup(value), *rest = list;

	while (rest) {
		const char *place = strsep(&rest, separators);
		char *path = path_resolve(place, file->below ? file->below : ".");

		if (place[0] == '/')
			entries_restrict(plan, NULL, path, PLAN_CLOSED, ORIGIN_CREDENTIAL);
		free(path);
	}
	free(list);
}

void closed_paths_add_credentials(struct plan *plan, const char *home,
				  const struct strlist *of_agents)
{
	bool is_root = geteuid() == 0;

	for (const struct secret_file *file = secret_files; file->path; file++) {
		const char *moved = file->moved_by ? getenv(file->moved_by) : NULL;

		if (file->has_settings && plan->dotfiles)
			continue;
		if (moved && file->has_type)
			moved += strcspn(moved, "/");
		if (!strchr(file->path, '*') && (is_root || !file->root_only))
			entries_restrict(plan, home, file->path, PLAN_CLOSED, ORIGIN_CREDENTIAL);
		if (moved)
			close_moved(plan, file, moved);
	}
	for (size_t i = 0; i < of_agents->count; i++)
		entries_restrict(plan, NULL, of_agents->items[i], PLAN_CLOSED, ORIGIN_CREDENTIAL);
}

static int depth_of(const char *glob, int limit)
{
	int depth = 1;

	if (strstr(glob, "**"))
		return limit > 0 ? limit : INT_MAX;
	for (; *glob; glob++)
		depth += *glob == '/';
	return depth;
}

static bool is_kernel_folder(const char *path)
{
	return path_within(path, "/proc") || path_within(path, "/sys") || path_within(path, "/dev");
}

/* A folder that cannot be listed may hide a match, if a command could enter or chmod it. */
static bool may_hide_match(const char *folder)
{
	struct stat status;

	return access(folder, X_OK) == 0 ||
	       (lstat(folder, &status) == 0 && status.st_uid == geteuid());
}

/* One walk serves all the patterns that start from the same folder. */
static int close_matches(struct plan *plan, char *folder, int depth, struct error *err)
{
	FTS *tree =
		fts_open((char *[]){ folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	FTSENT *item;

	if (!tree)
		return error_errno(err, "cannot search %s for denied files", folder);
	while (plan->entry_count <= PLAN_MAX_ENTRIES && (item = fts_read(tree))) {
		bool matches = false;

		for (size_t i = 0; !matches && i < plan->glob_count; i++)
			matches = path_rule_covers(&plan->globs[i], item->fts_path);
		if (item->fts_info == FTS_DP)
			continue;
		if (matches) {
			entries_restrict(plan, NULL, item->fts_path, PLAN_CLOSED, ORIGIN_GLOB);
			if (item->fts_info == FTS_D)
				entries_clear_below(plan, item->fts_path);
		} else if (item->fts_info == FTS_DNR && may_hide_match(item->fts_path)) {
			entries_restrict(plan, NULL, item->fts_path, PLAN_CLOSED, ORIGIN_GLOB);
		}
		if (matches || item->fts_level >= depth || is_kernel_folder(item->fts_path))
			fts_set(tree, item, FTS_SKIP);
	}
	fts_close(tree);
	return 0;
}

int closed_paths_add_globs(struct plan *plan, const struct config_paths *paths, struct error *err)
{
	plan->glob_max_depth = paths->glob_max_depth;
	plan->globs = mem_resize(NULL, paths->count + 1, sizeof(*plan->globs));
	for (size_t i = 0; i < paths->count; i++)
		if (paths->rules[i].glob)
			plan->globs[plan->glob_count++] = (struct path_rule){
				.path = real_path_of(NULL, paths->rules[i].path),
				.glob = mem_strdup(paths->rules[i].glob),
			};
	for (size_t i = 0; i < plan->glob_count; i++) {
		bool walked = false;
		int depth = 0;

		for (size_t j = 0; j < plan->glob_count; j++) {
			int needed = depth_of(plan->globs[j].glob, paths->glob_max_depth);

			if (strcmp(plan->globs[i].path, plan->globs[j].path) != 0)
				continue;
			walked |= j < i;
			depth = needed > depth ? needed : depth;
		}
		if (!walked && close_matches(plan, plan->globs[i].path, depth, err) < 0)
			return -1;
	}
	return 0;
}

/* An agent must still read a file of its own that approvd was pointed at. */
static void close_own_path(struct plan *plan, const char *path, const struct plan_preset *preset)
{
	bool shared = strlist_has(&preset->controls, path) || strlist_has(&preset->readable, path);
	char *real = real_path_of(NULL, path);

	entries_clear_below(plan, real);
	const struct plan_entry *entry = plan_entry_for(plan, real);
	if (entry->access != PLAN_CLOSED || entry->origin != ORIGIN_APPROVD ||
	    strcmp(real, path) != 0)
		entries_restrict(plan, NULL, path, shared ? PLAN_PROTECTED : PLAN_CLOSED,
				 ORIGIN_APPROVD);
	free(real);
}

/* Readable, since the hook runs inside; not writable, since they also run outside. */
static void protect_programs(struct plan *plan)
{
	static const char *const siblings[] = { "approvd-reviewer", "approvd-proxy" };
	char *program = program_own(NULL);

	if (plan_access(plan, program) != PLAN_READ)
		entries_put(plan, program, S_IFREG, PLAN_PROTECTED, ORIGIN_APPROVD);
	for (size_t i = 0; i < COUNT_OF(siblings); i++) {
		char *sibling = program_own(siblings[i]);

		if (plan_access(plan, sibling) == PLAN_WRITE)
			entries_restrict(plan, NULL, sibling, PLAN_PROTECTED, ORIGIN_APPROVD);
		free(sibling);
	}
	free(program);
}

/* The plugins that approvd writes for agents to load, and the certificates to trust. */
static void show_agent_files(struct plan *plan, const struct plan_preset *preset)
{
	char *folder = path_state("agents"), *certificates = path_state("ca");

	for (size_t i = 0; i < preset->readable.count; i++) {
		struct real_path real;

		if (!path_within(preset->readable.items[i], folder) &&
		    !path_within(preset->readable.items[i], certificates))
			continue;
		real_path_init(&real, NULL, preset->readable.items[i]);
		entries_put(plan, real.path, real.type, PLAN_PROTECTED, ORIGIN_AGENT);
		real_path_release(&real);
	}
	free(folder);
	free(certificates);
}

void closed_paths_add_own(struct plan *plan, const struct config *config,
			  const struct plan_preset *preset)
{
	char *settings = path_config(""), *state = path_state("");
	const char *named[] = { settings,
				state,
				CONFIG_ADMIN_FOLDER,
				config->file,
				config->rules_folder,
				config->server.tls_key };

	for (size_t i = 0; i < COUNT_OF(named); i++)
		if (named[i])
			close_own_path(plan, named[i], preset);
	for (size_t i = 0; config->db && config->db[0] == '/' && i < COUNT_OF(database_suffixes);
	     i++) {
		char *file = mem_printf("%s%s", config->db, database_suffixes[i]);

		close_own_path(plan, file, preset);
		free(file);
	}
	show_agent_files(plan, preset);
	protect_programs(plan);
	free(settings);
	free(state);
}

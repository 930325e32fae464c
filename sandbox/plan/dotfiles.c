#include "sandbox/plan/dotfiles.h"

#include "policy/known/secret_files.h"
#include "sandbox/plan/entries.h"

#include <glob.h>

const char *dotfiles_explain(enum dotfile_state state)
{
	static const char *const reasons[DOTFILE_NO_COPY + 1] = {
		[DOTFILE_COPIED] = "holds a login, in the workspace",
		[DOTFILE_TOO_LARGE] = "too large to scan",
		[DOTFILE_TOO_MANY] = "too many files to scan",
		[DOTFILE_TOO_DEEP] = "too deep to scan",
		[DOTFILE_UNREADABLE] = "cannot be scanned",
		[DOTFILE_NO_COPY] = "no copy can be written",
	};

	return reasons[state];
}

bool dotfiles_skips(const struct plan *plan, const char *path)
{
	const struct plan_entry *entry = plan_entry_for(plan, path);

	if (entry->dotfile && text_is(entry->path, path))
		return false;
	return plan_access(plan, path) == PLAN_CLOSED || entry->origin == ORIGIN_AGENT ||
	       entry->origin == ORIGIN_APPROVD || entry->passes_secrets ||
	       (entry->origin == ORIGIN_SYSTEM && entry->path[1] && entry->access == PLAN_WRITE) ||
	       (text_is(entry->path, path) && entry->type != S_IFDIR &&
		(entry->origin == ORIGIN_FLAG || entry->source));
}

static bool skips(void *plan, const char *path)
{
	return dotfiles_skips(plan, path);
}

struct dotfiles *dotfiles_new(void)
{
	struct dotfiles *dotfiles = mem_alloc(sizeof(*dotfiles));
	char *named = path_home(), *home = real_path_of(NULL, named);

	dotfile_index_init(&dotfiles->index, home);
	dotfile_index_check_ahead(&dotfiles->index);
	dotfiles->index.skips = skips;
	free(home);
	free(named);
	return dotfiles;
}

void dotfiles_free(struct dotfiles *dotfiles)
{
	if (!dotfiles)
		return;
	dotfile_index_release(&dotfiles->index);
	strlist_release(&dotfiles->in_workspace);
	free(dotfiles);
}

/* git would commit a decoy there. A home folder that is the workspace is no such project. */
static bool is_project_file(const struct plan *plan, const char *path)
{
	bool found = false;

	for (size_t i = 0; i < plan->workspace.count && !found; i++) {
		const char *root = plan->workspace.items[i];
		char *git = path_resolve(root, ".git");

		found = path_within(path, root) && !path_within(plan->dotfiles->index.home, root) &&
			(text_is(root, plan->cwd) || access(git, F_OK) == 0);
		free(git);
	}
	return found;
}

static void add_cover(const struct plan *plan, struct map *covers, const struct dotfile_row *row,
		      const struct real_path *real)
{
	const struct dotfile_cover *other = map_get(covers, real->path);
	const struct plan_entry *own = entries_find(plan, real->path);
	const bool in_project = is_project_file(plan, real->path);

	if (!real->type || dotfiles_skips(plan, real->path) || (other && other->has_logins) ||
	    (own && own->origin == ORIGIN_FLAG))
		return;
	if (in_project && !row->facts.has_logins) {
		if (*row->copy)
			strlist_add_once(&plan->dotfiles->in_workspace, real->path);
		return;
	}
	*(struct dotfile_cover *)map_get_or_add(covers, real->path, sizeof(*other)) =
		(struct dotfile_cover){ row->facts.state,
					*row->copy && !in_project ? row->copy : NULL, real->type,
					row->facts.has_logins };
}

void dotfiles_list_covers(const struct plan *plan, struct map *covers)
{
	const struct dotfile_index *index = &plan->dotfiles->index;

	for (const struct dotfile_row *row = index->rows; row < index->rows + index->count; row++) {
		struct real_path real;

		if (row->facts.state < DOTFILE_COPIED)
			continue;
		real_path_init(&real, index->home, row->path);
		add_cover(plan, covers, row, &real);
		real_path_release(&real);
	}
}

struct covering {
	struct plan *plan;
	bool changed;
};

/* A control file stays one. */
static void add_entry(const char *path, void *value, void *arg)
{
	const struct dotfile_cover *cover = value;
	struct covering *covering = arg;
	struct plan_entry *entry = entries_find(covering->plan, path);

	if (entry && entry->dotfile &&
	    (cover->copy ? text_is(entry->source, cover->copy) : entry->access == PLAN_CLOSED))
		return;
	if (!cover->copy || plan_entry_for(covering->plan, path)->access != PLAN_PROTECTED)
		entry = entries_put(covering->plan, path, cover->type,
				    cover->copy ? PLAN_READ : PLAN_CLOSED, ORIGIN_CREDENTIAL);
	else if (!entry)
		entry = entries_put(covering->plan, path, cover->type, PLAN_PROTECTED,
				    ORIGIN_CONTROL);
	free(entry->source);
	entry->source = cover->copy ? mem_strdup(cover->copy) : NULL;
	entry->dotfile = (uint8_t)cover->state;
	covering->changed = true;
}

/* Here, and not with the other stores, since listing a folder can wait until the mounts are begun.
 */
static bool close_matches(struct plan *plan)
{
	const size_t count = plan->entry_count;

	for (const struct secret_file *file = secret_files; file->path; file++) {
		glob_t found = { 0 };
		struct stat status;

		if (strchr(file->path, '*'))
			glob(file->path, GLOB_NOSORT, NULL, &found);
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (lstat(found.gl_pathv[i], &status) == 0 && !S_ISLNK(status.st_mode) &&
			    status.st_uid == geteuid())
				entries_restrict(plan, NULL, found.gl_pathv[i], PLAN_CLOSED,
						 ORIGIN_CREDENTIAL);
		globfree(&found);
	}
	return plan->entry_count > count;
}

static int scan_before_launch(void *arg, const struct dotfile_scan *scan, struct buf *shown,
			      struct error *err)
{
	(void)arg;
	return dotfile_show(scan->reader, scan->path, scan->real, shown, err);
}

int dotfiles_cover(struct plan *plan, bool all, struct error *err)
{
	struct covering covering = { .plan = plan };
	struct map covers = { 0 };

	if (!plan->dotfiles)
		return 0;
	dotfile_index_refresh(&plan->dotfiles->index, all,
			      &(struct dotfile_scanner){ .run = scan_before_launch });
	dotfiles_list_covers(plan, &covers);
	map_each(&covers, add_entry, &covering);
	map_release(&covers, free);
	covering.changed |= all && close_matches(plan);
	if (covering.changed)
		entries_sort(plan);
	if (plan->entry_count > PLAN_MAX_ENTRIES)
		return error_set(
			err,
			"with the dotfiles that hold a secret or cannot be scanned, the "
			"policy covers more than %d paths; deny their folders in a profile",
			PLAN_MAX_ENTRIES);
	return covering.changed;
}

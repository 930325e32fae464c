#include "sandbox/cli/proof/throwaway.h"

#include "sandbox/plan/entries.h"

int throwaway_init(struct throwaway *throwaway, struct error *err)
{
	const char *tmpdir = getenv("TMPDIR");
	char *name =
		path_resolve(tmpdir && tmpdir[0] == '/' ? tmpdir : "/tmp", "approvd-proof-XXXXXX");

	*throwaway = (struct throwaway){ .scratch = mkdtemp(name) ? realpath(name, NULL) : NULL };
	if (!throwaway->scratch)
		error_fill(err, -1, "cannot make %s", name);
	free(name);
	if (!throwaway->scratch)
		return -1;
	throwaway->cwd = path_resolve(throwaway->scratch, "work");
	throwaway->tmp = path_resolve(throwaway->scratch, "tmp");
	if (path_make_folders(throwaway->cwd, err) < 0)
		return -1;
	return path_make_folders(throwaway->tmp, err);
}

void throwaway_release(struct throwaway *throwaway)
{
	plan_free(throwaway->plan);
	if (throwaway->scratch)
		path_remove_tree(throwaway->scratch);
	free(throwaway->scratch);
	free(throwaway->cwd);
	free(throwaway->tmp);
}

/* Where the stand-in for a resolved path lies on the host. */
static char *stand_in(const struct throwaway *throwaway, const char *path)
{
	return mem_printf("%s/root%s", throwaway->scratch, path);
}

/* A missing folder has no mount point, so the nearest one above it is replaced. */
static int replace_folder(struct throwaway *throwaway, const char *folder, struct strlist *replaced,
			  struct error *err)
{
	char *path = real_path_of(NULL, folder), *made = stand_in(throwaway, path);
	int rc = path_make_folders(made, err);

	while (access(path, F_OK) < 0 && path_go_up(path))
		continue;
	if (rc == 0 && !path[1])
		rc = error_set(err, "no folder above %s exists", folder);
	strlist_add_once(replaced, path);
	free(path);
	free(made);
	return rc;
}

static bool leads_to(const char *path, const struct strlist *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		if (path_within(paths->items[i], path))
			return true;
	return false;
}

/* Shows one of the host's files in its folder's stand-in. A closed one is left out. */
static int keep_file(struct throwaway *throwaway, const char *path, struct error *err)
{
	struct plan *plan = throwaway->plan;
	char *place = stand_in(throwaway, path), *link = path_read_link(path);
	bool closed = plan_access(plan, path) == PLAN_CLOSED;
	struct stat status;
	int rc = 0;

	if (link) {
		rc = symlink(link, place);
	} else if (lstat(path, &status) == 0 &&
		   (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && !closed))) {
		rc = S_ISDIR(status.st_mode) ? mkdir(place, 0700) : mknod(place, S_IFREG | 0600, 0);
		if (!entries_find(plan, path))
			entries_put(plan, path, status.st_mode & S_IFMT, PLAN_READ, ORIGIN_AGENT);
	}
	rc = rc < 0 && errno != EEXIST ? error_errno(err, "cannot make %s", place) : 0;
	free(link);
	free(place);
	return rc;
}

/* Resolved paths. */
struct folder_lists {
	struct strlist replaced;
	struct strlist emptied;
	struct strlist kept;
	struct strlist edited;
};

static int fill_folder(struct throwaway *throwaway, const char *folder,
		       const struct folder_lists *lists, struct error *err)
{
	bool emptied = strlist_has(&lists->emptied, folder);
	DIR *listing = opendir(folder);
	const struct dirent *item;
	int rc = 0;

	while (rc == 0 && listing && (item = readdir(listing))) {
		char *path = path_resolve(folder, item->d_name);

		if (!text_list_has(". ..", item->d_name) && !strlist_has(&lists->edited, path) &&
		    (!emptied || leads_to(path, &lists->kept) || leads_to(path, &lists->replaced) ||
		     plan_has_entries_below(throwaway->plan, path)))
			rc = keep_file(throwaway, path, err);
		free(path);
	}
	if (listing)
		closedir(listing);
	return rc;
}

/* A protection for a file that a stand-in lacks has nothing to be mounted on. */
static void drop_needless_entries(struct throwaway *throwaway)
{
	struct plan *plan = throwaway->plan;

	for (size_t i = 0; i < plan->entry_count; i++) {
		struct plan_entry *entry = &plan->entries[i];
		char *place = stand_in(throwaway, entry->path);

		if (entry->access != PLAN_WRITE && entries_around(plan, entry->path)->source &&
		    (entry->type == 0 || access(place, F_OK) < 0)) {
			entry->access = PLAN_WRITE;
			entry->type = 0;
		}
		free(place);
	}
}

/* The path with the links in its folder resolved, but not one in its last part. */
static char *resolve_folder_of(const char *path)
{
	char *folder = path_resolve(path, ".."), *real = real_path_of(NULL, folder);
	char *result = path_resolve(real, path_name(path));

	free(folder);
	free(real);
	return result;
}

static int show_edit(struct throwaway *throwaway, const struct file_edit *edit,
		     struct folder_lists *lists, struct error *err)
{
	char *path = resolve_folder_of(edit->path), *folder = path_resolve(path, "..");
	char *place = stand_in(throwaway, path);
	int rc = replace_folder(throwaway, folder, &lists->replaced, err);

	if (rc == 0 && edit->after)
		rc = path_replace_file(place, edit->after, err);
	strlist_take(&lists->edited, path);
	free(folder);
	free(place);
	return rc;
}

static int make_lists(struct throwaway *throwaway, const struct throwaway_request *request,
		      struct folder_lists *lists, struct error *err)
{
	for (size_t i = 0; i < request->kept.count; i++) {
		strlist_take(&lists->kept, resolve_folder_of(request->kept.items[i]));
		strlist_take(&lists->kept, real_path_of(NULL, request->kept.items[i]));
	}
	for (size_t i = 0; i < request->emptied.count; i++) {
		strlist_take(&lists->emptied, real_path_of(NULL, request->emptied.items[i]));
		if (replace_folder(throwaway, request->emptied.items[i], &lists->replaced, err) < 0)
			return -1;
	}
	for (size_t i = 0; i < request->folders.count; i++)
		if (replace_folder(throwaway, request->folders.items[i], &lists->replaced, err) < 0)
			return -1;
	for (size_t i = 0; i < request->edits->count; i++)
		if (show_edit(throwaway, &request->edits->items[i], lists, err) < 0)
			return -1;
	return 0;
}

static int add_stand_ins(struct throwaway *throwaway, const struct folder_lists *lists,
			 struct error *err)
{
	struct plan *plan = throwaway->plan;
	const struct strlist *replaced = &lists->replaced;

	entries_put(plan, throwaway->cwd, S_IFDIR, PLAN_WRITE, ORIGIN_AGENT);
	entries_put(plan, throwaway->tmp, S_IFDIR, PLAN_WRITE, ORIGIN_AGENT);
	for (size_t i = 0; i < replaced->count; i++)
		if (plan_access(plan, replaced->items[i]) != PLAN_CLOSED &&
		    fill_folder(throwaway, replaced->items[i], lists, err) < 0)
			return -1;
	for (size_t i = 0; i < replaced->count; i++)
		entries_put(plan, replaced->items[i], S_IFDIR, PLAN_WRITE, ORIGIN_AGENT)->source =
			stand_in(throwaway, replaced->items[i]);
	entries_sort(plan);
	drop_needless_entries(throwaway);
	return plan->entry_count > PLAN_MAX_ENTRIES
		       ? error_set(err, "the agent's folders hold more than %d files",
				   PLAN_MAX_ENTRIES)
		       : 0;
}

int throwaway_plan(struct throwaway *throwaway, const struct throwaway_request *request,
		   struct error *err)
{
	const struct plan_request wanted = { .config = request->config, .cwd = throwaway->cwd };
	struct folder_lists lists = { 0 };
	int rc = preset_make_plan(&throwaway->plan, &wanted, err);

	if (rc == 0) {
		throwaway->plan->allow_ports.count = throwaway->plan->publish_ports.count = 0;
		strlist_release(&throwaway->plan->unix_sockets);
		rc = make_lists(throwaway, request, &lists, err);
	}
	if (rc == 0)
		rc = add_stand_ins(throwaway, &lists, err);
	strlist_release(&lists.replaced);
	strlist_release(&lists.emptied);
	strlist_release(&lists.kept);
	strlist_release(&lists.edited);
	return rc;
}

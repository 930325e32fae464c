/* Decides for each path whether undo restores it. */
#include "sandbox/cli/undo/content.h"
#include "sandbox/cli/undo/undo.h"

struct undo_path *undo_add_path(struct undo *undo, const char *path, const struct path_note *old)
{
	struct undo_path *added = arena_alloc(&undo->arena, sizeof(*added));

	*added = (struct undo_path){ path, old, .outcome = OUTCOME_NOTHING };
	present_init(&added->now, &undo->selection, &undo->folder, path);
	undo->paths = mem_grow(undo->paths, undo->count, &undo->capacity, sizeof(void *));
	undo->paths[undo->count++] = added;
	map_put(&undo->by_path, path, added);
	char *folder = mem_strdup(path);
	added->parent = path_go_up(folder) ? map_get(&undo->by_path, folder) : NULL;
	free(folder);
	return added;
}

bool undo_leave(struct undo_path *path, const char *why)
{
	if (path->outcome != OUTCOME_RESTORE)
		return false;
	path->outcome = OUTCOME_LEAVE;
	path->why = why;
	return true;
}

bool undo_has_old_content(const struct undo *undo, const struct undo_path *path)
{
	const struct file_state *old = &path->old->state;

	if (!S_ISREG(old->mode) || !S_ISREG(path->now.actual.mode) ||
	    path->now.actual.size != old->size)
		return false;
	int kept = content_open_old(&undo->selection, path->old);
	int fd = open(path->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	const bool same = content_is_same(kept, fd, old->size);
	fd_close(kept);
	fd_close(fd);
	return same;
}

/* Within one tick of the clock, two contents can have the same size and time. */
static bool is_as_it_was(const struct undo *undo, const struct undo_path *path)
{
	const struct path_change *change = path->change;
	const struct present *now = &path->now;

	if (!present_is(now, &undo->selection, path->old))
		return false;
	if (!S_ISREG(now->actual.mode) || !states_look_alike(&path->old->state, &change->left))
		return true;
	if (change->new && change->left.inode != path->old->state.inode)
		return now->traced.inode == path->old->state.inode;
	return !path->old->content || change->lost ||
	       now->traced.changed_ns == path->old->state.changed_ns ||
	       undo_has_old_content(undo, path);
}

/* An undo has taken it back to a step before those that are asked for. */
static bool is_undone_further(const struct undo *undo, const struct undo_path *path)
{
	if (!path->now.undone_by || path->now.undone_by->state != PAST_RUN_ENDED)
		return false;
	for (const struct path_note *note = path->change->first->previous; note;
	     note = note->previous)
		if (note->kind == NOTE_BEFORE && present_is(&path->now, &undo->selection, note))
			return true;
	return false;
}

static void judge(const struct undo *undo, struct undo_path *path)
{
	const struct path_change *change = path->change;
	struct present *now = &path->now;

	/* Only a dry run leaves a folder shut, and it takes what is inside to be the run's. */
	if (now->error == EACCES && undo->dry_run && path->parent && path->parent->is_runs) {
		*now = (struct present){ change->left, change->left, .in_folder = true };
		path->is_runs = true;
		path->differs = change->kind != CHANGE_NONE;
		return;
	}
	if (is_as_it_was(undo, path)) {
		now->traced = path->old->state;
		path->is_runs = true;
		return;
	}
	const bool is_left = present_is_left(now, &undo->selection, change);
	if (is_left && change->new && !now->half_restored)
		now->traced = change->left;
	path->is_runs = is_left || now->undone_by || now->half_restored;
	path->differs = (change->kind != CHANGE_NONE || !change->new || now->undone_by ||
			 now->half_restored) &&
			(is_left || !is_undone_further(undo, path));
	path->why = now->error ? strerror(now->error) : "it has changed since the run";
	if (path->is_runs && change->interrupted) {
		path->is_runs = false;
		path->why = "someone else changed it during the run";
	}
	if (!path->is_runs && now->actual.mode == path->old->state.mode &&
	    undo_has_old_content(undo, path))
		path->differs = false;
	if (!path->is_runs && undo_git_folder_length(path->path))
		undo_judge_git_path(undo, path);
}

static bool is_going(const struct undo_path *path)
{
	return path->outcome == OUTCOME_RESTORE;
}

/* A path needs its folders, even if they were not asked for. */
static void select_folders(struct undo *undo)
{
	for (size_t i = undo->count; i-- > 0;) {
		const struct undo_path *path = undo->paths[i];
		struct undo_path *parent = path->parent;

		if (is_going(path) && path->old->state.mode && parent && parent->is_runs &&
		    parent->differs && !S_ISDIR(parent->now.actual.mode))
			parent->outcome = OUTCOME_RESTORE;
	}
}

static bool will_have_folder(const struct undo_path *path)
{
	return path->parent && is_going(path->parent) ? S_ISDIR(path->parent->old->state.mode)
						      : path->now.in_folder;
}

static bool will_be_empty(const struct undo *undo, const struct undo_path *path)
{
	DIR *folder = opendir(path->path);
	bool empty = true;

	for (const struct dirent *entry; folder && empty && (entry = readdir(folder));) {
		char *below = mem_printf("%s/%s", path->path, entry->d_name);
		const struct undo_path *known = map_get(&undo->by_path, below);

		empty = text_is(entry->d_name, ".") || text_is(entry->d_name, "..") ||
			text_is(entry->d_name, UNDO_DRAFT) ||
			(known && is_going(known) && !known->old->state.mode);
		free(below);
	}
	if (folder)
		closedir(folder);
	return empty;
}

static bool check_folders(struct undo *undo)
{
	bool more = false;

	for (size_t i = undo->count; i-- > 0;) {
		struct undo_path *path = undo->paths[i];

		if (is_going(path) && S_ISDIR(path->now.actual.mode) &&
		    !S_ISDIR(path->old->state.mode) && !will_be_empty(undo, path))
			more |= undo_leave(path, "it is a folder, and holds what is left alone or "
						 "is not the run's");
	}
	for (size_t i = 0; i < undo->count; i++)
		if (undo->paths[i]->old->state.mode && !will_have_folder(undo->paths[i]))
			more |= undo_leave(undo->paths[i], "its folder is gone");
	return more;
}

/* A file that was moved was not kept, so its new name goes only if the old one comes back. */
static bool check_moves(struct undo *undo)
{
	bool more = false;

	for (size_t i = 0; i < undo->file_count; i++) {
		const struct undo_file *file = undo->files[i];
		bool stuck = false, returns = false;

		for (const struct undo_path *name = file->names; name; name = name->next_name) {
			stuck |= name->outcome == OUTCOME_LEAVE;
			returns |= is_going(name) || (name->holds == file && !name->differs);
		}
		for (struct undo_path *holder = file->holders; holder && stuck && !returns;
		     holder = holder->next_holder)
			more |= undo_leave(holder,
					   "it was moved here from a path that is left alone");
	}
	return more;
}

static bool has_content(const struct undo *undo, const struct undo_file *file)
{
	const struct path_note *old = file->old;

	for (const struct undo_path *holder = file->holders; holder; holder = holder->next_holder)
		if (!old->content ||
		    (!holder->now.half_restored && holder->now.traced.size == old->state.size &&
		     holder->now.traced.modified_ns == old->state.modified_ns))
			return true;
	/* Whether a kept file is whole shows when it is opened, which only a dry run does early. */
	if (old->content && old->content->kind == NOTE_KEPT && !old->content->foreign &&
	    !undo->dry_run && !file->holders && !undo_git_folder_length(old->path))
		return true;
	int fd = content_open_old(&undo->selection, old);
	fd_close(fd);
	return fd >= 0;
}

static void check_contents(struct undo *undo)
{
	for (size_t i = 0; i < undo->file_count; i++) {
		const struct undo_file *file = undo->files[i];
		const struct path_note *content = file->old->content;
		bool wanted = false;

		for (const struct undo_path *name = file->names; name; name = name->next_name)
			wanted |= is_going(name);
		if (!wanted || has_content(undo, file))
			continue;
		const char *why =
			!content || content->foreign
				? "the run moved it or added to it, and it has changed since"
			: content->kind == NOTE_LOST
				? arena_take(&undo->arena,
					     mem_printf("its content was lost: %s", content->text))
				: "its content is missing from the journal";
		for (struct undo_path *name = file->names; name; name = name->next_name)
			undo_leave(name, why);
	}
}

int undo_plan(struct undo *undo, struct error *err)
{
	const struct selection *selection = &undo->selection;

	undo->folder.remembers_absence = true;
	for (size_t i = 0; i < selection->changes.count; i++) {
		const struct path_change *change = &selection->changes.items[i];
		struct undo_path *path = undo_add_path(undo, change->path, change->old);
		const uint32_t mode = path->now.actual.mode;

		path->change = change;
		judge(undo, path);
		if (path->differs && change_scope_has(&selection->scope, path->path))
			path->outcome = path->is_runs ? OUTCOME_RESTORE : OUTCOME_LEAVE;
		if (!S_ISDIR(mode) || (mode & 0500) == 0500 || !path->is_runs || undo->dry_run)
			continue;
		if (undo_begin(undo, err) < 0)
			return -1;
		undo_open_up(undo, path);
	}
	undo->folder.remembers_absence = false;
	undo_select_objects(undo);
	select_folders(undo);
	undo_find_files(undo);
	check_contents(undo);
	while (check_moves(undo) + check_folders(undo) + undo_check_databases(undo) ||
	       undo_check_repositories(undo))
		continue;
	return 0;
}

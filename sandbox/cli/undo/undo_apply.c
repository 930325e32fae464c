/*
 * Restores the paths that the plan chose. What comes back precedes what goes, so a repository that
 * is interrupted has too many objects and never too few.
 */
#include "sandbox/cli/undo/content.h"
#include "sandbox/cli/undo/undo.h"

#include <sys/resource.h>

enum { BATCH_FILES = 4096 };

static void pass_on_closed(const char *path, void *value, void *log)
{
	(void)value;
	journal_log_add(log, path, path, "closed");
}

int undo_begin(struct undo *undo, struct error *err)
{
	const struct past_run *run = undo->selection.run;
	const size_t since = undo->selection.scope.since;
	_Atomic size_t step = 0;
	struct buf command = BUF_INIT;

	if (undo->journal)
		return 0;
	buf_printf(&command, "approvd undo " SHORT_ID, run->id);
	if (since)
		buf_printf(&command, " --since %zu", since);
	for (size_t i = 0; i < undo->selection.paths.count; i++) {
		const char *shown =
			selection_show(&undo->selection, undo->selection.paths.items[i]);
		char *word = text_shell_line((char *[]){ (char *)shown, NULL });

		buf_printf(&command, "%s %s", i ? "" : " --", word);
		free(word);
	}
	json_t *description =
		json_pack("{sososb}", "command", jsonx_text(command.data), "undoes",
			  jsonx_text(run->id), "whole", since <= 1 && !undo->selection.paths.count);
	hash_random(undo->id, sizeof(undo->id));
	undo->journal = journal_new(undo->id, run->folder, description, INT64_MAX, err);
	journal_add_step(undo->journal, &step, command.data, NULL);
	undo->log = *journal_get_log(undo->journal);
	map_each(&run->closed, pass_on_closed, &undo->log);
	json_decref(description);
	buf_release(&command);
	if (undo->log.fd < 0)
		return error_wrap(err, "nothing was undone, since it could not be recorded");
	return 0;
}

void undo_open_up(struct undo *undo, struct undo_path *folder)
{
	const uint32_t mode = folder->now.actual.mode;

	if (S_ISDIR(mode) && (mode & 0700) != 0700 && folder->is_runs &&
	    undo_set_folder_mode(undo, folder, mode | 0700) == 0)
		folder->shut_mode = mode;
}

static bool is_going(const struct undo_path *path)
{
	return path->outcome == OUTCOME_RESTORE;
}

static bool check(struct undo *undo, struct undo_path *path, int rc)
{
	if (rc == 0)
		return true;
	const char *why = errno == ESTALE || errno == EEXIST ? "it has changed since the run"
			  : errno == ENODATA ? "its content is missing from the journal"
					     : strerror(errno);
	undo_leave(path, arena_strndup(&undo->arena, why, strlen(why)));
	return false;
}

static void finish(struct undo *undo, struct undo_path *path, int rc)
{
	if (check(undo, path, rc))
		path->outcome = OUTCOME_RESTORED;
}

static bool is_wanted(const struct undo_file *file)
{
	for (const struct undo_path *name = file->names; name; name = name->next_name)
		if (is_going(name))
			return true;
	return false;
}

/* Whether it is the only place where some path's old content is. */
static bool is_needed(const struct undo_path *path)
{
	const struct undo_file *file = path->holds;

	return file && !file->placed && file->source < 0 && is_wanted(file);
}

static void make_folders(struct undo *undo)
{
	for (size_t i = 0; i < undo->count; i++) {
		struct undo_path *path = undo->paths[i];

		if (!is_going(path) || !S_ISDIR(path->old->state.mode) ||
		    S_ISDIR(path->now.actual.mode) || is_needed(path) ||
		    (path->parent && is_going(path->parent) &&
		     !S_ISDIR(path->parent->now.actual.mode)))
			continue;
		if (!path->now.actual.mode || check(undo, path, undo_remove(undo, path)))
			check(undo, path, undo_make(undo, path));
	}
}

static bool is_intact(const struct undo *undo, const struct undo_path *holder)
{
	const struct path_note *old = holder->holds->old;
	const struct file_state *now = &holder->now.traced;

	if (now->size != old->state.size || now->modified_ns != old->state.modified_ns ||
	    holder->now.half_restored)
		return false;
	if (!old->content || old->content->kind == NOTE_LOST ||
	    now->changed_ns == old->state.changed_ns)
		return true;
	struct undo_path as_old = *holder;
	as_old.old = old;
	return undo_has_old_content(undo, &as_old);
}

/* A name that the file keeps, or else one that it loses. NULL if it has one that is left alone. */
static struct undo_path *choose_holder(const struct undo_file *file)
{
	struct undo_path *chosen = NULL;

	for (struct undo_path *holder = file->holders; holder; holder = holder->next_holder) {
		if (holder->holds != file)
			continue;
		if (holder->outcome == OUTCOME_LEAVE)
			return NULL;
		if (holder->file == file ? !chosen || chosen->file != file || !holder->differs
					 : !chosen && is_going(holder))
			chosen = holder;
	}
	return chosen;
}

static struct undo_path *choose_free_name(const struct undo_file *file)
{
	for (struct undo_path *name = file->names; name; name = name->next_name)
		if (is_going(name) && !S_ISDIR(name->now.actual.mode) && !is_needed(name) &&
		    (!name->parent || S_ISDIR(name->parent->now.actual.mode)))
			return name;
	return NULL;
}

static bool may_replace(struct undo *undo, const struct undo_path *path)
{
	return faccessat(open_folder_of(&undo->folder, path->path), ".", W_OK, 0) == 0;
}

/* The file itself comes back if it can: that costs no copy, and its other names follow it. */
static void reuse_file(struct undo *undo, struct undo_file *file)
{
	struct undo_path *holder = choose_holder(file);
	struct undo_path *name = !holder || holder->file == file ? holder : choose_free_name(file);

	if (!name)
		return;
	const bool rewrites = !is_intact(undo, holder);
	if (rewrites && file->old->state.links == 1 && may_replace(undo, name))
		return;
	if ((rewrites || name != holder || holder->now.actual.mode != file->old->state.mode) &&
	    undo_mend(undo, name, holder, rewrites) < 0) {
		if (errno != EXDEV)
			check(undo, name, -1);
		return;
	}
	file->placed = name;
	for (struct undo_path *other = file->names; other; other = other->next_name)
		if (is_going(other) && (other == name || other->holds == file) &&
		    other->now.actual.inode == name->now.actual.inode)
			other->outcome = OUTCOME_RESTORED;
}

/* Files that traded places are copied, from descriptors that outlive their names. */
static void hold_sources(struct undo *undo)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	for (size_t i = 0; i < undo->file_count; i++) {
		struct undo_file *file = undo->files[i];
		const struct path_note *content = file->old->content;

		if (file->placed || !is_wanted(file) || (content && content->kind == NOTE_KEPT))
			continue;
		for (const struct undo_path *holder = file->holders; holder && file->source < 0;
		     holder = holder->next_holder)
			if (holder->holds == file)
				file->source = content_open_file(holder->path, O_RDONLY);
		if (file->source < 0)
			file->source = content_open_old(&undo->selection, file->old);
		for (struct undo_path *name = file->names; name && file->source < 0;
		     name = name->next_name)
			check(undo, name, -1);
	}
}

static bool is_in_the_way(const struct undo_path *path)
{
	for (; path && is_going(path); path = path->parent) {
		if (!path->old->state.mode && text_is(path_name(path->path), UNDO_DRAFT))
			return true;
		if (path->old->state.mode)
			return S_ISDIR(path->old->state.mode) != S_ISDIR(path->now.actual.mode);
	}
	return false;
}

/* Whether its content would go with it, since the name that it was moved from did not come back. */
static bool is_last_copy(const struct undo_path *path)
{
	const struct undo_file *file = path->holds;

	for (const struct undo_path *name = file ? file->names : NULL; name; name = name->next_name)
		if (name->outcome == OUTCOME_LEAVE && !file->placed)
			return true;
	return false;
}

static bool has_failed_in_repository(const struct undo *undo)
{
	for (size_t i = 0; i < undo->count; i++)
		if (undo->paths[i]->outcome == OUTCOME_LEAVE && undo->paths[i]->why &&
		    undo_git_folder_length(undo->paths[i]->path))
			return true;
	return false;
}

static void remove_paths(struct undo *undo, bool only_in_the_way)
{
	const bool spares_git = !only_in_the_way && has_failed_in_repository(undo);

	for (size_t i = undo->count; i-- > 0;) {
		struct undo_path *path = undo->paths[i];

		if (!is_going(path) || (only_in_the_way && !is_in_the_way(path)))
			continue;
		if (is_last_copy(path))
			undo_leave(path, "it was moved here from a path that is left alone");
		else if (spares_git && !path->old->state.mode && undo_git_folder_length(path->path))
			undo_leave(path, "a part of its repository could not be restored");
		else if (!path->old->state.mode)
			finish(undo, path, path->now.actual.mode ? undo_remove(undo, path) : 0);
		else if (only_in_the_way && path->now.actual.mode)
			check(undo, path, undo_remove(undo, path));
	}
}

static bool is_object(const struct undo_path *path)
{
	return strstr(path->path, ".git/objects/");
}

static void restore_deleted_files(struct undo *undo, bool objects)
{
	struct undo_path *batch[BATCH_FILES];
	size_t count = 0;

	for (size_t i = 0; i < undo->count; i++) {
		struct undo_path *path = undo->paths[i];

		if (is_going(path) && !path->now.actual.mode && path->old->content &&
		    path->old->state.size && path->old->state.links == 1 &&
		    (!objects || is_object(path)))
			batch[count++] = path;
		if (count == BATCH_FILES || (count && i + 1 == undo->count)) {
			undo_copy_batch(undo, batch, count);
			count = 0;
		}
	}
}

static void restore_files(struct undo *undo, bool objects)
{
	restore_deleted_files(undo, objects);
	for (size_t i = 0; i < undo->count; i++) {
		struct undo_path *path = undo->paths[i];
		struct undo_file *file = path->file;

		if (!is_going(path) || !path->old->state.mode || S_ISDIR(path->old->state.mode) ||
		    (objects && !is_object(path)))
			continue;
		if (!file)
			finish(undo, path, undo_make(undo, path));
		else if (file->placed && undo_link(undo, path) == 0)
			path->outcome = OUTCOME_RESTORED;
		else
			finish(undo, path, undo_copy(undo, path));
		if (file && !file->placed && path->outcome == OUTCOME_RESTORED)
			file->placed = path;
	}
}

static void set_folder_modes(struct undo *undo)
{
	for (size_t i = undo->count; i-- > 0;) {
		struct undo_path *path = undo->paths[i];
		const uint32_t mode = is_going(path) ? path->old->state.mode : path->shut_mode;

		if (!S_ISDIR(mode) || !S_ISDIR(path->now.actual.mode))
			continue;
		const int rc =
			mode == path->now.actual.mode ? 0 : undo_set_folder_mode(undo, path, mode);
		if (is_going(path))
			finish(undo, path, rc);
	}
}

static void remove_draft(struct undo *undo, const struct undo_path *path)
{
	const struct later_note *later = later_runs_find(&undo->selection.later, path->path);

	if (later && later->run->undoes && later->run->state != PAST_RUN_ENDED)
		unlinkat(open_folder_of(&undo->folder, path->path), UNDO_DRAFT, 0);
}

void undo_apply(struct undo *undo)
{
	for (size_t i = 0; i < undo->count; i++) {
		if (is_going(undo->paths[i]) && undo->paths[i]->parent)
			undo_open_up(undo, undo->paths[i]->parent);
		remove_draft(undo, undo->paths[i]);
	}
	make_folders(undo);
	for (size_t i = 0; i < undo->file_count; i++)
		if (undo->files[i]->holders && is_wanted(undo->files[i]))
			reuse_file(undo, undo->files[i]);
	hold_sources(undo);
	remove_paths(undo, true);
	make_folders(undo);
	restore_files(undo, true);
	restore_files(undo, false);
	remove_paths(undo, false);
	set_folder_modes(undo);
	for (size_t i = 0; i < undo->count; i++)
		undo_leave(undo->paths[i], "its folder could not be restored");
}

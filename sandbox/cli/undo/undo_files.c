/* Finds, for each regular file as it was, the names that it had and those that hold it now. */
#include "sandbox/cli/undo/undo.h"

enum { SEARCH_MAX_ENTRIES = 1000000, SEARCH_MAX_DEPTH = 64, TIME_STEP_NS = 1000 };

struct search {
	struct undo *undo;
	struct map files; /* by file_key() */
	struct map
		missing; /* those with names that are not known, by the inode they may have now */
	struct map last; /* the run's last note of each of those, by file_key() */
	size_t entries;
};

static void add_name(struct undo_file *file, struct undo_path *path)
{
	path->file = file;
	path->next_name = file->names;
	file->names = path;
}

static void add_holder(struct undo_file *file, struct undo_path *path)
{
	path->holds = file;
	path->next_holder = file->holders;
	file->holders = path;
}

/* Where an inode's number came again, the earlier file has gone, and its content was kept. */
static void group_names(struct search *search)
{
	struct undo *undo = search->undo;
	struct map by_note = { 0 };
	char key[FILE_KEY_SIZE];

	for (size_t i = 0; i < undo->count; i++) {
		const struct path_note *old = undo->paths[i]->old;

		if (!S_ISREG(old->state.mode))
			continue;
		snprintf(key, sizeof(key), "%tx", old - undo->selection.run->notes);
		struct undo_file *file = map_get(&by_note, key);
		if (!file) {
			file = arena_alloc(&undo->arena, sizeof(*file));
			*file = (struct undo_file){ old, .source = -1 };
			undo->files = mem_grow(undo->files, undo->file_count, &undo->file_capacity,
					       sizeof(void *));
			undo->files[undo->file_count++] = file;
			map_put(&by_note, key, file);
			const struct undo_file *other =
				map_get(&search->files, file_key(key, &old->state));
			if (!other || other->old < old)
				map_put(&search->files, key, file);
		}
		add_name(file, undo->paths[i]);
	}
	map_release(&by_note, NULL);
}

/* A file with one name that was destroyed, or empty, may have passed its number on. */
static bool may_hold(const struct undo_file *file, const struct undo_path *path)
{
	const struct file_state *old = &file->old->state, *now = &path->now.traced;

	if (old->links > 1 || (old->size && !file->old->content))
		return file->old->content || path->now.actual.size >= old->size;
	/* It may have to be rewritten in place, and then each of its names changes. */
	return path->file == file || path->now.actual.links > 1 ||
	       (now->size == old->size && now->modified_ns == old->modified_ns);
}

static void group_holders(struct search *search)
{
	char key[FILE_KEY_SIZE];

	for (size_t i = 0; i < search->undo->count; i++) {
		struct undo_path *path = search->undo->paths[i];
		struct undo_file *file =
			S_ISREG(path->now.traced.mode) && path->is_runs
				? map_get(&search->files, file_key(key, &path->now.traced))
				: NULL;

		if (file && may_hold(file, path))
			add_holder(file, path);
	}
}

static const char *number_key(char key[FILE_KEY_SIZE], uint64_t inode)
{
	return file_key(key, &(struct file_state){ .inode = inode });
}

static void list_missing(struct search *search)
{
	const struct past_run *run = search->undo->selection.run;
	char key[FILE_KEY_SIZE];

	for (size_t i = 0; i < search->undo->file_count; i++) {
		struct undo_file *file = search->undo->files[i];
		bool wanted = false;
		uint32_t count = 0;

		for (const struct undo_path *name = file->names; name; name = name->next_name) {
			wanted |= name->outcome == OUTCOME_RESTORE;
			count++;
		}
		if (wanted && count < file->old->state.links)
			map_put(&search->missing, number_key(key, file->old->state.inode), file);
	}
	for (size_t i = 0; search->missing.count && i < run->note_count; i++)
		if (S_ISREG(run->notes[i].state.mode) && run->notes[i].kind != NOTE_RESTORES &&
		    map_get(&search->missing, number_key(key, run->notes[i].state.inode)))
			map_put(&search->last, file_key(key, &run->notes[i].state), &run->notes[i]);
}

/* The run changed it, if at all, through another name. */
static void try_name(struct search *search, const char *path)
{
	struct undo *undo = search->undo;
	const struct selection *selection = &undo->selection;
	char key[FILE_KEY_SIZE];
	struct present now;

	present_init(&now, selection, &undo->folder, path);
	present_release(&now);
	const struct path_note *last = map_get(&search->last, file_key(key, &now.traced));
	struct undo_file *file = map_get(&search->files, key);
	if (!last || !file || !S_ISREG(now.traced.mode))
		return;
	const struct path_change change = { .new = last->kind == NOTE_AFTER || last->next ? last
											  : NULL };
	const bool is_old = present_is(&now, selection, file->old);
	if (!is_old &&
	    ((last->foreign && last->foreign > file->old) ||
	     !(now.undone_by || now.half_restored || present_is_left(&now, selection, &change))))
		return;
	struct undo_path *added =
		undo_add_path(undo, arena_strndup(&undo->arena, path, strlen(path)), file->old);
	added->is_runs = true;
	added->differs = !is_old;
	added->outcome = is_old ? OUTCOME_NOTHING : OUTCOME_RESTORE;
	add_name(file, added);
	add_holder(file, added);
}

static void search_folder(struct search *search, struct buf *path, int depth)
{
	int fd =
		open(path->len ? path->data : "/", O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const size_t len = path->len;
	char key[FILE_KEY_SIZE];

	for (const struct dirent *entry;
	     folder && search->entries++ < SEARCH_MAX_ENTRIES && (entry = readdir(folder));) {
		if (text_is(entry->d_name, ".") || text_is(entry->d_name, "..") ||
		    text_is(entry->d_name, UNDO_DRAFT))
			continue;
		buf_printf(path, "/%s", entry->d_name);
		if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
		    depth < SEARCH_MAX_DEPTH)
			search_folder(search, path, depth + 1);
		if (entry->d_type != DT_DIR && !map_get(&search->undo->by_path, path->data) &&
		    (map_get(&search->missing, number_key(key, entry->d_ino)) ||
		     later_runs_find(&search->undo->selection.later, path->data)))
			try_name(search, path->data);
		buf_set_len(path, len);
	}
	if (folder)
		closedir(folder);
}

/*
 * With a new time, a program's old output would pass for up to date, and git would trust an index
 * that is older than it seems.
 */
static bool keeps_its_time(const struct undo_file *file)
{
	const char *path = file->names->path;

	for (const struct undo_path *name = file->names; name; name = name->next_name)
		if (name->now.traced.modified_ns == file->old->state.modified_ns)
			return false;
	return undo_git_folder_length(path) ||
	       text_list_matches("*.o *.obj *.lo *.a *.so *.rlib *.class *.pyc *.gch *.pch", path);
}

static int by_old_time(const void *one, const void *other)
{
	const int64_t first = (*(struct undo_file *const *)one)->old->state.modified_ns;
	const int64_t second = (*(struct undo_file *const *)other)->old->state.modified_ns;

	return (first > second) - (first < second);
}

/* Each is newer than anything built from the run's version, and they keep their order. */
static void choose_times(struct undo *undo)
{
	int64_t time_ns = (clock_wall_ms() + 1) * 1000000;

	if (undo->file_count)
		qsort(undo->files, undo->file_count, sizeof(void *), by_old_time);
	for (size_t i = 0; i < undo->file_count; i++) {
		struct undo_file *file = undo->files[i];

		if (i > 0 && by_old_time(&undo->files[i - 1], &undo->files[i]))
			time_ns += TIME_STEP_NS;
		file->time_ns = keeps_its_time(file) ? file->old->state.modified_ns : time_ns;
	}
}

void undo_find_files(struct undo *undo)
{
	const char *folder = undo->selection.run->folder;
	struct search search = { .undo = undo };
	struct buf path = BUF_INIT;

	group_names(&search);
	group_holders(&search);
	list_missing(&search);
	buf_add_text(&path, folder[1] ? folder : "");
	if (search.missing.count)
		search_folder(&search, &path, 0);
	choose_times(undo);
	buf_release(&path);
	map_release(&search.files, NULL);
	map_release(&search.missing, NULL);
	map_release(&search.last, NULL);
}

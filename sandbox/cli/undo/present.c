#include "sandbox/cli/undo/present.h"

#include "sandbox/cli/undo/content.h"

/* A run touches its log every 0.2 s while it is at work, and an undo before each change. */
#define KILLED_RUN_SLACK_NS INT64_C(250000000)
#define KILLED_UNDO_SLACK_NS INT64_C(5000000000)

int open_folder_of(struct open_folder *folder, const char *path)
{
	const size_t len = (size_t)(path_name(path) - path);

	if (folder->path && strncmp(folder->path, path, len) == 0 && !folder->path[len] &&
	    (folder->fd >= 0 || folder->remembers_absence)) {
		errno = ENOENT;
		return folder->fd;
	}
	open_folder_release(folder);
	/* With its last slash, a link in the last part fails too. */
	char *name = mem_strndup(path, len);
	folder->fd = path_open(AT_FDCWD, name);
	if (folder->fd >= 0 || errno == ENOENT)
		folder->path = name;
	else
		free(name);
	return folder->fd;
}

void open_folder_release(struct open_folder *folder)
{
	if (folder->path)
		fd_close(folder->fd);
	free(folder->path);
	folder->path = NULL;
}

bool states_look_alike(const struct file_state *state, const struct file_state *other)
{
	return state->mode == other->mode &&
	       (!S_ISREG(state->mode) ||
		(state->size == other->size && state->modified_ns == other->modified_ns));
}

static bool is_result_of(const struct present *present, const struct later_note *restores)
{
	struct file_state result = restores->note->state;

	if (S_ISLNK(result.mode))
		return text_is(present->link, restores->note->text);
	result.modified_ns = restores->note->number;
	if (states_look_alike(&present->traced, &result))
		return true;
	/* A file system with a coarse clock has cut the time short. */
	if (restores->result && result.modified_ns > restores->result->state.modified_ns &&
	    result.modified_ns - KILLED_UNDO_SLACK_NS < restores->result->state.modified_ns &&
	    restores->result->state.modified_ns % 10000000 == 0)
		result.modified_ns = restores->result->state.modified_ns;
	return states_look_alike(&present->traced, &result);
}

static void trace(struct present *present, const struct selection *selection,
		  const struct later_note *from)
{
	for (const struct later_note *later = from; later; later = later->previous) {
		if (later->note->kind != NOTE_RESTORES || !is_result_of(present, later))
			continue;
		present->traced = later->note->state;
		present->restored = true;
		if (text_is(later->run->undoes, selection->run->id))
			present->undone_by = later->run;
	}
}

/* An undo's change starts with one or more `restores`. Returns the start of its last change. */
static const struct path_note *find_last_change(const struct past_run *undo)
{
	const struct path_note *note = undo->notes + undo->note_count;

	while (note > undo->notes && note[-1].kind != NOTE_RESTORES)
		note--;
	while (note > undo->notes && note[-1].kind == NOTE_RESTORES)
		note--;
	return note;
}

/* A file that was being moved back, or mended in place, is still the one that was there. */
static void trace_mended(struct present *present, const struct selection *selection,
			 const struct past_run *undo, const struct path_note *from)
{
	for (const struct path_note *note = from; note < undo->notes + undo->note_count; note++) {
		if (note->kind != NOTE_BEFORE || note->state.inode != present->actual.inode)
			continue;
		const struct later_note *later = later_runs_find(&selection->later, note->path);
		while (later && later->run != undo)
			later = later->previous;
		while (later && later->run == undo)
			later = later->previous;
		present->half_restored = true;
		present->traced = note->state;
		trace(present, selection, later);
		return;
	}
}

/* It notes a path before it changes it. */
static bool has_touched(const struct later_note *later, const struct past_run *undo,
			const struct file_state *actual)
{
	const struct path_note *first = NULL;

	for (; later; later = later->previous)
		if (later->run == undo && later->note->kind == NOTE_BEFORE)
			first = later->note;
	return first && !file_state_is_same(&first->state, actual);
}

static void find_half_restored(struct present *present, const struct selection *selection,
			       const struct later_note *newest)
{
	for (const struct later_note *later = newest; later && !present->half_restored;
	     later = later->previous) {
		const struct past_run *undo = later->run;

		if (later->note->kind != NOTE_RESTORES)
			continue;
		/* An undo that ended has failed in the middle of it, as on a full disk. */
		if (undo->state == PAST_RUN_ENDED && text_is(undo->undoes, selection->run->id) &&
		    S_ISREG(later->note->state.mode) && later->result &&
		    file_state_is_same(&later->result->state, &present->actual)) {
			if (!has_touched(newest, undo, &present->actual))
				continue;
			trace_mended(present, selection, undo, later->note);
		}
		if (undo->state == PAST_RUN_ENDED || present->undone_by)
			return;
		if (!text_is(undo->undoes, selection->run->id) ||
		    !S_ISREG(later->note->state.mode) || later->note < find_last_change(undo) ||
		    !has_touched(newest, undo, &present->actual))
			continue;
		if (present->actual.changed_ns - KILLED_UNDO_SLACK_NS <= undo->ended_ns)
			trace_mended(present, selection, undo, find_last_change(undo));
		/* A new file has no mode until it is whole. */
		if (!present->half_restored && present->actual.mode == S_IFREG) {
			present->half_restored = true;
			present->traced.inode = 0;
		}
	}
}

/* A file that was touched, or written again with the same bytes, stands for what the run left. */
static void trace_touched(struct present *present, const struct selection *selection,
			  const char *path)
{
	const struct path_change *change = run_changes_find(&selection->changes, path);
	const char *noted = map_get(&selection->run->digests, path);
	const struct file_state *actual = &present->actual;
	char digest[HASH_HEX_SIZE];

	if (!noted || !change || !change->new || change->new->next ||
	    change->new->kind != NOTE_AFTER || actual->size != change->left.size ||
	    file_state_is_same(actual, &change->left) ||
	    (actual->inode != change->left.inode && actual->links + change->left.links > 2) ||
	    content_digest(path, actual, digest) < 0 || !text_is(digest, noted))
		return;
	present->traced.inode = change->left.inode;
	present->traced.modified_ns = change->left.modified_ns;
}

void present_init(struct present *present, const struct selection *selection,
		  struct open_folder *folder, const char *path)
{
	const struct later_note *later = later_runs_find(&selection->later, path);
	const int fd = open_folder_of(folder, path);

	*present = (struct present){ .in_folder = fd >= 0 };
	if (fd < 0 ? errno != ENOENT && errno != ENOTDIR && errno != ELOOP
		   : file_state_read(&present->actual, fd, path_name(path)) < 0) {
		present->error = errno;
		return;
	}
	if (S_ISLNK(present->actual.mode))
		present->link = path_read_link(path);
	present->traced = present->actual;
	trace(present, selection, later);
	if (S_ISREG(present->actual.mode) && !present->restored)
		find_half_restored(present, selection, later);
	if (S_ISREG(present->actual.mode) && !present->restored && !present->half_restored)
		trace_touched(present, selection, path);
}

void present_release(struct present *present)
{
	free(present->link);
	present->link = NULL;
}

bool present_is(const struct present *present, const struct selection *selection,
		const struct path_note *note)
{
	const struct file_state *state = &note->state;

	if (present->error || present->half_restored || !states_look_alike(&present->traced, state))
		return false;
	if (S_ISLNK(state->mode))
		return text_is(present->link, note->text);
	return !S_ISREG(state->mode) || present->traced.inode == state->inode ||
	       !selection->inodes_hold;
}

bool present_is_left(const struct present *present, const struct selection *selection,
		     const struct path_change *change)
{
	const struct past_run *run = selection->run;
	const struct file_state *state = &present->traced;
	const int64_t end =
		run->ended_ns + (run->state == PAST_RUN_KILLED ? KILLED_RUN_SLACK_NS : 0);

	if (change->new)
		return present_is(present, selection, change->new);
	if (present->error || run->state == PAST_RUN_LIVE || S_ISDIR(state->mode))
		return !present->error;
	/* An undo that adds or removes another name of the file moves its time of change. */
	return state->changed_ns <= end ||
	       (selection->later.has_undo && state->modified_ns <= end && S_ISREG(state->mode));
}

enum { CONTENT_KEY_SIZE = 64 };

static const char *content_key(char key[CONTENT_KEY_SIZE], const struct file_state *state)
{
	snprintf(key, CONTENT_KEY_SIZE, "%" PRIx64 ":%" PRIx64 ":%" PRIx64, state->inode,
		 state->size, (uint64_t)state->modified_ns);
	return key;
}

static void index_path(const char *path, void *newest, void *arg)
{
	struct selection *selection = arg;
	char key[CONTENT_KEY_SIZE];

	(void)path;
	for (const struct later_note *later = newest; later; later = later->previous) {
		const struct path_note *note = later->note;
		struct present then = { .traced = note->state };

		if (note->kind != NOTE_BEFORE || !note->content || note->content->kind != NOTE_KEPT)
			continue;
		map_put(&selection->kept_later, content_key(key, &then.traced), (void *)later);
		trace(&then, selection, later->previous);
		map_put(&selection->kept_later, content_key(key, &then.traced), (void *)later);
	}
}

void present_index_kept_later(struct selection *selection)
{
	map_each(&selection->later.paths, index_path, selection);
}

int present_open_kept_later(const struct selection *selection, const char *path,
			    const struct file_state *state)
{
	char key[CONTENT_KEY_SIZE];
	const struct later_note *later = map_get(&selection->kept_later, content_key(key, state));

	if (later || selection->inodes_hold)
		return later ? content_open_kept(later->run, later->note) : -1;
	for (later = later_runs_find(&selection->later, path); later; later = later->previous) {
		struct present then = { .traced = later->note->state };

		trace(&then, selection, later->previous);
		if (later->note->kind == NOTE_BEFORE && later->note->content &&
		    states_look_alike(&then.traced, state))
			return content_open_kept(later->run, later->note);
	}
	return -1;
}

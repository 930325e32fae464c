#include "policy/journal/run_changes.h"

bool change_scope_has(const struct change_scope *scope, const char *path)
{
	for (size_t i = 0; scope->paths && i < scope->paths->count; i++)
		if (path_within(path, scope->paths->items[i]))
			return true;
	return !scope->paths || !scope->paths->count;
}

bool path_change_is_of_file(const struct path_change *change)
{
	const uint32_t old = change->old->state.mode, new = change->left.mode;

	return (old && !S_ISDIR(old)) || (new && !S_ISDIR(new));
}

/* Follows the path's notes up to its first `before` at or past end. */
static void find_new(struct path_change *change, const struct path_note *end)
{
	const struct path_note *last = change->first;

	while (last->next && (last->next < end || last->next->kind == NOTE_AFTER)) {
		last = last->next;
		change->interrupted |= last->foreign == last;
	}
	if (last->kind == NOTE_BEFORE) {
		change->new = last->next;
	} else if (last->latest == last || last->latest >= end) {
		change->new = last->latest->kind == NOTE_AFTER && !last->next ? last->latest : last;
	} else {
		change->new = last->latest->kind == NOTE_AFTER || last->latest->next ? last->latest
										     : NULL;
		change->interrupted |= last->latest->foreign && last->latest->foreign > last;
	}
	if (change->new)
		change->left = change->new->state;
	else
		(void)!file_state_read_path(&change->left, change->path);
}

/*
 * A file may have changed through one name before another was first noted. An inode's number can
 * come again, so a file stands for no more names than it had.
 */
static const struct path_note *find_old(struct map *files, const struct path_note *first)
{
	struct shared {
		const struct path_note *note;
		uint32_t names;
	} * file;
	char key[40];

	if (!S_ISREG(first->state.mode) || (first->state.links < 2 && !files->count))
		return first;
	snprintf(key, sizeof(key), "%" PRIx64 ":%" PRIx64, first->state.device, first->state.inode);
	file = map_get_or_add(files, key, sizeof(*file));
	if (!file->note || file->names >= file->note->state.links)
		*file = (struct shared){ first, 0 };
	file->names++;
	return file->note;
}

static enum change_kind kind_of(const struct path_change *change)
{
	const struct file_state *old = &change->old->state, *new = &change->left;

	if (!old->mode || !new->mode)
		return old->mode ? CHANGE_DELETED : new->mode ? CHANGE_MADE : CHANGE_NONE;
	if (old->mode != new->mode)
		return CHANGE_MODIFIED;
	if (S_ISLNK(old->mode) && change->new)
		return text_is(change->old->text, change->new->text) ? CHANGE_NONE
								     : CHANGE_MODIFIED;
	if (S_ISDIR(old->mode) || S_ISFIFO(old->mode))
		return CHANGE_NONE;
	/* Within one tick of the clock, two contents can have the same size and time. */
	if (file_state_is_same(old, new) && change->old->content && old->size &&
	    old->changed_ns != new->changed_ns)
		return CHANGE_MODIFIED;
	return file_state_is_same(old, new) ? CHANGE_NONE : CHANGE_MODIFIED;
}

void path_change_settle(struct path_change *change, const struct path_note *note)
{
	change->new = note;
	change->left = note->state;
	change->kind = kind_of(change);
}

static int by_path(const void *one, const void *other)
{
	return strcmp(((const struct path_change *)one)->path,
		      ((const struct path_change *)other)->path);
}

static bool is_first(const struct path_note *note, const struct path_note *start)
{
	const struct path_note *earlier = note->previous;

	if (note->kind != NOTE_BEFORE)
		return false;
	while (earlier && earlier->kind != NOTE_BEFORE)
		earlier = earlier->previous;
	return !earlier || earlier < start;
}

void run_changes_init(struct run_changes *changes, const struct past_run *run,
		      const struct change_scope *scope)
{
	const size_t start = scope->since ? run->steps[scope->since - 1].first_note : 0;
	const size_t end = scope->until && scope->until < run->step_count
				   ? run->steps[scope->until].first_note
				   : run->note_count;
	struct map files = { 0 };
	size_t capacity = 0;

	*changes = (struct run_changes){ 0 };
	for (size_t i = start; i < end; i++) {
		const struct path_note *note = &run->notes[i];

		if (!is_first(note, &run->notes[start]))
			continue;
		struct path_change change = { note->path, .first = note,
					      .old = find_old(&files, note) };
		const struct path_note *content = change.old->content;
		if (!change_scope_has(scope, note->path))
			continue;
		find_new(&change, run->notes + end);
		change.kind = kind_of(&change);
		if (change.kind == CHANGE_NONE && !scope->with_unchanged)
			continue;
		if (content && content->kind == NOTE_LOST && change.old->state.size)
			change.lost = content->text;
		changes->items =
			mem_grow(changes->items, changes->count, &capacity, sizeof(change));
		changes->items[changes->count++] = change;
	}
	if (changes->count)
		qsort(changes->items, changes->count, sizeof(*changes->items), by_path);
	map_release(&files, free);
}

void run_changes_release(struct run_changes *changes)
{
	free(changes->items);
	*changes = (struct run_changes){ 0 };
}

struct path_change *run_changes_find(const struct run_changes *changes, const char *path)
{
	const struct path_change key = { .path = path };

	return changes->count ? bsearch(&key, changes->items, changes->count, sizeof(key), by_path)
			      : NULL;
}

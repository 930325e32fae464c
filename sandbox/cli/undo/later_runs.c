#include "sandbox/cli/undo/later_runs.h"

/* No file system's clock is coarser. */
enum { CLOCK_SLACK_MS = 2000, TICK_NS = 10000000 };

static void index_run(struct later_runs *later, const struct past_run *run)
{
	for (size_t i = 0; i < run->note_count; i++) {
		const struct path_note *note = &run->notes[i];

		if (note->kind == NOTE_AFTER && run->undoes) {
			struct later_note *last = map_get(&later->paths, note->path);

			while (last && last->run == run && last->note->kind != NOTE_RESTORES)
				last = (struct later_note *)last->previous;
			if (last && last->run == run)
				last->result = note;
		}
		if (note->kind != NOTE_BEFORE && note->kind != NOTE_RESTORES)
			continue;
		struct later_note *added = arena_alloc(&later->arena, sizeof(*added));
		*added = (struct later_note){ run, note, NULL,
					      map_put(&later->paths, note->path, added) };
	}
}

/* Returns the size of a log that may have been written since the run began, or else 0. */
static uint64_t size_if_recent(const char *path, const struct past_run *run)
{
	char *log = mem_printf("%s.log", path);
	struct file_state state;
	const bool is_recent = file_state_read(&state, AT_FDCWD, log) == 0 &&
			       (strcmp(path, run->path) > 0 ||
				state.modified_ns / 1000000 + CLOCK_SLACK_MS >= run->started_ms);

	free(log);
	return is_recent && !text_is(path, run->path) ? state.size : 0;
}

int later_runs_init(struct later_runs *later, const struct past_run *run, struct error *err)
{
	struct strlist paths = STRLIST_INIT;
	uint64_t room = PAST_RUN_MAX_BYTES;
	size_t capacity = 0;
	const int rc = past_run_list(&paths, err);

	for (size_t i = paths.count; i-- > 0;) {
		const uint64_t size = size_if_recent(paths.items[i], run);
		struct past_run *other =
			size && size <= room ? past_run_new(paths.items[i], ERROR_IGNORED) : NULL;

		if (!other || (other->undoes && other->started_ms < run->started_ms) ||
		    (other->state != PAST_RUN_LIVE && other->started_ms < run->started_ms &&
		     other->ended_ns / 1000000 < run->started_ms) ||
		    past_run_read(other, ERROR_IGNORED) < 0) {
			past_run_free(other);
			continue;
		}
		room -= size;
		later->runs = mem_grow(later->runs, later->count, &capacity, sizeof(void *));
		later->runs[later->count++] = other;
		later->has_undo |= other->undoes != NULL;
		index_run(later, other);
	}
	strlist_release(&paths);
	return rc;
}

void later_runs_release(struct later_runs *later)
{
	for (size_t i = 0; i < later->count; i++)
		past_run_free(later->runs[i]);
	free(later->runs);
	map_release(&later->paths, NULL);
	arena_release(&later->arena);
}

const struct later_note *later_runs_find(const struct later_runs *later, const char *path)
{
	return later->paths.count ? map_get(&later->paths, path) : NULL;
}

bool later_runs_cover(const struct later_runs *later, int64_t time_ns)
{
	for (size_t i = 0; i < later->count; i++)
		if (time_ns >= later->runs[i]->started_ms * 1000000 - TICK_NS &&
		    time_ns <= later->runs[i]->ended_ns)
			return true;
	return false;
}

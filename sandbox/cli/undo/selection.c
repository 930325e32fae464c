#include "sandbox/cli/undo/selection.h"

#include "policy/base/options.h"
#include "policy/base/real_path.h"
#include "sandbox/cli/undo/present.h"

#include <sys/file.h>

const char *file_key(char key[FILE_KEY_SIZE], const struct file_state *state)
{
	snprintf(key, FILE_KEY_SIZE, "%" PRIx64 ":%" PRIx64, state->device, state->inode);
	return key;
}

const char *selection_show(const struct selection *selection, const char *path)
{
	const size_t len = strlen(selection->cwd);

	if (len == 1 || !path_within(path, selection->cwd))
		return path;
	return path[len] ? path + len + 1 : ".";
}

static bool is_noted(const struct selection *selection, const char *path)
{
	for (size_t i = 0; i < selection->changes.count; i++)
		if (path_within(selection->changes.items[i].path, path))
			return true;
	return false;
}

/* The text comes first, since a link on the way may be one that the run made. */
static int add_path(struct selection *selection, const char *word, struct error *err)
{
	char *path = path_resolve(selection->cwd, word);

	if (!is_noted(selection, path)) {
		free(path);
		path = real_path_of(selection->cwd, word);
	}
	strlist_take(&selection->paths, path);
	if (is_noted(selection, path) || access(path, F_OK) == 0)
		return 0;
	return error_set(err, "there is no \"%s\", and the run did not change it", word);
}

static void add_name(struct selection *selection, const struct file_state *state, const char *path)
{
	char key[FILE_KEY_SIZE];

	if (S_ISREG(state->mode))
		strlist_add(map_get_or_add(&selection->names, file_key(key, state),
					   sizeof(struct strlist)),
			    path);
}

/* No copy has the time of change. A later run may have been the last to see the file. */
static bool is_no_copy(const struct selection *selection, const struct path_change *change)
{
	const struct later_note *later = later_runs_find(&selection->later, change->path);
	struct file_state seen;

	if (file_state_read(&seen, AT_FDCWD, change->path) < 0)
		return false;
	for (; later; later = later->previous)
		if (later->note->kind == NOTE_BEFORE)
			seen = later->note->state;
	return seen.inode == change->left.inode && seen.changed_ns == change->left.changed_ns;
}

/* How a killed run left a path is how the next run, or an undo, found it. */
static void settle(const struct selection *selection, struct path_change *change)
{
	const struct later_note *first = NULL;

	for (const struct later_note *later = later_runs_find(&selection->later, change->path);
	     later; later = later->previous)
		if (later->note->kind == NOTE_BEFORE &&
		    later->run->started_ms >= selection->run->ended_ns / 1000000)
			first = later;
	if (first && selection->run->state != PAST_RUN_LIVE &&
	    present_is_left(&(struct present){ .traced = first->note->state }, selection, change))
		path_change_settle(change, first->note);
}

/* Whether the other run found nothing at the path, and made the file that the run saw there. */
static bool has_made(const struct later_note *later, const struct file_state *left)
{
	const struct path_note *after = later->note->next;

	while (after && after->kind != NOTE_AFTER)
		after = after->next;
	return !later->note->state.mode && left->mode && !S_ISDIR(left->mode) &&
	       (!after || (after->state.inode == left->inode &&
			   after->state.modified_ns == left->modified_ns));
}

static int64_t step_start_ns(const struct past_run *run, const struct path_note *before)
{
	const size_t step = (size_t)before->number;

	return (step && step <= run->step_count ? run->steps[step - 1].started_ms
						: run->started_ms) *
	       1000000;
}

/* Whether a file had this state after the run's last note of its path, and before it was left. */
static bool is_between(const struct past_run *run, const struct file_state *state,
		       const struct path_note *last, const struct file_state *left)
{
	const bool is_after = last->state.mode ? state->changed_ns > last->state.changed_ns
					       : state->changed_ns >= step_start_ns(run, last) ||
							 state->inode == left->inode;

	return S_ISREG(state->mode) && is_after && state->changed_ns <= left->changed_ns &&
	       !states_look_alike(state, &last->state) && !states_look_alike(state, left);
}

/*
 * The run notes how it left a path a moment after its last call. Another run that found the path in
 * a state between the two has changed it within that moment, and knows better how it was left.
 */
static void settle_shared(const struct selection *selection, struct path_change *change)
{
	const struct later_note *later = later_runs_find(&selection->later, change->path);
	const struct path_note *last = change->first, *earliest = NULL;

	while (later && last->next && (last->next->kind == NOTE_BEFORE || last->next->next))
		last = last->next;
	for (; later; later = later->previous) {
		if (later->run->undoes ||
		    later->run->started_ms * 1000000 >= selection->run->ended_ns)
			continue;
		if (is_between(selection->run, &later->note->state, last, &change->left))
			earliest = later->note;
		if (!has_made(later, &change->left))
			continue;
		/* If both found nothing there, either may have made it. */
		if (!last->state.mode)
			change->interrupted = true;
		else if (last->state.changed_ns < step_start_ns(later->run, later->note))
			earliest = later->note;
	}
	if (earliest)
		path_change_settle(change, earliest);
}

static void index_changes(struct selection *selection)
{
	for (size_t i = 0; i < selection->changes.count; i++) {
		struct path_change *change = &selection->changes.items[i];

		if (!change->new)
			settle(selection, change);
		settle_shared(selection, change);
		add_name(selection, &change->left, change->path);
		if (change->left.inode != change->old->state.inode)
			add_name(selection, &change->old->state, change->path);
		if (!selection->inodes_hold && change->new &&S_ISREG(change->left.mode))
			selection->inodes_hold = is_no_copy(selection, change);
	}
}

static int read_run(struct selection *selection, const char *id, struct error *err)
{
	selection->cwd = getcwd(NULL, 0);
	if (!selection->cwd && !id)
		return error_errno(err, "cannot find the working folder; name the run");
	if (!selection->cwd)
		selection->cwd = mem_strdup("/");
	struct past_run *run = selection->run = past_run_find(id, selection->cwd, err);
	if (!run)
		return -1;
	char *log = mem_printf("%s.log", run->path);
	selection->lock = open(log, O_RDONLY | O_CLOEXEC);
	flock(selection->lock, LOCK_SH | LOCK_NB);
	free(log);
	if (past_run_read(run, err) < 0)
		return -1;
	if (run->max_bytes < 0)
		return error_set(err,
				 "run " SHORT_ID " kept nothing: undo.enabled was false, or its "
				 "calls could not be seen",
				 run->id);
	return 0;
}

static int set_since(struct selection *selection, const char *since, struct error *err)
{
	const struct past_run *run = selection->run;
	int64_t step = 0;

	if (since && text_to_int(since, 1, (int64_t)run->step_count, &step, ERROR_IGNORED) < 0)
		return error_set(err,
				 "--since: run " SHORT_ID " has no step \"%s\"; it has %zu. See "
				 "approvd runs " SHORT_ID,
				 run->id, since, run->step_count, run->id);
	selection->scope = (struct change_scope){ .since = (size_t)step, .with_unchanged = true };
	return 0;
}

int selection_init(struct selection *selection, struct command_line *line, const char *flag_name,
		   bool *flag, struct error *err)
{
	const char *since = NULL;
	const struct option_row rows[] = { { flag_name, .flag = flag },
					   { "since", .value = &since },
					   { 0 } };
	int dashes = 1;

	*selection = (struct selection){ .lock = -1 };
	while (dashes < line->argc && !text_is(line->argv[dashes], "--"))
		dashes++;
	const int first = options_parse(rows, OPTIONS_ANYWHERE, dashes, line->argv, err);
	if (first < 0)
		return -1;
	if (first + 1 < dashes)
		return error_set(err, "unexpected \"%s\"; paths follow --", line->argv[first + 1]);
	if (dashes + 1 == line->argc)
		return error_set(err, "no path follows --");
	const char *id = first < dashes ? line->argv[first] : NULL;
	if (read_run(selection, id, err) < 0) {
		if (id && !selection->run && id[strspn(id, "0123456789abcdef")])
			error_fill(err, 0, "there is no run \"%s\"; paths follow --", id);
		return -1;
	}
	if (set_since(selection, since, err) < 0)
		return -1;
	run_changes_init(&selection->changes, selection->run, &selection->scope);
	for (int i = dashes + 1; i < line->argc; i++)
		if (!line->argv[i][0] ? error_set(err, "a path is empty")
				      : add_path(selection, line->argv[i], err))
			return -1;
	selection->scope.paths = &selection->paths;
	if (later_runs_init(&selection->later, selection->run, err) < 0)
		return -1;
	index_changes(selection);
	present_index_kept_later(selection);
	return 0;
}

static void names_free(void *names)
{
	strlist_release(names);
	free(names);
}

void selection_release(struct selection *selection)
{
	map_release(&selection->kept_later, NULL);
	later_runs_release(&selection->later);
	map_release(&selection->names, names_free);
	run_changes_release(&selection->changes);
	strlist_release(&selection->paths);
	past_run_free(selection->run);
	fd_close(selection->lock);
	free(selection->cwd);
}

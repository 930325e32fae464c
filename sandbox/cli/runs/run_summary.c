#include "sandbox/cli/runs/run_summary.h"

void run_summary_init(struct run_summary *summary, const struct past_run *run)
{
	*summary = (struct run_summary){ .run = run, .home = path_home() };
	run_changes_init(&summary->changes, run, &(struct change_scope){ 0 });
	for (size_t i = 0; i < summary->changes.count; i++) {
		const struct path_change *change = &summary->changes.items[i];

		if (!path_change_is_of_file(change))
			continue;
		if (run_summary_place(summary, change->path) == PLACE_OWN)
			summary->own_files++;
		else
			summary->other_files++;
		summary->losses += change->lost != NULL;
	}
}

void run_summary_release(struct run_summary *summary)
{
	run_changes_release(&summary->changes);
	free(summary->home);
}

/* A workspace or a home may itself lie in a temporary folder. */
enum file_place run_summary_place(const struct run_summary *summary, const char *path)
{
	const char *temporary[] = { jsonx_get_text(summary->run->description, "tmpdir"), "/tmp",
				    "/var/tmp" };
	const char *folder = summary->run->folder, *home = summary->home;

	if (strstr(path, "/.git/"))
		return PLACE_GIT;
	for (size_t i = 0; i < COUNT_OF(temporary); i++) {
		const char *root = temporary[i];

		if (root && path_within(path, root) &&
		    !(path_within(folder, root) && path_within(path, folder)) &&
		    !(path_within(home, root) && path_within(path, home)))
			return PLACE_TEMPORARY;
	}
	return PLACE_OWN;
}

bool run_summary_is_ref(const char *path)
{
	return strstr(path, ".git/refs/heads/") || strstr(path, ".git/refs/tags/") ||
	       text_ends(path, ".git/refs/stash") || text_ends(path, ".git/packed-refs");
}

const char *run_summary_shorten(const struct run_summary *summary, const char *path)
{
	const size_t len = strlen(summary->run->folder);

	return strncmp(path, summary->run->folder, len) == 0 && path[len] == '/' && path[len + 1]
		       ? path + len + 1
		       : path;
}

void run_undoings_add(struct map *undoings, const struct past_run *run)
{
	const struct run_undoing *own = map_get(undoings, run->id);

	if (!run->undoes || (own && own->whole))
		return;
	struct run_undoing *undoing = map_get_or_add(undoings, run->undoes, sizeof(*undoing));
	if (!undoing->by[0])
		text_copy(undoing->by, sizeof(undoing->by), run->id);
	undoing->whole |= !own && run->state == PAST_RUN_ENDED && run->status == 0 &&
			  jsonx_get_flag(run->description, "whole");
}

static const char *name_status(const struct past_run *run, const struct run_undoing *undoing)
{
	if (run->expired)
		return "expired";
	if (undoing)
		return undoing->whole ? "undone" : "partly undone";
	switch (run->state) {
	case PAST_RUN_LIVE:
		return "live";
	case PAST_RUN_KILLED:
	case PAST_RUN_STOPPED:
		return "killed";
	case PAST_RUN_ENDED:
		break;
	}
	return run->status ? "failed" : "done";
}

static const char *find_prompt(const struct past_run *run)
{
	for (size_t i = 0; i < run->step_count; i++)
		if (run->steps[i].prompt)
			return run->steps[i].prompt;
	const char *prompt = jsonx_get_text(run->description, "prompt");
	return prompt ? prompt : jsonx_get_text(run->description, "goal");
}

static void set_time(json_t *row, const char *key, int64_t wall_ms)
{
	char text[CLOCK_TEXT_SIZE];

	clock_format(wall_ms, text);
	jsonx_set_text(row, key, text);
}

static void add_review_figures(json_t *row, const struct past_run *run)
{
	uint64_t refusals = 0, calls = 0, input = 0, output = 0;

	for (size_t i = 0; i < run->verdict_count; i++) {
		const json_t *verdict = run->verdicts[i].fields;

		refusals += !jsonx_get_flag(verdict, "allowed");
		calls += (uint64_t)jsonx_get_int(verdict, "attempts");
		input += (uint64_t)jsonx_get_int(verdict, "input_tokens");
		output += (uint64_t)jsonx_get_int(verdict, "output_tokens");
	}
	jsonx_set_int(row, "refusals", (int64_t)refusals);
	jsonx_set_int(row, "model_calls", (int64_t)calls);
	jsonx_set_int(row, "input_tokens", (int64_t)input);
	jsonx_set_int(row, "output_tokens", (int64_t)output);
}

json_t *run_summary_describe(const struct run_summary *summary, const struct run_undoing *undoing)
{
	const struct past_run *run = summary->run;
	json_t *row = json_object();

	jsonx_set_text(row, "id", run->id);
	set_time(row, "time", run->started_ms);
	jsonx_set_int(row, "time_ms", run->started_ms);
	if (run->state != PAST_RUN_LIVE)
		set_time(row, "end_time", run->ended_ns / 1000000);
	jsonx_set_text(row, "folder", run->folder);
	jsonx_set_text(row, "agent", jsonx_get_text(run->description, "agent"));
	jsonx_set_text(row, "command", jsonx_get_text(run->description, "command"));
	jsonx_set_text(row, "prompt", find_prompt(run));
	jsonx_set_text(row, "status", name_status(run, undoing));
	if (run->state == PAST_RUN_ENDED)
		jsonx_set_int(row, "exit_status", run->status);
	jsonx_set_text(row, "undoes", run->undoes);
	jsonx_set_text(row, "expired", run->expired);
	/* What was not noted is unknown, and not zero. */
	if (!run->expired && run->max_bytes >= 0) {
		jsonx_set_int(row, "files_changed", (int64_t)summary->own_files);
		jsonx_set_int(row, "other_files_changed", (int64_t)summary->other_files);
		jsonx_set_int(row, "losses", (int64_t)summary->losses);
	}
	if (!run->expired)
		add_review_figures(row, run);
	return row;
}

static void add_row(struct run_listing *listing, struct past_run *run, const struct map *undoings)
{
	struct run_summary summary;
	struct error err;

	if (!run->expired && past_run_read(run, &err) < 0) {
		strlist_add(&listing->unreadable, err.text);
		return;
	}
	run_summary_init(&summary, run);
	json_array_append_new(listing->rows,
			      run_summary_describe(&summary, map_get(undoings, run->id)));
	run_summary_release(&summary);
}

int run_listing_init(struct run_listing *listing, const char *cwd, size_t limit, struct error *err)
{
	struct strlist paths = STRLIST_INIT;
	struct map undoings = { 0 };
	int rc = past_run_list(&paths, err);

	*listing = (struct run_listing){ .rows = json_array() };
	for (size_t i = 0; i < paths.count && !listing->more; i++) {
		struct error why;
		struct past_run *run = past_run_new(paths.items[i], &why);

		if (!run) {
			strlist_add(&listing->unreadable, why.text);
			continue;
		}
		run_undoings_add(&undoings, run);
		if (!cwd || past_run_is_here(run, cwd)) {
			listing->more = json_array_size(listing->rows) == limit;
			if (!listing->more)
				add_row(listing, run, &undoings);
		}
		past_run_free(run);
	}
	map_release(&undoings, free);
	strlist_release(&paths);
	return rc;
}

void run_listing_release(struct run_listing *listing)
{
	json_decref(listing->rows);
	strlist_release(&listing->unreadable);
}

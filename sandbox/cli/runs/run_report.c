#include "sandbox/cli/runs/run_report.h"

#include "sandbox/cli/runs/change_list.h"

struct report_limits {
	size_t steps, step_changes, step_refusals, changes, other_changes, losses, retries;
};

static const struct report_limits short_report = { 40, 4, 3, 25, 6, 10, 5 };
static const struct report_limits whole_report = { SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX,
						   SIZE_MAX, SIZE_MAX, SIZE_MAX };

/* Which steps stay when not all do: the highest first. */
enum step_rank {
	RANK_QUIET,
	RANK_MAKES,
	RANK_MODIFIES,
	RANK_DELETES,
	RANK_PROMPTED,
	RANK_REFUSED,
	RANK_COUNT,
};

struct reported_step {
	enum step_rank rank;
	json_t *refused; /* NULL if nothing was */
	size_t refusals;
	bool shown;
};

struct report {
	struct run_summary summary;
	const struct past_run *run;
	const struct report_limits *limits;
	struct reported_step *steps; /* by number; 0 has the refusals that belong to no step */
	size_t last_changing_step, changing_steps;
	json_t *json, *notes, *next;
};

static void find_step_changes(struct run_changes *changes, const struct past_run *run, size_t step)
{
	run_changes_init(changes, run, &(struct change_scope){ .since = step, .until = step });
}

static enum step_rank rank_changes(const struct report *report, size_t step)
{
	static const enum step_rank ranks[] = { [CHANGE_MADE] = RANK_MAKES,
						[CHANGE_MODIFIED] = RANK_MODIFIES,
						[CHANGE_DELETED] = RANK_DELETES };
	enum step_rank rank = RANK_QUIET;
	struct run_changes changes;

	find_step_changes(&changes, report->run, step);
	for (size_t i = 0; i < changes.count; i++)
		if (ranks[changes.items[i].kind] > rank &&
		    (run_summary_place(&report->summary, changes.items[i].path) == PLACE_OWN ||
		     run_summary_is_ref(changes.items[i].path)))
			rank = ranks[changes.items[i].kind];
	run_changes_release(&changes);
	return rank;
}

static void rank_steps(struct report *report)
{
	const struct past_run *run = report->run;

	for (size_t i = 1; i <= run->step_count; i++) {
		report->steps[i].rank = rank_changes(report, i);
		if (report->steps[i].rank != RANK_QUIET) {
			report->last_changing_step = i;
			report->changing_steps++;
		}
		if (run->steps[i - 1].prompt)
			report->steps[i].rank = RANK_PROMPTED;
	}
	for (size_t i = 0; i < run->verdict_count; i++) {
		struct reported_step *step = &report->steps[run->verdicts[i].step];

		if (jsonx_get_flag(run->verdicts[i].fields, "allowed"))
			continue;
		step->rank = RANK_REFUSED;
		step->refused = step->refused ? step->refused : json_array();
		if (step->refusals++ < report->limits->step_refusals)
			json_array_append(step->refused, run->verdicts[i].fields);
	}
}

/* At first no rank takes more than half of what is left, so that refusals cannot hide a delete. */
static void choose_steps(struct report *report)
{
	size_t room = report->limits->steps;

	for (size_t divisor = 2; divisor > 0; divisor--) {
		for (int rank = RANK_COUNT - 1; rank >= 0; rank--) {
			size_t share = room / divisor;

			for (size_t i = report->run->step_count; i > 0 && share > 0; i--) {
				if (report->steps[i].shown || (int)report->steps[i].rank != rank)
					continue;
				report->steps[i].shown = true;
				share--;
				room--;
			}
		}
	}
	report->steps[0].shown = report->steps[0].refusals > 0;
}

static json_t *describe_step(const struct report *report, size_t number)
{
	const struct reported_step *step = &report->steps[number];
	struct run_changes changes = { 0 };
	json_t *json = json_pack("{sI}", "step", (json_int_t)number);
	size_t own, other = 0;

	if (number) {
		const struct past_step *past = &report->run->steps[number - 1];

		find_step_changes(&changes, report->run, number);
		jsonx_set_int(json, "time_ms", past->started_ms);
		jsonx_set_text(json, "label", past->label);
		jsonx_set_text(json, "prompt", past->prompt);
	}
	json_object_set_new(json, "changes",
			    change_list_describe(&report->summary, &changes, true,
						 report->limits->step_changes, &own));
	for (size_t i = 0; i < changes.count; i++)
		other += path_change_is_of_file(&changes.items[i]);
	jsonx_set_int(json, "files_changed", (int64_t)own);
	jsonx_set_int(json, "other_files_changed", (int64_t)(other - own));
	jsonx_set_int(json, "refusals", (int64_t)step->refusals);
	json_object_set_new(json, "refused",
			    step->refused ? json_incref(step->refused) : json_array());
	run_changes_release(&changes);
	return json;
}

static void add_steps(struct report *report)
{
	const size_t count = report->run->step_count;
	json_t *steps = json_array();

	report->steps = mem_alloc((count + 1) * sizeof(*report->steps));
	rank_steps(report);
	choose_steps(report);
	for (size_t i = 0; i <= count; i++) {
		if (report->steps[i].shown)
			json_array_append_new(steps, describe_step(report, i));
		json_decref(report->steps[i].refused);
	}
	free(report->steps);
	jsonx_set_int(report->json, "step_count", (int64_t)count);
	json_object_set_new(report->json, "steps", steps);
}

static void add_changes(struct report *report)
{
	const struct run_summary *summary = &report->summary;
	json_t *lost = json_array();
	size_t count;

	json_object_set_new(report->json, "changes",
			    change_list_describe(summary, &summary->changes, true,
						 report->limits->changes, &count));
	json_object_set_new(report->json, "other_changes",
			    change_list_describe(summary, &summary->changes, false,
						 report->limits->other_changes, &count));
	for (size_t i = 0; i < summary->changes.count; i++) {
		const struct path_change *change = &summary->changes.items[i];

		if (change->lost && json_array_size(lost) < report->limits->losses)
			json_array_append_new(
				lost,
				json_pack("{so so}", "path",
					  jsonx_text(run_summary_shorten(summary, change->path)),
					  "reason", jsonx_text(change->lost)));
	}
	json_object_set_new(report->json, "lost", lost);
}

/* Takes text. */
static void add_note(struct report *report, char *text)
{
	json_array_append_new(report->notes, jsonx_text(text));
	free(text);
}

static void add_notes(struct report *report)
{
	const struct past_run *run = report->run;

	if (run->expired) {
		add_note(report, mem_printf("Its journal has expired: %s.", run->expired));
		return;
	}
	if (run->max_bytes < 0)
		add_note(report, mem_strdup("Its changes were not noted, and cannot be undone."));
	if (run->has_gaps)
		add_note(report, mem_strdup("Its journal could not be written in full, so it may "
					    "have changed more than this shows."));
	if (run->state == PAST_RUN_LIVE)
		add_note(report,
			 mem_strdup("It is still running, and can be undone once it ends."));
	else if (run->state != PAST_RUN_ENDED)
		add_note(report, mem_strdup("It was killed, so some steps have only their "
					    "program's name."));
}

/* Takes command. */
static void add_next(struct report *report, char *command, const char *purpose)
{
	json_array_append_new(report->next, json_pack("{so so}", "command", jsonx_text(command),
						      "purpose", jsonx_text(purpose)));
	free(command);
}

/* The latest refusal of each action, unless that was allowed afterwards. A rule's is final. */
static void add_retries(struct report *report)
{
	struct map seen = { 0 };
	size_t added = 0;

	for (size_t i = report->run->verdict_count; i-- > 0 && added < report->limits->retries;) {
		json_t *verdict = report->run->verdicts[i].fields;
		const char *id = jsonx_get_text(verdict, "id"),
			   *action = jsonx_get_text(verdict, "action");

		if (!id || !*id || id[strspn(id, "0123456789abcdef")] || !action ||
		    map_put(&seen, action, verdict) || jsonx_get_flag(verdict, "allowed") ||
		    text_is(jsonx_get_text(verdict, "decider"), "rule"))
			continue;
		char *purpose = mem_printf("allow one retry of: %s", action);
		add_next(report, mem_printf("approvd approve --retry %.8s", id), purpose);
		free(purpose);
		added++;
	}
	map_release(&seen, NULL);
}

static void add_commands(struct report *report, const struct run_undoing *undoing)
{
	const struct past_run *run = report->run;
	const bool changed = report->summary.changes.count > 0;
	const bool undoable =
		changed && run->state != PAST_RUN_LIVE && !(undoing && undoing->whole);

	if (changed)
		add_next(report, mem_printf("approvd diff %.8s", run->id), "see what it changed");
	if (undoable)
		add_next(report, mem_printf("approvd undo %.8s", run->id), "take it all back");
	if (undoable && report->changing_steps > 1)
		add_next(report,
			 mem_printf("approvd undo %.8s --since %zu", run->id,
				    report->last_changing_step),
			 "take back that step and all after it");
	if (undoing && !run->expired)
		add_next(report, mem_printf("approvd undo %s", undoing->by), "take back the undo");
	add_retries(report);
	if (run->verdict_count || run->expired)
		add_next(report, mem_printf("approvd audit list --run %.8s", run->id),
			 "list its reviews");
}

/* An undo is newer than what it undid. */
static int find_undoings(struct map *undoings, const struct past_run *run, struct error *err)
{
	struct strlist paths = STRLIST_INIT;
	int rc = past_run_list(&paths, err);

	for (size_t i = 0; i < paths.count && !text_is(paths.items[i], run->path); i++) {
		struct past_run *later = past_run_new(paths.items[i], ERROR_IGNORED);

		if (later)
			run_undoings_add(undoings, later);
		past_run_free(later);
	}
	strlist_release(&paths);
	return rc;
}

json_t *run_report_new(const char *id, bool whole, struct error *err)
{
	struct past_run *run = past_run_find(id, NULL, err);
	struct report report = { .run = run, .limits = whole ? &whole_report : &short_report };
	struct map undoings = { 0 };

	if (run && (run->expired || past_run_read(run, err) == 0) &&
	    find_undoings(&undoings, run, err) == 0) {
		const struct run_undoing *undoing = map_get(&undoings, run->id);

		run_summary_init(&report.summary, run);
		report.json = run_summary_describe(&report.summary, undoing);
		json_object_set_new(report.json, "notes", report.notes = json_array());
		add_notes(&report);
		add_steps(&report);
		add_changes(&report);
		json_object_set_new(report.json, "next", report.next = json_array());
		add_commands(&report, undoing);
		run_summary_release(&report.summary);
	}
	map_release(&undoings, free);
	past_run_free(run);
	return report.json;
}

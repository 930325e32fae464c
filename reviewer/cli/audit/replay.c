/* audit replay: past reviews under the present configuration. It only reads the store. */
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/rules/judge.h"
#include "policy/rules/rules.h"
#include "reviewer/cli/audit/past_review.h"
#include "reviewer/cli/audit/subcommand.h"
#include "reviewer/cli/model_eval.h"

/* Each review may cost a call to the model, so the whole history is not the default. */
enum { MODEL_DEFAULT_LIMIT = 200, BATCH = 64, FLUSH_CELLS = 6000 };

static const struct table_column columns[] = {
	{ "ID", .least = 8 }, { .title = "WAS" },       { .title = "NOW" },
	{ .title = "BY" },    { "ACTION", .least = 8 }, { "REASON", .least = 6 },
};

struct replay {
	struct audit_command *command;
	struct model_eval eval;
	int64_t jobs;
	struct progress progress;
	struct table table;
	size_t replayed, changed, calls_saved, failed;
	struct error failure; /* of the first that failed */
};

/* Reviews that wait for the model. */
struct batch {
	const struct past_review *pasts[BATCH];
	json_t *stories[BATCH];
	struct record records[BATCH];
	struct eval_item items[BATCH];
	size_t count;
};

static void print_change(const json_t *row, const char *now, const char *decider,
			 const char *reason)
{
	json_t *change = json_pack("{sO* sO* sO* ss* ss ss so}", "id", json_object_get(row, "id"),
				   "time", json_object_get(row, "time"), "summary",
				   json_object_get(row, "summary"), "was", audit_verdict_word(row),
				   "now", now, "decider", decider, "reason", doc_text(reason));

	doc_print(stdout, change);
	json_decref(change);
}

/* now is a verdict's word, or "reviewed" for what would go to a reviewer that was not asked. */
static void compare(struct replay *replay, const struct past_review *past, const char *now,
		    enum decider decider, const char *reason)
{
	const char *was = audit_verdict_word(past->row), *by = verdict_decider_names[decider];

	if (text_is(was, now))
		return;
	replay->changed++;
	if (replay->command->json) {
		print_change(past->row, now, by, reason);
		return;
	}
	audit_add_id(&replay->table, past->row);
	table_add(&replay->table, was);
	table_add(&replay->table, now);
	table_add(&replay->table, by);
	table_add(&replay->table, doc_get_text(past->row, "summary"));
	table_add(&replay->table, reason);
}

/* A person's answer, and a retry that a person approved, are not the model's to give again. */
static bool is_for_model(const struct replay *replay, const struct past_review *past)
{
	return !replay->command->rules_only && past->record.ask != ASK_PERSON &&
	       !past_review_decided_by(past, "human") && !doc_get_text(past->row, "override_of");
}

/* Returns whether the model is to be asked. */
static bool apply_rules(struct replay *replay, const struct past_review *past)
{
	struct judgement judgement;

	policy_judge(replay->eval.policy->ruleset, &past->record, &judgement);
	if (judgement.decision == DECISION_REVIEW && past->record.ask == ASK_NOBODY)
		judgement.decision = DECISION_DENY;
	if (judgement.decision != DECISION_REVIEW) {
		replay->calls_saved += past_review_decided_by(past, "model human");
		compare(replay, past, judgement.decision == DECISION_DENY ? "denied" : "allowed",
			judgement.decider, judgement.reason);
	} else if (is_for_model(replay, past)) {
		return true;
	} else if (past_review_decided_by(past, "rule routine")) {
		compare(replay, past, "reviewed", DECIDER_NONE, judgement.reason);
	}
	return false;
}

static int batch_add(struct batch *batch, struct audit_source *source,
		     const struct past_review *past, struct error *err)
{
	json_t *story = past_review_story(source, past, err);
	size_t at = batch->count;

	if (!story || record_init(&batch->records[at], json_object_get(story, "record"), err) < 0) {
		json_decref(story);
		return -1;
	}
	batch->pasts[at] = past;
	batch->stories[at] = story;
	batch->items[at] = (struct eval_item){ .record = &batch->records[at],
					       .entries = json_object_get(story, "entries") };
	batch->count++;
	return 0;
}

static void batch_empty(struct batch *batch)
{
	for (; batch->count > 0; batch->count--) {
		record_release(&batch->records[batch->count - 1]);
		json_decref(batch->stories[batch->count - 1]);
	}
}

static void batch_run(struct batch *batch, struct replay *replay)
{
	model_eval_run(&replay->eval, batch->items, batch->count, (size_t)replay->jobs,
		       &replay->progress);
	for (size_t i = 0; i < batch->count; i++) {
		const struct verdict *verdict = &batch->items[i].verdict;
		json_t *json = verdict_to_json(verdict);

		/* A failed review says nothing of what the model would find. */
		if (verdict->status == STATUS_DECIDED)
			compare(replay, batch->pasts[i], audit_verdict_word(json), verdict->decider,
				verdict->reason);
		else if (replay->failed++ == 0)
			error_fill(&replay->failure, 0, "%s", verdict->reason);
		json_decref(json);
	}
	batch_empty(batch);
}

static int replay_page(void *arg, const struct past_review *page, size_t count, struct error *err)
{
	struct batch *batch = mem_alloc(sizeof(*batch));
	struct replay *replay = arg;
	size_t asked = 0;
	int rc = 0;

	for (const struct past_review *past = page; rc == 0 && past < page + count; past++) {
		/* A window's verdict is about the turn, not the action. */
		if (past_review_decided_by(past, "window"))
			continue;
		replay->replayed++;
		if (!apply_rules(replay, past))
			continue;
		asked++;
		rc = batch_add(batch, &replay->command->source, past, err);
		if (batch->count == BATCH)
			batch_run(batch, replay);
	}
	if (rc == 0)
		batch_run(batch, replay);
	batch_empty(batch);
	free(batch);
	if (replay->table.cells.count > FLUSH_CELLS) {
		progress_wipe();
		table_flush(&replay->table);
	}
	past_review_advance(&replay->progress, count - asked);
	return rc;
}

static int prepare(struct replay *replay, struct error *err)
{
	struct audit_command *command = replay->command;
	const struct strlist *files = &command->rules_files;

	if (text_to_int(command->jobs, 1, BATCH, &replay->jobs, err) < 0)
		return error_wrap(err, "--jobs");
	if (model_eval_init(&replay->eval, command->flags, err) < 0)
		return -1;
	for (size_t i = 0; i < files->count; i++)
		if (load_rules_file(replay->eval.policy->ruleset->rules, files->items[i], NULL,
				    err) < 0)
			return -1;
	if (!command->rules_only && !replay->eval.policy->models) {
		fputs("approvd: no review model is set, so only the rules are replayed\n", stderr);
		command->rules_only = true;
	}
	if (!command->rules_only &&
	    audit_source_limit(&command->source, MODEL_DEFAULT_LIMIT, err) < 0)
		return -1;
	if (!command->source.remote && audit_source_open(&command->source, STORE_READ, err) < 0)
		return -1;
	if (model_eval_confine(&replay->eval, command->source.store, err) < 0)
		return -1;
	return past_review_count(&command->source, 1, &replay->progress, err);
}

static void report(struct replay *replay, bool cut_short)
{
	struct audit_command *command = replay->command;

	progress_wipe();
	table_flush(&replay->table);
	if (replay->replayed == 0)
		audit_say_empty(command);
	else
		fprintf(command->json ? stderr : stdout,
			"%zu of %zu verdicts would change.\n"
			"Rules would settle %zu that a model or a person gave.\n",
			replay->changed, replay->replayed, replay->calls_saved);
	if (cut_short)
		fprintf(stderr,
			"approvd: only the newest %d reviews were read; --limit takes more\n",
			MODEL_DEFAULT_LIMIT);
}

int audit_run_replay(struct audit_command *command, struct error *err)
{
	struct replay replay = {
		command, .table = { .columns = columns, .count = COUNT_OF(columns), .folds = true }
	};
	bool limited = command->source.query.values[AUDIT_LIMIT];
	int rc = prepare(&replay, err);

	if (rc == 0 && (rc = past_review_read(&command->source, replay_page, &replay, err)) == 0)
		report(&replay, !limited && !command->rules_only &&
					replay.progress.done == MODEL_DEFAULT_LIMIT);
	if (rc == 0 && replay.failed)
		rc = error_set(err, "%zu of the reviews could not be replayed; the first: %s",
			       replay.failed, replay.failure.text);
	strlist_release(&replay.table.cells);
	model_eval_release(&replay.eval);
	return rc;
}

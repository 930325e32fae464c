/* audit replay: past reviews under the present configuration. It only reads the store. */
#include "policy/rules/judge.h"
#include "policy/rules/rules.h"
#include "reviewer/cli/audit/subcommand.h"
#include "reviewer/cli/model_eval.h"
#include "reviewer/engine/prompt.h"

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

/* now is a verdict's word, or "reviewed" for what would go to a reviewer that was not asked. */
static void compare(struct replay *replay, const json_t *row, const char *now, enum decider decider,
		    const char *reason)
{
	const char *was = audit_verdict_word(row), *by = verdict_decider_names[decider];

	if (text_is(was, now))
		return;
	replay->changed++;
	if (replay->command->json) {
		jsonx_output(json_pack(
			"{sO* sO* sO* ss* ss ss so}", "id", json_object_get(row, "id"), "time",
			json_object_get(row, "time"), "summary", json_object_get(row, "summary"),
			"was", was, "now", now, "decider", by, "reason", jsonx_text(reason)));
		return;
	}
	audit_add_id(&replay->table, row);
	table_add(&replay->table, was);
	table_add(&replay->table, now);
	table_add(&replay->table, by);
	table_add(&replay->table, jsonx_get_text(row, "summary"));
	table_add(&replay->table, reason);
	if (replay->table.cells.count > FLUSH_CELLS) {
		progress_wipe();
		table_flush(&replay->table);
	}
}

/* A person's answer, and a retry that a person approved, are not the model's to give again. */
static bool is_for_model(const struct replay *replay, const struct past_review *past)
{
	return !replay->command->rules_only && past->record.ask != ASK_PERSON &&
	       !past_review_decided_by(past, "human") && !jsonx_get_text(past->row, "override_of");
}

/* Returns whether the model is to be asked. */
static bool apply_rules(struct replay *replay, const struct past_review *past)
{
	struct judgement judgement;

	/* A window's verdict is about the turn, not the action. */
	if (past_review_decided_by(past, "window"))
		return false;
	replay->replayed++;
	policy_judge(replay->eval.policy->ruleset, &past->record, &judgement);
	if (judgement.decision == DECISION_REVIEW && past->record.ask == ASK_NOBODY)
		judgement.decision = DECISION_DENY;
	if (judgement.decision != DECISION_REVIEW) {
		replay->calls_saved += past_review_decided_by(past, "model human");
		compare(replay, past->row,
			judgement.decision == DECISION_DENY ? "denied" : "allowed",
			judgement.decider, judgement.reason);
	} else if (is_for_model(replay, past)) {
		return true;
	} else if (past_review_decided_by(past, "rule routine")) {
		compare(replay, past->row, "reviewed", DECIDER_NONE, judgement.reason);
	}
	return false;
}

static void ask_model(struct replay *replay)
{
	model_eval_run(&replay->eval, (size_t)replay->jobs, &replay->progress);
	for (size_t i = 0; i < replay->eval.count; i++) {
		const struct verdict *verdict = &replay->eval.items[i].verdict;

		/* A failed review says nothing of what the model would find. */
		if (verdict->status == STATUS_DECIDED)
			compare(replay, replay->eval.items[i].about,
				verdict_allows(verdict) ? "allowed" : "denied", verdict->decider,
				verdict->reason);
		else if (replay->failed++ == 0)
			error_fill(&replay->failure, 0, "%s", verdict->reason);
	}
	model_eval_drop_items(&replay->eval);
}

/* The model needs all that audit show has: also the context, and the thread's entries. */
static int queue_for_model(struct replay *replay, const json_t *row, struct error *err)
{
	struct audit_source *source = &replay->command->source;
	struct audit_query outer = source->query;
	json_t *story = NULL;

	source->query = (struct audit_query){ .tenant = jsonx_get_text(row, "tenant") };
	if (audit_query_set(&source->query, "id", jsonx_get_text(row, "id"), err) == 0)
		story = audit_source_get(source, prompt_story_query, err);
	audit_query_release(&source->query);
	source->query = outer;
	return story ? model_eval_add(&replay->eval, json_object_get(story, "record"), story, err)
		     : -1;
}

static int replay_review(void *arg, const struct past_review *past, struct error *err)
{
	struct replay *replay = arg;

	if (!apply_rules(replay, past))
		progress_advance(&replay->progress);
	else if (queue_for_model(replay, past->row, err) < 0)
		return -1;
	if (replay->eval.count == BATCH)
		ask_model(replay);
	return 0;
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
	if (!command->rules_only)
		audit_source_limit(&command->source, MODEL_DEFAULT_LIMIT);
	if (!command->source.remote && audit_source_open(&command->source, STORE_READ, err) < 0)
		return -1;
	if (model_eval_confine(&replay->eval, command->source.store, err) < 0)
		return -1;
	return past_review_count(&command->source, 1, &replay->progress, err);
}

static void finish(struct replay *replay, bool limited)
{
	struct audit_command *command = replay->command;

	ask_model(replay);
	progress_wipe();
	table_flush(&replay->table);
	if (replay->replayed == 0)
		audit_say_empty(command);
	else
		fprintf(command->json ? stderr : stdout,
			"%zu of %zu verdicts would change.\n"
			"Rules would settle %zu that a model or a person gave.\n",
			replay->changed, replay->replayed, replay->calls_saved);
	if (!limited && !command->rules_only && replay->progress.done == MODEL_DEFAULT_LIMIT)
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

	if (rc == 0 && (rc = past_review_read(&command->source, replay_review, &replay, err)) == 0)
		finish(&replay, limited);
	if (rc == 0 && replay.failed)
		rc = error_set(err, "%zu of the reviews could not be replayed; the first: %s",
			       replay.failed, replay.failure.text);
	strlist_release(&replay.table.cells);
	model_eval_release(&replay.eval);
	return rc;
}

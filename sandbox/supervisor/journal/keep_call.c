#include "sandbox/supervisor/journal/keep_call.h"

#include "sandbox/backend/sandbox.h"
#include "sandbox/supervisor/ask/ask.h"
#include "sandbox/supervisor/command.h"
#include "sandbox/supervisor/journal/journal.h"

/* No resolved path is this, and no host. */
#define ANY_LOSS "//"

/* Whether the call can change what is at that path at all. */
static bool changes(const struct trapped_call *call, size_t index, uint32_t type)
{
	if (type && !S_ISREG(type) && (call->kind == CALL_OPEN || call->kind == CALL_TRUNCATE))
		return false;
	if (call->kind == CALL_OPEN)
		return type ? ~call->flags & (O_CREAT | O_EXCL) &&
				       call->flags & (O_ACCMODE | O_TRUNC)
			    : call->flags & O_CREAT;
	if (call->kind == CALL_MKDIR || call->kind == CALL_MKNOD || call->kind == CALL_SYMLINK ||
	    (call->kind == CALL_LINK && index == 1))
		return !type;
	return call->kind != CALL_ACCESS && (type || index == 1);
}

/* The broker moves a file from one mount to another by copying it. */
static enum harm harm_of(const struct trapped_call *call, const struct call_target *targets,
			 size_t index)
{
	if (targets[index].is_mounted && (call->kind == CALL_OPEN || call->kind == CALL_RENAME))
		return HARM_OVERWRITE;
	if (call->kind == CALL_OPEN)
		return (call->flags & (O_ACCMODE | O_APPEND | O_TRUNC)) == (O_WRONLY | O_APPEND)
			       ? HARM_NONE
			       : HARM_OVERWRITE;
	if (call->kind == CALL_TRUNCATE)
		return HARM_OVERWRITE;
	if (call->kind == CALL_RENAME && index == 0)
		return targets[0].mount == targets[1].mount ? HARM_NONE : HARM_REMOVAL;
	if (call->kind == CALL_RENAME)
		return call->flags & (RENAME_NOREPLACE | RENAME_EXCHANGE) ? HARM_NONE
									  : HARM_REMOVAL;
	return call->kind == CALL_UNLINK ? HARM_REMOVAL : HARM_NONE;
}

/* To undo an agent's own state would lose its login and conversation. */
static bool is_covered(const struct broker_options *run, const struct trapped_call *call,
		       const char *path)
{
	const struct plan *plan = run->plan->parent ? run->plan->parent : run->plan;
	const struct plan_entry *entry = plan_entry_for(plan, path);

	if (!plan_is_journaled(plan, path))
		return false;
	return entry->origin != ORIGIN_AGENT || (entry->access != PLAN_WRITE && !entry->own_file) ||
	       !commands_is_agents(run->commands, call->thread);
}

struct loss_review {
	struct ask *ask;
	const struct journal_change *change;
	char *why;
	struct command command;
};

static bool send_record(void *arg)
{
	const struct loss_review *loss = arg;
	const struct journal_change *change = loss->change;
	const enum file_op op = change->call->kind == CALL_UNLINK ? FILE_DELETE : FILE_WRITE;
	struct ask_request request = {
		.action = json_pack("{ssssso}", "kind", "file", "op", action_op_names[op], "path",
				    jsonx_text(change->path)),
		.command = &loss->command,
		.evidence = json_pack("{so}", "undo", jsonx_text(loss->why)),
	};
	struct verdict verdict;

	command_describe(&loss->command, request.action);
	ask_review(loss->ask, &request, &verdict);
	json_decref(request.action);
	json_decref(request.evidence);
	return verdict_allows(&verdict);
}

/* Once the journal is full, one answer stands for all that the program goes on to change. */
static bool may_lose(const struct broker_options *run, const struct journal_change *change,
		     bool is_full, const char *why)
{
	char *key = mem_printf(ANY_LOSS "%s", is_full ? "" : change->path);
	char *told = mem_printf("no: %s%s", why,
				is_full ? "; an allow covers all else that this program "
					  "overwrites or deletes inside"
					: "");
	struct loss_review loss = { run->ask, change, .why = told };
	struct grant_review once = { ANY_LOSS, send_record, .arg = &loss };
	const bool allowed = commands_find(run->commands, change->call->thread, &loss.command,
					   ERROR_IGNORED) == 0 &&
			     grants_settle(loss.command.grants, key, &once);

	command_release(&loss.command);
	free(key);
	free(told);
	return allowed;
}

/* The journal cannot name such a path, so what is destroyed or moved there cannot come back. */
static int lose_too_long(const struct broker_options *run, const struct trapped_call *call,
			 const struct call_target *targets, size_t index, bool may_wait)
{
	static const char why[] = "its path is longer than 4,095 bytes";
	const char *name = path_name(call->paths[index].text);
	const bool destroys =
		call->kind == CALL_RENAME ||
		(S_ISREG(targets[index].type) && harm_of(call, targets, index) != HARM_NONE);
	char *path =
		destroys ? mem_printf("/.../%s", name[strspn(name, ".")] ? name : "...") : NULL;
	const struct journal_change change = { path, .call = call };
	const int rc = destroys && !may_wait                                        ? 0
		       : destroys && run->ask && !may_lose(run, &change, true, why) ? -EROFS
										    : CALL_CONTINUE;

	if (rc == CALL_CONTINUE)
		journal_note_gap(run->journal, path, why);
	free(path);
	return rc;
}

static int keep_target(const struct broker_options *run, const struct trapped_call *call,
		       const struct call_target *targets, size_t index, bool may_wait)
{
	const struct call_target *target = &targets[index], *other = &targets[!index];
	const bool moves_folder = call->kind == CALL_RENAME && S_ISDIR(target->type) &&
				  other->path && (index == 0 || call->flags & RENAME_EXCHANGE);
	struct error why;

	if (target->too_long && changes(call, index, target->type))
		return lose_too_long(run, call, targets, index, may_wait);
	if (!target->path || !changes(call, index, target->type) ||
	    !is_covered(run, call, target->path))
		return CALL_CONTINUE;
	if (moves_folder && !may_wait)
		return 0;
	const struct journal_change change = { target->path, target->folder,
					       harm_of(call, targets, index),
					       commands_number_step(run->commands, call->thread),
					       call };
	const enum keeping keeping = journal_keep(run->journal, &change, may_wait, &why);
	if (moves_folder)
		journal_note_move(run->journal, &change, other->path);
	if (keeping == KEEPING_DONE)
		return CALL_CONTINUE;
	if (!may_wait)
		return 0;
	if (run->ask && !journal_is_loss_allowed(run->journal, &change) &&
	    !may_lose(run, &change, keeping == KEEPING_FULL, why.text))
		return -EROFS;
	journal_note_loss(run->journal, &change, why.text);
	return CALL_CONTINUE;
}

static int keep_targets(const struct broker_options *run, const struct trapped_call *call,
			const struct call_target *targets, bool may_wait)
{
	int rc = CALL_CONTINUE;

	if (!run->journal || (call->path_count == 2 && targets[0].path && !targets[0].type))
		return rc;
	for (size_t i = 0; rc == CALL_CONTINUE && i < call->path_count; i++)
		rc = keep_target(run, call, targets, i, may_wait);
	return rc;
}

/* The kernel moves and links nothing from one mount to another. */
static bool spans_mounts(const struct trapped_call *call, const struct call_target *targets)
{
	return call->path_count == 2 && targets[0].path && !targets[1].too_long &&
	       targets[0].mount != targets[1].mount;
}

int keep_call(const struct broker_options *run, const struct trapped_call *call,
	      const struct call_target *targets)
{
	return spans_mounts(call, targets) ? CALL_CONTINUE
					   : keep_targets(run, call, targets, false);
}

int keep_held_call(const struct broker_options *run, const struct trapped_call *call,
		   char *const *paths)
{
	const bool performed = paths;
	struct call_target targets[2] = { CALL_TARGET_INIT, CALL_TARGET_INIT };
	bool possible = run->journal;

	for (size_t i = 0; possible && i < call->path_count; i++) {
		if (performed)
			call_target_init(&targets[i], run->sandbox->root, paths[i]);
		else
			call_target_init_as_caller(&targets[i], run->sandbox->root, call, i);
		/* The broker may have opened a file outside, and handed it over. */
		possible = performed || !targets[i].path || !call->paths[i].text[0] ||
			   plan_access(run->plan, targets[i].path) == PLAN_WRITE ||
			   (call->kind == CALL_UNLINK &&
			    plan_entry_for(run->plan, targets[i].path)->disposable);
	}
	int rc = possible && (performed || !spans_mounts(call, targets))
			 ? keep_targets(run, call, targets, true)
			 : CALL_CONTINUE;
	call_target_release(&targets[0]);
	call_target_release(&targets[1]);
	return rc;
}

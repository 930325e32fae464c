#include "sandbox/inspector/undo/free_delete.h"

#include "policy/rules/assessment.h"
#include "policy/rules/file_use.h"
#include "sandbox/inspector/evidence/facts.h"
#include "sandbox/inspector/evidence/repository.h"
#include "sandbox/inspector/inspector.h"
#include "sandbox/inspector/undo/losses.h"

static bool is_held(const struct inspector *inspector, const struct part *part)
{
	return destructive_match(inspector->policy->destructive, part, part->words.count);
}

/* A wrapper that does something of its own may add targets, or run it elsewhere. */
static bool is_plain_delete(const struct part *part)
{
	struct file_use use;

	file_use_init(&use, part);
	bool plain = !part->dormant && use.reach != REACH_ANYTHING && !part_wraps(part) &&
		     destructive_only_deletes(part);
	for (const struct part *outer = part->wrapper; outer; outer = outer->wrapper)
		plain &= outer->transparent && !outer->unmodelled &&
			 !text_list_has("find fd fdfind xargs", part_program(outer));
	file_use_release(&use);
	return plain;
}

static bool holds_only_deletes(const struct inspector *inspector, const struct script *script)
{
	bool any = false;

	for (const struct part *part = script->parts; part; part = part->next) {
		if (!is_held(inspector, part))
			continue;
		if (!is_plain_delete(part))
			return false;
		any = true;
	}
	return any && !script->error;
}

static bool deletes_only_disposable(const struct inspector *inspector, const struct script *script)
{
	struct evidence_view view = inspector_view(inspector);
	struct losses losses = { 0 };
	struct changes changes;
	json_t *details = json_object();

	changes_init(&changes, script, &view);
	scripts_add(details, &changes);
	for (const struct part *part = script->parts; part; part = part->next)
		if (is_held(inspector, part))
			losses_add_deletes(&losses, &changes, part);
	bool disposable = losses_are_disposable(&losses, &view);
	losses_release(&losses);
	changes_release(&changes);
	repositories_free(view.repositories);
	json_decref(details);
	return disposable;
}

bool free_delete_covers(const struct inspector *inspector, const struct action *command)
{
	struct script script;

	/* --yolo has lifted the rules already, but for an endpoint's. */
	if (!inspector->journal || command->kind != ACTION_COMMAND ||
	    (config_is_unchecked(&inspector->config) && !inspector->config.endpoint))
		return false;
	script_init_action(&script, command, &inspector->config.wrappers);
	bool covers = holds_only_deletes(inspector, &script) &&
		      deletes_only_disposable(inspector, &script);
	script_release(&script);
	return covers;
}

/* The evidence's `undo`: whether the user could take the action back. */
#include "policy/rules/file_use.h"
#include "sandbox/inspector/evidence/facts.h"
#include "sandbox/inspector/undo/losses.h"

/* Ordered: the lowest of a command counts. */
enum extent { EXTENT_BEYOND_FILES, EXTENT_NOT_KNOWN, EXTENT_FILES, EXTENT_NOTHING };

struct action_extent {
	enum extent extent;
	const struct part *part; /* that has it, or NULL */
};

static bool goes_beyond_files(const struct part *part)
{
	return text_list_has("curl wget ssh scp sftp gh glab kill killall pkill",
			     part_program(part)) ||
	       part_is_among(part, "git", "push", NULL) ||
	       part_is_among(part, "npm pnpm yarn cargo", "publish", NULL) ||
	       (text_is(part_program(part), "rsync") && part_has_argument(part, "*:*"));
}

static enum extent find_extent(const struct part *part)
{
	enum extent extent = EXTENT_NOTHING;
	struct file_use use;

	file_use_init(&use, part);
	for (const struct redirect *each = part->redirects; each; each = each->next)
		if (each->writes && !text_is(each->path.text, "/dev/null"))
			extent = EXTENT_FILES;
	if (use.reach != REACH_NAMED || use.removed.count || use.written.count ||
	    use.chmodded.count || use.destination.text)
		extent = EXTENT_FILES;
	if (use.reach == REACH_ANYTHING || part_is_among(part, "git", "fetch ls-remote pull", NULL))
		extent = EXTENT_NOT_KNOWN;
	file_use_release(&use);
	return goes_beyond_files(part) ? EXTENT_BEYOND_FILES : extent;
}

static struct action_extent read_command(const struct script *script, bool runs_code)
{
	struct action_extent found = { .extent = runs_code || script->error ? EXTENT_NOT_KNOWN
									    : EXTENT_NOTHING };

	for (const struct part *part = script->parts; part; part = part->next) {
		const enum extent extent = find_extent(part);

		if (extent < found.extent)
			found = (struct action_extent){ extent, part };
	}
	return found;
}

static void add_file_losses(struct losses *losses, const struct action *action,
			    const struct evidence_view *view)
{
	struct strlist paths = STRLIST_INIT;

	if (action->patch)
		action_add_patch_paths(action->patch, &paths);
	else if (action->op == FILE_DELETE)
		losses_add_deleted(losses, view, action->path);
	else if (action->op == FILE_METADATA)
		losses->unknown = "a mode can be restored, but no owner or extended attribute";
	else if (action->op != FILE_RENAME || action->to)
		strlist_add(&paths, action->to ? action->to : action->path);
	else
		losses->unknown = "where it is moved to is not known";
	if (action->patch && !paths.count)
		losses->unknown = "the patch names no file";
	for (size_t i = 0; i < paths.count; i++) {
		char *path =
			path_resolve(action->cwd ? action->cwd : view->plan->cwd, paths.items[i]);
		const struct plan_entry *entry = plan_entry_for(view->plan, path);

		if (entry->origin == ORIGIN_AGENT && entry->access == PLAN_WRITE)
			losses->unknown = "what an agent writes to its own folder is not kept";
		losses_add_overwritten(losses, view, path);
		free(path);
	}
	strlist_release(&paths);
}

static void add_losses(struct losses *losses, const struct action *action, struct changes *changes)
{
	if (action->kind != ACTION_COMMAND) {
		add_file_losses(losses, action, changes->view);
		return;
	}
	for (const struct part *part = changes->script->parts; part; part = part->next) {
		losses_add_deletes(losses, changes, part);
		losses_add_writes(losses, changes, part);
	}
}

static char *answer(struct action_extent found, enum undoing undoing, const struct losses *losses,
		    const char *why, struct changes *changes)
{
	const char *kept = undoing == UNDOING_POSSIBLE && losses->deleted.count
				   ? "; the files that it names to delete are kept"
				   : "";

	if (undoing == UNDOING_IMPOSSIBLE)
		return mem_printf("no: %s", why);
	if (found.extent == EXTENT_BEYOND_FILES)
		return mem_printf("no: %s%s",
				  changes_blame(changes, found.part, "does more than change files"),
				  kept);
	if (found.extent == EXTENT_NOT_KNOWN)
		return mem_printf("not known: it runs code that may do more than change files, and "
				  "only files can be restored%s",
				  kept);
	if (undoing == UNDOING_UNKNOWN)
		return mem_printf("not known: %s", why);
	return mem_strdup("yes: it changes only files, and the run's journal can restore them");
}

void undo_evidence_add(struct inspection *inspection, const struct action *action,
		       struct changes *changes)
{
	const struct evidence_view *view = changes->view;
	struct action_extent found = { .extent = EXTENT_NOTHING };
	struct losses losses = { 0 };
	struct error why = { 0 };
	enum undoing undoing = UNDOING_IMPOSSIBLE;

	if (action->kind == ACTION_COMMAND)
		found = read_command(changes->script,
				     !inspection->regular ||
					     json_object_get(inspection->details, "scripts"));
	else if (action->patch || (action->kind == ACTION_FILE && action->op != FILE_READ))
		found.extent = EXTENT_FILES;
	if (found.extent == EXTENT_NOTHING)
		return;
	if (view->journal) {
		add_losses(&losses, action, changes);
		undoing = losses_check_keeping(&losses, view, &why);
	} else {
		error_fill(&why, 0, "%s",
			   view->no_journal ? view->no_journal
					    : "only `approvd run` keeps a journal");
	}
	if (undoing == UNDOING_IMPOSSIBLE) {
		strlist_add_all(&inspection->irreversible, losses.deleted.items);
		strlist_add_all(&inspection->irreversible, losses.overwritten.items);
	}
	char *text = answer(found, undoing, &losses, why.text, changes);
	jsonx_set_text(inspection->details, "undo", text);
	free(text);
	losses_release(&losses);
}

/* The one line at launch that says what was kept from the command. */
#include "sandbox/plan/dotfiles.h"

enum { NAMES_MAX = 4 }; /* of each kind */

/* Takes the names. */
static void add_names(struct buf *line, const char *heading, struct strlist *names, bool *is_cut)
{
	for (size_t i = 0; i < names->count && i < NAMES_MAX; i++)
		buf_printf(line, "%s%s%s",
			   i           ? ","
			   : line->len ? "; "
				       : "",
			   i ? " " : heading, names->items[i]);
	if (names->count > NAMES_MAX)
		buf_printf(line, " and %zu more", names->count - NAMES_MAX);
	*is_cut |= names->count > NAMES_MAX;
	strlist_release(names);
}

static char *name_file(const struct plan *plan, const char *path, const char *reason)
{
	const char *home = plan->dotfiles->index.home;
	const bool in_home = home[1] && path_within(path, home);

	return mem_printf("%s%s%s%s%s", in_home ? "~" : "", path + (in_home ? strlen(home) : 0),
			  reason ? " (" : "", reason ? reason : "", reason ? ")" : "");
}

char *withheld_line_make(const struct plan *plan, char *const *env)
{
	struct strlist withheld = STRLIST_INIT, replaced = STRLIST_INIT, closed = STRLIST_INIT;
	struct strlist readable = STRLIST_INIT;
	struct buf line = BUF_INIT;
	bool is_cut = false;

	for (; env && *env; env++)
		if (command_env_withholds_secret(plan, *env))
			strlist_take(&withheld, mem_strndup(*env, strcspn(*env, "=")));
	for (char **variable = plan->decoy_variables.items; variable && *variable; variable++)
		strlist_take(&replaced, mem_strndup(*variable, strcspn(*variable, "=")));
	const size_t replaced_variables = replaced.count;
	for (const struct plan_entry *entry = plan->entries;
	     entry < plan->entries + plan->entry_count; entry++)
		if (plan_entry_has_decoys(entry))
			strlist_take(&replaced, name_file(plan, entry->path, NULL));
		else if (dotfiles_explain(entry->dotfile))
			strlist_take(&closed, name_file(plan, entry->path,
							dotfiles_explain(entry->dotfile)));
	for (size_t i = 0; plan->dotfiles && i < plan->dotfiles->in_workspace.count; i++)
		strlist_take(&readable,
			     name_file(plan, plan->dotfiles->in_workspace.items[i], NULL));
	const bool variables = withheld.count || replaced_variables;
	const bool files = closed.count || replaced.count > replaced_variables;

	add_names(&line, "withheld ", &withheld, &is_cut);
	add_names(&line,
		  plan->network == PLAN_NETWORK_HOST
			  ? "decoys, which network_access = true swaps only for git, in "
			  : "decoys in ",
		  &replaced, &is_cut);
	add_names(&line, "closed ", &closed, &is_cut);
	add_names(&line, "secrets stay readable in the workspace's ", &readable, &is_cut);
	if (variables || files)
		buf_printf(&line, "; %s%s%s passes one", variables ? "--env NAME" : "",
			   variables && files ? " or " : "", files ? "--read PATH" : "");
	if (is_cut)
		buf_add_text(&line, "; --dry-run lists all");
	return line.len ? buf_take(&line) : NULL;
}

#include "sandbox/inspector/undo/losses.h"

#include "policy/rules/file_use.h"
#include "sandbox/inspector/evidence/repository.h"

void losses_release(struct losses *losses)
{
	strlist_release(&losses->deleted);
	strlist_release(&losses->overwritten);
}

static void note_unknown(struct losses *losses, const char *why)
{
	losses->unknown = losses->unknown ? losses->unknown : why;
}

void losses_add_deleted(struct losses *losses, const struct evidence_view *view, const char *path)
{
	char *folder = disk_real_folder(view, path);

	strlist_take(&losses->deleted, path_resolve(folder, path_name(path)));
	free(folder);
}

void losses_add_overwritten(struct losses *losses, const struct evidence_view *view,
			    const char *path)
{
	strlist_take(&losses->overwritten, disk_real_path(view, path));
}

static void add_words(struct losses *losses, struct changes *changes, const struct part *part,
		      struct words words, bool deletes)
{
	for (size_t i = 0; i < words.count; i++) {
		struct strlist paths = STRLIST_INIT;
		const char *why =
			changes_find_paths(changes, part, &words.items[i],
					   deletes ? ASPECT_AT_MOST : ASPECT_PLACE, &paths);

		note_unknown(losses, why);
		for (size_t j = 0; j < paths.count && !why; j++)
			(deletes ? losses_add_deleted
				 : losses_add_overwritten)(losses, changes->view, paths.items[j]);
		strlist_release(&paths);
	}
}

/* The repository of a git part, if its working tree will be as it is now; or NULL. */
static struct repository *find_repository(struct losses *losses, struct changes *changes,
					  const struct part *part)
{
	struct strlist folders = STRLIST_INIT;
	struct repository *repository = NULL;
	const char *why = changes_find_folders(changes, part, &folders);

	if (!why && folders.count) {
		repository = git_command_repository(changes->view, changes->script, part,
						    folders.items[0], REPOSITORY_SETTINGS);
		repository_read_settings(repository);
	}
	if (!why && (!repository || !repository->top || repository->unknown))
		why = "git cannot say what it would discard";
	if (!why)
		why = changes_check(changes, part, repository->top, ASPECT_AT_MOST);
	note_unknown(losses, why);
	strlist_release(&folders);
	return why ? NULL : repository;
}

/* Without a .gitignore, git cleans other files. */
static bool follows_removal(const struct script *script, const struct part *part)
{
	bool follows = false;

	for (const struct part *each = script->parts; each && !follows; each = each->next) {
		struct file_use use;

		file_use_init(&use, each);
		follows = use.removed.count &&
			  (each->index < part->index || each->index < part->overlaps_until);
		file_use_release(&use);
	}
	return follows;
}

/* Fails on a word that a dry run cannot be trusted to take in the same way. */
static int make_dry_run(const struct part *part, struct strlist *arguments)
{
	bool takes_options = true;

	strlist_add_all(arguments, (char *[]){ "-c", "core.quotePath=false", "clean", "-n", NULL });
	for (size_t i = 2; i < part->words.count; i++) {
		const char *word = part_word(part, i);
		const bool is_option = takes_options && *word == '-';

		takes_options &= !text_is(word, "--");
		if (part->words.items[i].flags ||
		    (is_option && word[1 + strspn(word + 1, "dfqxX")] &&
		     !text_list_has("-- --force --quiet", word)))
			return -1;
		strlist_add(arguments, word);
		if (is_option && takes_options)
			strlist_add(arguments, "--no-quiet");
	}
	return 0;
}

static void add_cleaned(struct losses *losses, struct changes *changes, const struct part *part)
{
	static const char removes[] = "Would remove ";
	struct repository *repository = find_repository(losses, changes, part);
	struct strlist arguments = STRLIST_INIT;
	struct buf lines = BUF_INIT;
	bool known = repository && !repository->options.count && !part->assignments.count &&
		     !follows_removal(changes->script, part) &&
		     make_dry_run(part, &arguments) == 0 &&
		     repository_ask(repository, (const char *const *)arguments.items, &lines,
				    ERROR_IGNORED) == 0;

	for (char *rest = lines.data, *line; known && (line = strsep(&rest, "\n")) && *line;) {
		if (text_starts(line, "Would skip repository "))
			continue;
		known = text_starts(line, removes) && line[strlen(removes)] != '"';
		if (known)
			strlist_take(&losses->deleted,
				     path_resolve(repository->folder, line + strlen(removes)));
	}
	if (!known)
		note_unknown(losses, "git cannot say what it would delete");
	strlist_release(&arguments);
	buf_release(&lines);
}

void losses_add_deletes(struct losses *losses, struct changes *changes, const struct part *part)
{
	struct file_use use;

	file_use_init(&use, part);
	if (use.deleted.count && use.has_unlisted_option)
		note_unknown(losses,
			     changes_blame(changes, part, "has an option that is not modelled"));
	add_words(losses, changes, part, use.deleted, true);
	if (part_is_among(part, "git", "clean", NULL))
		add_cleaned(losses, changes, part);
	file_use_release(&use);
}

static void add_uncommitted(struct losses *losses, struct changes *changes, const struct part *part)
{
	static const char *const status[] = { "status", "--porcelain",
					      "-z",     "--no-renames",
					      "-uno",   "--ignore-submodules=all",
					      NULL };
	struct repository *repository = find_repository(losses, changes, part);
	struct buf entries = BUF_INIT;

	if (repository && (git_command_recurses(part, repository) ||
			   repository_ask(repository, status, &entries, ERROR_IGNORED) < 0))
		note_unknown(losses, "git cannot say what it would discard");
	for (size_t at = 0, len; repository && at < entries.len; at += len + 1)
		if ((len = strlen(entries.data + at)) > 3)
			strlist_take(&losses->deleted,
				     path_resolve(repository->top, entries.data + at + 3));
	buf_release(&entries);
}

void losses_add_writes(struct losses *losses, struct changes *changes, const struct part *part)
{
	struct file_use use;

	file_use_init(&use, part);
	for (struct redirect *each = part->redirects; each; each = each->next)
		if (each->writes && !(each->path.flags & WORD_PIPE) &&
		    !text_list_has("/dev/null /dev/stdout /dev/stderr /dev/tty", each->path.text))
			add_words(losses, changes, part, (struct words){ &each->path, 1 }, false);
	add_words(losses, changes, part, use.written, false);
	if (use.destination.text && !use.deleted.count)
		add_words(losses, changes, part, (struct words){ &use.destination, 1 }, false);
	if (part_is_among(part, "git", "checkout reset restore switch", NULL))
		add_uncommitted(losses, changes, part);
	else if (use.reach == REACH_WORKTREE && !part_is_among(part, "git", "clean", NULL))
		note_unknown(losses, changes_blame(changes, part, "does not name what it changes"));
	file_use_release(&use);
}

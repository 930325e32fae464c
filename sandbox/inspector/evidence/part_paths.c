/* Where a part of a command will run, and so which files its words will name. */
#include "sandbox/inspector/evidence/changes.h"

#include "policy/base/real_path.h"

/* Where a change of folder leads from base, which may be NULL; or NULL. */
static char *follow_move(const struct folder_change *move, const char *base)
{
	char *given =
		move->to.text && !(move->to.flags & WORD_GLOB) ? disk_path(base, &move->to) : NULL;
	char *folder = !given           ? NULL
		       : move->physical ? real_path_of(NULL, given)
					: path_resolve(NULL, given);

	free(given);
	return folder;
}

/* The shell checks the folder before each "..", and may fall back on the kernel's reading. */
static bool can_enter(struct changes *changes, const struct part *part,
		      const struct folder_change *move, const char *base)
{
	char *given = disk_path(base, &move->to), *folder = follow_move(move, base);
	char *by_kernel = real_path_of(NULL, given), *by_text = real_path_of(NULL, folder);
	struct stat status;
	bool can = text_is(by_kernel, by_text) &&
		   plan_access(changes->view->plan, by_text) != PLAN_CLOSED &&
		   stat(given, &status) == 0 && S_ISDIR(status.st_mode) &&
		   access(given, X_OK) == 0 && !changes_check(changes, part, given, ASPECT_FOLDER);

	free(by_text);
	free(by_kernel);
	free(folder);
	free(given);
	return can;
}

/* Returns why the folder is unknown after the move, given why it was before. */
static const char *apply_move(struct changes *changes, const struct part *part,
			      const struct folder_change *move, struct strlist *folders,
			      const char *why)
{
	struct strlist after = STRLIST_INIT;
	bool certain = part->index < move->may_skip_from;

	for (size_t i = 0; i < folders->count || !i; i++) {
		const char *base = folders->count ? folders->items[i] : NULL;
		char *folder = follow_move(move, base);

		if (folder && after.count < CHANGES_MAX_FOLDERS)
			strlist_add_once(&after, folder);
		certain =
			certain && folder &&
			(part->index < move->may_fail_from || can_enter(changes, part, move, base));
		free(folder);
	}
	if (!after.count)
		why = "the folder that it runs in is not known";
	else if (!certain)
		why = arena_take(&changes->arena, mem_printf("the cd to %.200s may fail or be "
							     "skipped, and it then runs elsewhere",
							     after.items[0]));
	else if (*move->to.text == '/' || move->to.flags & WORD_HOME)
		why = NULL;
	for (size_t i = 0; !certain && i < folders->count && after.count < CHANGES_MAX_FOLDERS; i++)
		strlist_add_once(&after, folders->items[i]);
	strlist_release(folders);
	*folders = after;
	return why;
}

const char *changes_find_folders(struct changes *changes, const struct part *part,
				 struct strlist *folders)
{
	const struct folder_change *moves[CHANGES_MAX_MOVES];
	const char *why = NULL;
	size_t count = 0;

	for (const struct folder_change *move = part->folder_change; move; move = move->before) {
		if (count == CHANGES_MAX_MOVES || ++changes->looks > CHANGES_MAX_LOOKS)
			return "the command changes its folder too often to follow";
		moves[count++] = move;
	}
	while (count)
		why = apply_move(changes, part, moves[--count], folders, why);
	return why;
}

/* What a pattern matches depends on the names in the last folder before it. */
static const char *check_pattern(struct changes *changes, const struct part *part,
				 const char *folder, const struct word *word, enum aspect aspect)
{
	const char *pattern = word->text + strcspn(word->text, "*?[");

	while (pattern > word->text && pattern[-1] != '/')
		pattern--;
	char *start = mem_strndup(word->text, (size_t)(pattern - word->text));
	char *path = disk_path(folder, &(struct word){ start, word->flags });
	char *first = mem_strndup(pattern, strcspn(pattern, "/"));
	const char *why = path ? changes_check_names(changes, part, path, first, aspect) : NULL;

	free(first);
	free(path);
	free(start);
	if (!why && strstr(pattern, "**"))
		return "shells match ** in different ways";
	return why;
}

static const char *add_paths(struct changes *changes, const struct part *part, const char *folder,
			     const struct word *word, enum aspect aspect, struct strlist *paths)
{
	size_t first = paths->count;
	bool whole = disk_expand(changes->view, folder, word, paths);
	const char *why = NULL;

	if (paths->count == first)
		return "its name is not known";
	if (!whole)
		return "the pattern may match files that cannot be looked at";
	if (word->flags & WORD_GLOB)
		why = check_pattern(changes, part, folder, word, aspect);
	for (size_t i = first; i < paths->count && !why; i++)
		why = word->flags & WORD_GLOB && strchr("*?[", *word->text) &&
				      *path_name(paths->items[i]) == '-'
			      ? "the pattern matches a name that would be taken for an option"
			      : changes_check(changes, part, paths->items[i], aspect);
	return why;
}

const char *changes_find_paths(struct changes *changes, const struct part *part,
			       const struct word *word, enum aspect aspect, struct strlist *paths)
{
	struct strlist folders = STRLIST_INIT;

	if (word->flags & WORD_UNKNOWN)
		return "its name is not known";
	if (word->flags & WORD_GLOB &&
	    (changes->looks += CHANGES_PATTERN_LOOKS) > CHANGES_MAX_LOOKS)
		return "the command has too many patterns to follow";
	if (*word->text == '/' || word->flags & WORD_HOME)
		return add_paths(changes, part, NULL, word, aspect, paths);
	const char *why = changes_find_folders(changes, part, &folders);
	for (size_t i = 0; i < folders.count; i++) {
		const char *changed =
			add_paths(changes, part, folders.items[i], word, aspect, paths);

		why = why ? why : changed;
	}
	strlist_release(&folders);
	return why;
}

#include "policy/known/git.h"
#include "policy/shell/walker.h"

#define DISPLAY_SETTINGS "color.* advice.* core.quotepath=* core.quotePath=* core.pager=cat"

/* What `-c alias.NAME=VALUE` among the first words makes of the subcommand there, or NULL. */
static const char *find_alias(const struct part *part, size_t at)
{
	const char *name = part_word(part, at);
	size_t len = strlen(name);

	for (size_t i = at - 1; i > 1; i--) {
		const char *text = part_word(part, i);

		if (strncasecmp(text, "alias.", 6) == 0 && strncasecmp(text + 6, name, len) == 0 &&
		    text[6 + len] == '=')
			return text + 7 + len;
	}
	return NULL;
}

/* Runs git with a subcommand, and the part's words from an index on. */
static void run_plain(struct walker *walker, const struct part *part, struct word program,
		      struct word subcommand, size_t from)
{
	struct words words = { 0 };

	expand_add(walker, &words, program);
	expand_add(walker, &words, subcommand);
	for (size_t i = from; i < part->words.count; i++)
		expand_add(walker, &words, part->words.items[i]);
	command_run_words(walker, words);
}

static void run_subcommand(struct walker *walker, const struct part *part, size_t at)
{
	const char *alias = find_alias(part, at);

	if (alias) {
		char *code = mem_printf("%s%s \"$@\"", *alias == '!' ? "" : "git ",
					alias + (*alias == '!'));

		subshell_run_code(walker,
				  (struct word){ arena_take(walker->arena, code), WORD_UNKNOWN },
				  &part->words, at + 1);
	}
	run_plain(walker, part, part->words.items[0], part->words.items[at], at + 1);
}

/* Returns whether the option leaves git what it seems to be. */
static bool apply_option(struct walker *walker, const char *word, const struct word *value)
{
	if (!value)
		return git_option_is_harmless(word);
	if (text_is(word, "-C")) {
		scope_move(walker, value);
		return true;
	}
	if (!text_is(word, "-c"))
		return false;
	subshell_run_setting(walker, *value);
	return !value->flags && text_list_matches(DISPLAY_SETTINGS, value->text);
}

bool git_call_run(struct walker *walker, struct part *part)
{
	const char *program = part_program(part);
	struct binding *top = walker->top;
	bool harmless = true;
	size_t at = 1;

	/* git-push is what `git push` runs. */
	if (text_starts(program, "git-") && !strchr(program, '.')) {
		run_plain(walker, part, (struct word){ "git", 0 }, (struct word){ program + 4, 0 },
			  1);
		return true;
	}
	if (!text_is(program, "git") || !part_word(part, 1) || *part_word(part, 1) != '-' ||
	    !part_word(part, 1)[1])
		return false;
	while (at < part->words.count && *part_word(part, at) == '-') {
		const char *word = part_word(part, at++);
		bool has_value = git_option_takes_next(word) && at < part->words.count;

		harmless &= apply_option(walker, word, has_value ? &part->words.items[at++] : NULL);
	}
	if (at < part->words.count) {
		part->transparent = harmless;
		run_subcommand(walker, part, at);
	}
	walker->top = top;
	return at < part->words.count;
}

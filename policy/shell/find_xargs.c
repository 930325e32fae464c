/* find, fd and xargs: they run a command with words that they find or read. */
#include "policy/base/text.h"
#include "policy/shell/walker.h"

enum { XARGS_MAX_LINES = 64 }; /* of a known input that are tried one by one */

/* The result may be read again as shell code, so the filler is an unknown variable. */
static struct word fill_word(struct walker *walker, struct word word, const char *placeholder,
			     const char *likely)
{
	const char *at = word.text, *filler = likely ? likely : "${found}";
	struct buf text = BUF_INIT;

	if (!*placeholder || !strstr(at, placeholder))
		return word;
	if (!likely && text_is(at, placeholder))
		return (struct word){ at, WORD_UNKNOWN };
	for (const char *found;
	     (found = strstr(at, placeholder)) && walk_spend(walker, strlen(filler));
	     at = found + strlen(placeholder)) {
		buf_add(&text, at, (size_t)(found - at));
		buf_add_text(&text, filler);
	}
	buf_add_text(&text, at);
	return (struct word){ arena_take(walker->arena, buf_take(&text)), WORD_UNKNOWN };
}

static struct words fill(struct walker *walker, struct words command, const char *placeholder,
			 const char *likely)
{
	struct words words = { 0 };

	for (size_t i = 0; i < command.count; i++)
		expand_add(walker, &words,
			   fill_word(walker, command.items[i], placeholder, likely));
	return words;
}

static void run_filled(struct walker *walker, struct words command, const char *placeholder,
		       const char *likely)
{
	struct words words = fill(walker, command, placeholder, likely);

	wrapper_run_words(walker, words.items, words.count);
}

/* Moves *input past its next item and returns that; NULL at the end. */
static const char *next_item(struct walker *walker, const char **input, const char *separators)
{
	const char *start = *input + strspn(*input, " \t\n");
	size_t len = strcspn(start, separators);

	*input = start + len;
	return len && walk_spend(walker, 1) ? arena_strndup(walker->arena, start, len) : NULL;
}

void xargs_run(struct walker *walker, struct words command, const char *placeholder)
{
	const char *input = walker->now.input.text ? walker->now.input.text : "", *item;
	struct words words;
	size_t lines = 0;

	walker->now.input = (struct word){ 0 };
	if (placeholder) {
		while (lines < XARGS_MAX_LINES && (item = next_item(walker, &input, "\n")) &&
		       ++lines)
			run_filled(walker, command, placeholder, item);
		if (!lines || lines == XARGS_MAX_LINES)
			run_filled(walker, command, placeholder, NULL);
		return;
	}
	words = fill(walker, command, "", NULL);
	while ((item = next_item(walker, &input, " \t\n")))
		expand_add(walker, &words, (struct word){ item, WORD_UNKNOWN });
	if (words.count == command.count)
		expand_add(walker, &words, (struct word){ "...", WORD_UNKNOWN });
	wrapper_run_words(walker, words.items, words.count);
}

static bool ends_command(const struct part *part, size_t at)
{
	return text_is(part_word(part, at), ";") ||
	       (text_is(part_word(part, at), "+") && text_is(part_word(part, at - 1), "{}"));
}

bool find_run(struct walker *walker, struct part *part)
{
	bool is_find = text_is(part_program(part), "find");
	const char *options = is_find ? "-exec -execdir -ok -okdir" : "-x -X --exec --exec-batch";

	if (!is_find && !text_list_has("fd fdfind", part_program(part)))
		return false;
	for (size_t at = 1; at < part->words.count; at++) {
		struct binding *top = walker->top;
		size_t start = at + 1;

		if (!text_list_has(options, part_word(part, at)))
			continue;
		if (text_ends(part_word(part, at), "dir"))
			scope_change_folder(walker, NULL);
		while (++at < part->words.count && !ends_command(part, at))
			continue;
		part->inner_at = start;
		run_filled(walker, (struct words){ part->words.items + start, at - start }, "{}",
			   NULL);
		walker->top = top;
	}
	output_write(walker, part);
	return true;
}

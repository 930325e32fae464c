#include "policy/base/text.h"
#include "policy/shell/flags.h"
#include "policy/shell/part.h"
#include "policy/shell/walker.h"

bool subshell_skip_option(const struct words *words, size_t *at, const char *harmless)
{
	const struct word *word = &words->items[*at];
	const char *rest;

	if (word->flags || (*word->text != '-' && *word->text != '+') || !word->text[1])
		return false;
	rest = word->text + 1 + strspn(word->text + 1, harmless);
	if (text_is(rest, "o") && *at + 1 < words->count && !word[1].flags &&
	    flags_list_has("pipefail errexit nounset xtrace", word[1].text))
		++*at;
	else if (*rest && !flags_list_has("--login --noprofile --norc", word->text))
		return false;
	++*at;
	return true;
}

void subshell_run_code(struct walker *walker, struct word code, const struct words *arguments,
		       size_t from)
{
	struct binding *top = walker->top;

	scope_bind(walker, BINDING_FENCE, "", (struct words){ 0 });
	if (from > 0 && from <= arguments->count)
		scope_set(walker, "0", arguments->items[from - 1]);
	scope_set_arguments(walker, arguments, from);
	walk_code(walker, code);
	walker->top = top;
}

struct word subshell_file_text(struct walker *walker, const struct part *part)
{
	const struct binding *written = NULL;
	char *path = part_path(part, part->file);
	bool unsure;

	if (path)
		written = scope_find(walker, BINDING_FILE, path, &unsure);
	free(path);
	if (written)
		return written->value.items[0];
	if (part->file->flags & WORD_PIPE)
		return walker->piped;
	return flags_list_has("/dev/stdin /dev/fd/0", part->file->text) ? walker->now.input
									: (struct word){ 0 };
}

/* Commands in a script can read the rest of it as their input, so its text proves nothing. */
static void run_text(struct walker *walker, struct part *part, struct word text, size_t from)
{
	part->transparent = false;
	part->inner_at = part->words.count;
	walker->now.input = (struct word){ 0 };
	if (text.text && *text.text)
		subshell_run_code(walker, (struct word){ text.text, WORD_UNKNOWN }, &part->words,
				  from);
	else
		output_write(walker, part);
}

/* Returns the index of the first operand, and the letters c and s if they were given. */
static size_t read_options(struct part *part, bool *has_code, bool *reads_input)
{
	size_t at = 1;

	while (at < part->words.count && *part_word(part, at) &&
	       strchr("+-", *part_word(part, at))) {
		const char *text = part_word(part, at);
		bool is_long = text[1] == '-';

		if (text_is(text, "--") || text_is(text, "-"))
			return at + 1;
		*has_code |= !is_long && strchr(text, 'c');
		*reads_input |= !is_long && strchr(text, 's');
		if (subshell_skip_option(&part->words, &at, "celux"))
			continue;
		part->transparent = false;
		at += flags_list_has("--rcfile --init-file", text) ||
				      (!is_long && strpbrk(text, "oO"))
			      ? 2
			      : 1;
	}
	return at;
}

bool subshell_run(struct walker *walker, struct part *part)
{
	const char *program = part_program(part);
	bool has_code = false, reads_input = false;
	size_t at;

	if (text_ends(program, ".sh") && program != part_word(part, 0)) {
		part->file = part->words.items;
		run_text(walker, part, subshell_file_text(walker, part), 1);
		return true;
	}
	if (!text_ends(program, "sh") || !flags_list_has(PART_SHELLS, program))
		return false;
	part->transparent = !text_is(program, "fish");
	at = read_options(part, &has_code, &reads_input);
	if (at < part->words.count && has_code) {
		part->inner_at = at;
		subshell_run_code(walker, part->words.items[at], &part->words, at + 2);
	} else if (at < part->words.count && !reads_input) {
		part->file = &part->words.items[at];
		run_text(walker, part, subshell_file_text(walker, part), at + 1);
	} else {
		run_text(walker, part, walker->now.input, at);
	}
	return true;
}

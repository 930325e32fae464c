#include "policy/shell/walker.h"

bool subshell_skip_option(const struct words *words, size_t *at, const char *harmless)
{
	const struct word *word = &words->items[*at];

	if (word->flags || (*word->text != '-' && *word->text != '+') || !word->text[1])
		return false;
	const char *rest = word->text + 1 + strspn(word->text + 1, harmless);
	if (text_is(rest, "o") && *at + 1 < words->count && !word[1].flags &&
	    text_list_has("pipefail errexit nounset xtrace", word[1].text))
		++*at;
	else if (*rest && !text_list_has("--login --noprofile --norc", word->text))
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

void subshell_run_setting(struct walker *walker, struct word setting)
{
	static const char *const ends[] = { "pager",      "editor",       "visual",
					    "sshcommand", "_ssh_command", "prompt_command",
					    "askpass",    "external",     "external_diff",
					    "fsmonitor" };
	const char *equals = strchr(setting.text, '=');

	/* A value of one word has no arguments, so it holds no command for a rule to match. */
	if (!equals || !strchr(equals, ' '))
		return;
	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		size_t len = strlen(ends[i]);

		if ((size_t)(equals - setting.text) >= len &&
		    strncasecmp(equals - len, ends[i], len) == 0)
			subshell_run_code(walker, (struct word){ equals + 1, WORD_UNKNOWN },
					  &(struct words){ 0 }, 0);
	}
}

struct word subshell_file_text(struct walker *walker, const struct part *part)
{
	struct word written = written_text(walker, part->file);

	if (written.text)
		return written;
	if (part->file->flags & WORD_PIPE)
		return walker->piped;
	return text_list_has("/dev/stdin /dev/fd/0", part->file->text) ? walker->now.input
								       : (struct word){ 0 };
}

/* Commands in a script can read the rest of it as their input, so its text proves nothing. */
static void run_text(struct walker *walker, struct part *part, struct word text, size_t from)
{
	part->transparent = false;
	part->inner_at = part->words.count;
	walker->now.input = (struct word){ 0 };
	if (text.text && !*text.text && text.flags)
		text.text = "$unknown_input";
	if (text.text && *text.text)
		subshell_run_code(walker, (struct word){ text.text, WORD_UNKNOWN }, &part->words,
				  from);
	else
		output_write(walker, part);
}

/* What a shell's options say. */
struct shell_options {
	bool has_code, reads_input, only_parses;
};

/* Returns the index of the first operand. */
static size_t read_options(struct part *part, struct shell_options *options)
{
	size_t at = 1;

	while (at < part->words.count && *part_word(part, at) &&
	       strchr("+-", *part_word(part, at))) {
		const char *text = part_word(part, at), *letters = text[1] == '-' ? "" : text;

		if (text_is(text, "--") || text_is(text, "-"))
			return at + 1;
		options->has_code |= strchr(letters, 'c') != NULL;
		options->reads_input |= strchr(letters, 's') != NULL;
		/* Any later option might undo -n. */
		options->only_parses = at == 1 && text_is(text, "-n");
		if (subshell_skip_option(&part->words, &at, "celux"))
			continue;
		part->transparent = false;
		at += text_list_has("--rcfile --init-file", text) || strpbrk(letters, "oO") ? 2 : 1;
	}
	return at;
}

/* A program that is named by its path and is a shell script, by its name or by what was written. */
static bool run_script(struct walker *walker, struct part *part)
{
	struct word text = written_text(walker, part->words.items);

	if (text.text ? !script_is_for_shell(text.text) : !text_ends(part_program(part), ".sh"))
		return false;
	part->file = part->words.items;
	run_text(walker, part, text, 1);
	return true;
}

bool subshell_run(struct walker *walker, struct part *part)
{
	struct shell_options options = { 0 };
	const char *program = part_program(part);
	bool is_users_shell = part->words.items->flags & WORD_UNKNOWN &&
			      text_list_has("$SHELL ${SHELL} $BASH", program);

	if (!is_users_shell && !programs_is_shell(program))
		return strpbrk(part_word(part, 0), "/$") && run_script(walker, part);
	/* These have another grammar, so what is found in their code proves nothing. */
	part->transparent = !text_list_has("fish csh tcsh", program);
	size_t at = read_options(part, &options);
	if (options.only_parses) {
		output_write(walker, part);
	} else if (at < part->words.count && options.has_code) {
		part->inner_at = at;
		subshell_run_code(walker, part->words.items[at], &part->words, at + 2);
	} else if (at < part->words.count && !options.reads_input) {
		part->file = &part->words.items[at];
		run_text(walker, part, subshell_file_text(walker, part), at + 1);
	} else {
		run_text(walker, part, walker->now.input, at);
	}
	return true;
}

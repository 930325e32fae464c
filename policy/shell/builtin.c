#include "policy/shell/walker.h"

static void forget_variables(struct walker *walker, struct part *part)
{
	(void)part;
	scope_bind(walker, BINDING_FENCE, "", (struct words){ 0 });
	walk_doubt(walker, "it changes the shell in a way that is not followed");
}

static void run_cd(struct walker *walker, struct part *part)
{
	static const char *const options[OPT_KINDS] = { [OPT_SWITCH] = "-LP" };
	struct flags flags = { .words = &part->words, .options = options, .at = 1 };
	enum flag_found found;

	while ((found = flags_next(&flags)) == FLAG_OPTION)
		continue;
	if (found != FLAG_OPERAND || flags.at < part->words.count ||
	    strchr("+-", *flags.value.text))
		scope_change_folder(walker, NULL);
	else if (part_has_option(part, 'P', NULL))
		scope_move(walker, &flags.value);
	else
		scope_change_folder(walker, &flags.value);
}

static void run_declare(struct walker *walker, struct part *part)
{
	/* Through a reference, any assignment can change any variable. */
	if (part_has_option(part, 'n', NULL))
		forget_variables(walker, part);
	part->transparent = part->words.count > 1;
	part->inner_at = part->words.count;
	for (size_t i = 1; i < part->words.count; i++) {
		struct word word = part->words.items[i];

		if (text_name_length(word.text) && strchr(word.text, '=')) {
			expand_add(walker, &part->assignments, word);
			/* An array was bound when its words were expanded. */
			if (!(word.flags & WORD_ARRAY))
				scope_assign(walker, word);
		} else {
			part->transparent = false;
		}
	}
	if (!part->transparent || !text_is(part_program(part), "export"))
		walk_doubt(walker, "it changes a variable in a way that is not followed");
}

static void run_eval(struct walker *walker, struct part *part)
{
	part->transparent = true;
	part->inner_at = 1 + text_is(part_word(part, 1), "--");
	walk_code(walker, expand_join(walker, &part->words, part->inner_at));
}

static void run_trap(struct walker *walker, struct part *part)
{
	struct binding *top = walker->top;
	size_t at = 1 + text_is(part_word(part, 1), "--");

	if (at + 1 >= part->words.count || *part_word(part, at) == '-')
		return;
	forget_variables(walker, part);
	part->inner_at = at;
	walk_code(walker, part->words.items[at]);
	walker->top = top;
}

static void run_source(struct walker *walker, struct part *part)
{
	struct word text = { 0 };

	if (part->words.count > 1) {
		part->file = &part->words.items[1];
		text = subshell_file_text(walker, part);
	}
	if (text.text)
		walk_code(walker, text);
	forget_variables(walker, part);
}

static void run_set(struct walker *walker, struct part *part)
{
	size_t at = 1;

	while (at < part->words.count && subshell_skip_option(&part->words, &at, "eux"))
		continue;
	part->transparent = at > 1 && at == part->words.count;
	if (part->transparent)
		return;
	forget_variables(walker, part);
	if (text_is(part_word(part, at), "--"))
		scope_set_arguments(walker, &part->words, at + 1);
}

static void run_shift(struct walker *walker, struct part *part)
{
	const struct binding *arguments = scope_find(walker, BINDING_VARIABLE, "@", NULL);

	if (arguments)
		scope_set_arguments(walker, &arguments->value, 1);
	forget_variables(walker, part);
}

/* An alias is taken as a function that passes its arguments on. */
static void run_alias(struct walker *walker, struct part *part)
{
	for (size_t i = 1; i < part->words.count; i++) {
		const char *text = part_word(part, i), *equals = strchr(text, '=');

		if (!equals)
			continue;
		char *code =
			mem_printf("%.*s() { %s \"$@\"\n}", (int)(equals - text), text, equals + 1);
		walk_code(walker, (struct word){ arena_take(walker->arena, code), WORD_UNKNOWN });
	}
}

static const struct builtin {
	const char *names;
	void (*run)(struct walker *walker, struct part *part);
} builtins[] = {
	{ "cd pushd popd chdir", run_cd },
	{ BUILTIN_DECLARERS, run_declare },
	{ "eval", run_eval },
	{ "trap", run_trap },
	{ "source .", run_source },
	{ "set", run_set },
	{ "shift", run_shift },
	{ "alias", run_alias },
	{ "read mapfile readarray getopts unset let shopt setopt hash enable", forget_variables },
};

bool builtin_run(struct walker *walker, struct part *part)
{
	const char *name = part_word(part, 0);

	if (text_is(name, "printf") && part_word(part, 1) && text_starts(part_word(part, 1), "-v"))
		forget_variables(walker, part);
	for (size_t i = 0; i < COUNT_OF(builtins); i++) {
		if (text_list_has(builtins[i].names, name)) {
			builtins[i].run(walker, part);
			return true;
		}
	}
	return false;
}

#include "policy/base/text.h"
#include "policy/shell/flags.h"
#include "policy/shell/parser.h"
#include "policy/shell/part.h"
#include "policy/shell/walker.h"
#include "policy/shell/wrapper_table.h"

/* One use of a wrapper. */
struct wrapper_call {
	const struct wrapper *wrapper;
	struct part *part;
	const char *placeholder;
	struct word code;
	bool runs_nothing;
};

void wrapper_run_words(struct walker *walker, struct word *items, size_t count)
{
	if (count)
		command_run(walker, command_add_part(walker, (struct words){ items, count }));
}

static void add_assignment(struct walker *walker, struct part *part, struct word assignment)
{
	expand_add(walker, &part->assignments, assignment);
	if (token_name_length(assignment.text) && strchr(assignment.text, '='))
		scope_assign(walker, assignment);
	walker->top->unsure |= walker->top->kind == BINDING_VARIABLE;
}

static void apply_option(struct walker *walker, struct wrapper_call *call,
			 const struct flags *flags)
{
	if (flags->kind == OPT_FOLDER)
		scope_move(walker, &flags->value);
	else if (flags->kind == OPT_CODE)
		call->code = flags->value;
	else if (flags->kind == OPT_UNSET)
		add_assignment(walker, call->part, flags->value);
	else if (flags->kind == OPT_PLACEHOLDER)
		call->placeholder = flags->value.text;
	else if (flags->kind == OPT_OPTIONAL_PLACEHOLDER)
		call->placeholder = flags->value.text ? flags->value.text : "{}";
	call->runs_nothing |= flags->kind == OPT_RUNS_NOTHING;
	if (flags->kind == OPT_CODE || flags->kind == OPT_EFFECT || flags->kind == OPT_EFFECT_VALUE)
		call->part->transparent = false;
}

static bool is_marker(const struct wrapper *wrapper, const char *word)
{
	return (wrapper->traits & AFTER_DASHES && text_is(word, "--")) ||
	       (wrapper->traits & AFTER_C && text_list_has("-c --command", word));
}

/* Returns the index at which the command starts. */
static size_t read_options(struct walker *walker, struct wrapper_call *call, size_t at)
{
	struct words own = { call->part->words.items, at };
	struct flags flags = { &own, call->wrapper->options, .at = at, .abbreviates = true };
	size_t operands = call->wrapper->operands;
	unsigned traits = call->wrapper->traits;
	bool marked;

	while (own.count < call->part->words.count &&
	       !is_marker(call->wrapper, own.items[own.count].text))
		own.count++;
	marked = own.count < call->part->words.count;
	for (enum flag_found found; (found = flags_next(&flags)) != FLAG_END;) {
		if (found == FLAG_OPTION)
			apply_option(walker, call, &flags);
		else if (found == FLAG_UNLISTED || text_is(flags.value.text, "-") ||
			 traits & ONLY_CODE || marked)
			call->part->transparent = false;
		else if (traits & ASSIGNS && strchr(flags.value.text, '='))
			add_assignment(walker, call->part, flags.value);
		else if (operands-- == 0)
			return flags.at - 1;
	}
	return own.count + marked;
}

static void run_command(struct walker *walker, const struct wrapper_call *call, size_t at)
{
	const struct words *words = &call->part->words;

	if (call->wrapper->traits & JOINS)
		subshell_run_code(walker, expand_join(walker, words, at), words, words->count);
	else if (call->wrapper->traits & APPENDS)
		xargs_run(walker, (struct words){ words->items + at, words->count - at },
			  call->placeholder);
	else
		wrapper_run_words(walker, words->items + at, words->count - at);
}

/* The words after the code of `env -S` are more of the same command. */
static void run_code(struct walker *walker, const struct wrapper_call *call, size_t at)
{
	const struct words *words = &call->part->words;
	char *code = mem_printf("%s%s", call->code.text, at < words->count ? " \"$@\"" : "");

	subshell_run_code(walker,
			  (struct word){ arena_take(walker->arena, code), call->code.flags }, words,
			  at);
}

static void run_wrapper(struct walker *walker, const struct wrapper *wrapper, struct part *part,
			size_t at)
{
	struct wrapper_call call = { .wrapper = wrapper, .part = part };
	struct binding *top = walker->top;

	part->transparent = wrapper->traits & TRANSPARENT;
	at = read_options(walker, &call, at);
	for (size_t i = 0; i < at; i++)
		part->transparent &= !(part->words.items[i].flags & (WORD_UNKNOWN | WORD_GLOB));
	part->inner_at = wrapper->traits & RUNNER ? 0 : at - (call.code.text != NULL);
	if (call.code.text) {
		run_code(walker, &call, at);
	} else if (at < part->words.count && !call.runs_nothing) {
		run_command(walker, &call, at);
	} else {
		part->transparent = false;
		output_write(walker, part);
	}
	if (wrapper->traits & SAME_SHELL)
		scope_doubt(walker, top, false);
	else
		walker->top = top;
}

bool wrapper_run(struct walker *walker, struct part *part)
{
	size_t named;
	const struct wrapper *wrapper = wrapper_table_find(walker->wrappers, part, &named);

	if (wrapper)
		run_wrapper(walker, wrapper, part, named);
	return wrapper;
}

#include "policy/base/text.h"
#include "policy/shell/flags.h"
#include "policy/shell/parser.h"
#include "policy/shell/part.h"
#include "policy/shell/walker.h"

enum trait {
	TRANSPARENT = 1, /* it adds no power and no effect to what it runs */
	ASSIGNS = 2,     /* NAME=VALUE may come before the command */
	SAME_SHELL = 4,  /* a cd or export within it lasts */
	JOINS = 8,       /* the rest is joined and given to a shell */
	APPENDS = 16,    /* arguments are added from the input */
	RUNNER = 32,     /* a project's own tool: an allow rule for it covers what it runs */
	ONLY_CODE = 64,  /* its operands are no command */
};

/*
 * Kinds of option: "@" changes the folder, "$" is shell code, "%" is a placeholder in the command,
 * "/" unsets a variable, "~" means that nothing is run, and "^" and ">" have effects of their own.
 */
static const struct wrapper {
	const char *name; /* one word or more */
	const char *options;
	size_t operands; /* that come before the command */
	unsigned traits;
} wrappers[] = {
	{ "command", "-p -vV~", 0, TRANSPARENT | SAME_SHELL },
	{ "builtin", "", 0, TRANSPARENT | SAME_SHELL },
	{ "exec", "-cl^ -a>", 0, TRANSPARENT },
	{ "time", "-pvq --portability --verbose --quiet -f= --format= -o> --output>", 0,
	  TRANSPARENT | ASSIGNS | SAME_SHELL },
	{ "nohup", "", 0, TRANSPARENT },
	{ "env", "-v --debug -i^ -u/ --unset/ -C@ --chdir@ -S$ --split-string$ -aP> --argv0>", 0,
	  TRANSPARENT | ASSIGNS },
	{ "timeout", "-vfp --verbose --foreground --preserve-status -sk= --signal= --kill-after=",
	  1, TRANSPARENT },
	{ "gtimeout", "-v --foreground --preserve-status -sk= --signal= --kill-after=", 1,
	  TRANSPARENT },
	{ "nice", "-0123456789 -n= --adjustment=", 0, TRANSPARENT },
	{ "ionice", "-t -cn= --class= --classdata= -pPu~", 0, TRANSPARENT },
	{ "stdbuf", "-ioe= --input= --output= --error=", 0, TRANSPARENT },
	{ "noglob", "", 0, SAME_SHELL },
	{ "setsid", "", 0, 0 },
	{ "chrt", "-p~ -TPD=", 1, 0 },
	{ "taskset", "-p~", 1, 0 },
	{ "caffeinate", "-tw=", 0, 0 },
	{ "unbuffer", "", 0, 0 },
	{ "chronic", "", 0, 0 },
	{ "busybox", "", 0, 0 },
	{ "fakeroot", "-lsib=", 0, 0 },
	{ "xvfb-run", "-nsefpw= --server-num= --server-args=", 0, 0 },
	{ "strace", "-abeEIoOpPsSuUX= --output= --trace=", 0, 0 },
	{ "ltrace", "-aAeFlnopsux=", 0, 0 },
	{ "valgrind", "", 0, 0 },
	{ "sudo",
	  "-ugpCRrtTUh= --user= --group= --prompt= --host= --role= --type= -D@ --chdir@ -leVvK~ "
	  "--list~ --edit~",
	  0, ASSIGNS },
	{ "doas", "-ua= -C~", 0, 0 },
	{ "pkexec", "--user=", 0, 0 },
	{ "su", "-c$ --command$ -sgG= --shell=", 0, ONLY_CODE },
	{ "runuser", "-c$ --command$ -usgG= --user=", 0, 0 },
	{ "script", "-c$ --command$", 0, ONLY_CODE },
	{ "chroot", "--userspec= --groups=", 1, 0 },
	{ "unshare", "-SGR= -w@", 0, 0 },
	{ "nsenter", "-tSG= --target=", 0, 0 },
	{ "systemd-run", "-upEM= --unit= --property= --setenv=", 0, 0 },
	{ "flock", "-wE= --timeout= --wait= -c$ --command$", 1, 0 },
	{ "watch", "-nq= --interval= -d?", 0, JOINS },
	{ "xargs",
	  "-adELnPs= --arg-file= --delimiter= --max-args= --max-procs= --max-chars= -IJ% -eil? "
	  "--replace?",
	  0, APPENDS },
	{ "parallel", "-jnNaS= --jobs= -I%", 0, JOINS },
	{ "approvd escalate", "--why= --shell$ --config= -c=", 0, 0 },
	{ "git submodule foreach", "", 0, JOINS | RUNNER },
	{ "git bisect run", "", 0, RUNNER },
	{ "git rebase", "-x$ --exec$ -sX= --onto=", 0, ONLY_CODE },
	{ "npx", "-p= --package= -c$ --call$", 0, RUNNER },
	{ "npm exec", "-pw= --package= -c$ --call$", 0, RUNNER },
	{ "pnpm exec", "", 0, RUNNER },
	{ "yarn exec", "", 0, RUNNER },
	{ "bundle exec", "", 0, RUNNER },
	{ "uv run",
	  "-pw= --python= --with= --project= --group= --extra= --package= --env-file= --directory@",
	  0, RUNNER },
	{ "poetry run", "", 0, RUNNER },
	{ "pipenv run", "", 0, RUNNER },
	{ "conda run", "-np= --name= --prefix= --cwd@", 0, RUNNER },
	{ "mise exec", "-c$ --command$ -C@", 0, RUNNER },
	{ "direnv exec", "", 1, RUNNER },
};

/* One use of a wrapper. */
struct call {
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

static void apply_option(struct walker *walker, struct call *call, const struct flags *flags)
{
	if (flags->kind == '@')
		scope_change_folder(walker, &flags->value);
	else if (flags->kind == '$')
		call->code = flags->value;
	else if (flags->kind == '/')
		add_assignment(walker, call->part, flags->value);
	else if (flags->kind == '%')
		call->placeholder = flags->value.text;
	else if (flags->kind == '?' && strchr("ir", *flags->entry))
		call->placeholder = flags->value.text ? flags->value.text : "{}";
	call->runs_nothing |= flags->kind == '~';
	if (flags->kind && strchr("$^>", flags->kind))
		call->part->transparent = false;
}

/* Returns the index at which the command starts. */
static size_t read_options(struct walker *walker, struct call *call, size_t at)
{
	struct flags flags = { &call->part->words, call->wrapper->options, at,
			       .abbreviates = true };
	size_t operands = call->wrapper->operands;
	unsigned traits = call->wrapper->traits;

	for (enum flag_found found; (found = flags_next(&flags)) != FLAG_END;) {
		if (found == FLAG_OPTION)
			apply_option(walker, call, &flags);
		else if (found == FLAG_UNLISTED || text_is(flags.value.text, "-") ||
			 traits & ONLY_CODE)
			call->part->transparent = false;
		else if (traits & ASSIGNS && strchr(flags.value.text, '='))
			add_assignment(walker, call->part, flags.value);
		else if (operands-- == 0)
			return flags.at - 1;
	}
	return call->part->words.count;
}

/* A copy of the words in which those with the placeholder are unknown. */
static struct words fill_in(struct walker *walker, const struct word *items, size_t count,
			    const char *placeholder, const char *likely)
{
	struct words words = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct word word = items[i];

		if (placeholder && strstr(word.text, placeholder))
			word = (struct word){ likely && text_is(word.text, placeholder) ? likely
											: word.text,
					      WORD_UNKNOWN };
		expand_add(walker, &words, word);
	}
	return words;
}

static void run_with_input(struct walker *walker, const struct call *call, size_t at)
{
	const char *input = walker->now.input.text ? walker->now.input.text : "";
	const char *line =
		*input ? arena_strndup(walker->arena, input, strcspn(input, "\n")) : NULL;
	struct words words = fill_in(walker, call->part->words.items + at,
				     call->part->words.count - at, call->placeholder, line);

	while (!call->placeholder && walk_spend(walker, 1) && *(input += strspn(input, " \t\n"))) {
		size_t len = strcspn(input, " \t\n");

		expand_add(walker, &words,
			   (struct word){ arena_strndup(walker->arena, input, len), WORD_UNKNOWN });
		input += len;
	}
	if (!call->placeholder && !line)
		expand_add(walker, &words, (struct word){ "...", WORD_UNKNOWN });
	walker->now.input = (struct word){ 0 };
	wrapper_run_words(walker, words.items, words.count);
}

static void run_command(struct walker *walker, const struct call *call, size_t at)
{
	const struct words *words = &call->part->words;

	if (call->wrapper->traits & JOINS)
		subshell_run_code(walker, expand_join(walker, words, at), words, words->count);
	else if (call->wrapper->traits & APPENDS)
		run_with_input(walker, call, at);
	else
		wrapper_run_words(walker, words->items + at, words->count - at);
}

/* The words after the code of `env -S` are more of the same command. */
static void run_code(struct walker *walker, const struct call *call, size_t at)
{
	const struct words *words = &call->part->words;
	char *code = mem_printf("%s%s", call->code.text, at < words->count ? " \"$@\"" : "");

	subshell_run_code(
		walker,
		(struct word){ arena_strndup(walker->arena, code, strlen(code)), call->code.flags },
		words, at);
	free(code);
}

static void run_wrapper(struct walker *walker, const struct wrapper *wrapper, struct part *part,
			size_t at)
{
	struct call call = { .wrapper = wrapper, .part = part };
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

/* find and fd run the words between one of their options and ";". */
static void run_actions(struct walker *walker, struct part *part, const char *options)
{
	for (size_t at = 1; at < part->words.count; at++) {
		struct binding *top = walker->top;
		size_t start = at + 1;
		struct words words;

		if (!flags_list_has(options, part_word(part, at)))
			continue;
		if (text_ends(part_word(part, at), "dir"))
			scope_change_folder(walker, NULL);
		while (++at < part->words.count && !text_is(part_word(part, at), ";") &&
		       !(text_is(part_word(part, at), "+") &&
			 text_is(part_word(part, at - 1), "{}")))
			continue;
		words = fill_in(walker, part->words.items + start, at - start, "{}", NULL);
		part->inner_at = start;
		wrapper_run_words(walker, words.items, words.count);
		walker->top = top;
	}
	output_write(walker, part);
}

/* The longest of the user's wrappers that the part starts with, as a count of words. */
static size_t match_declared(const struct walker *walker, const struct part *part)
{
	size_t longest = 0;

	for (size_t i = 0; walker->wrappers && i < walker->wrappers->count; i++) {
		size_t count = part_match_name(part, walker->wrappers->items[i]);

		longest = count > longest ? count : longest;
	}
	return longest;
}

bool wrapper_run(struct walker *walker, struct part *part)
{
	static const struct wrapper declared = { "", "", 0, TRANSPARENT };
	const char *program = part_program(part);
	size_t at = match_declared(walker, part);

	if (at) {
		run_wrapper(walker, &declared, part, at);
		return true;
	}
	for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
		if (*program == *wrappers[i].name &&
		    (at = part_match_name(part, wrappers[i].name))) {
			run_wrapper(walker, &wrappers[i], part, at);
			return true;
		}
	}
	if (text_is(program, "find"))
		run_actions(walker, part, "-exec -execdir -ok -okdir");
	else if (text_is(program, "fd") || text_is(program, "fdfind"))
		run_actions(walker, part, "-x -X --exec --exec-batch");
	else
		return false;
	return true;
}

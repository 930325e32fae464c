/* The programs that run another command, each with the options that come before it. */
#include "policy/shell/walker.h"

enum { XARGS_MAX_LINES = 64 }; /* of a known input that are tried one by one */

enum wrapper_trait {
	TRANSPARENT = 1,    /* it adds no power and no effect to what it runs */
	ASSIGNS = 2,        /* NAME=VALUE may come before the command */
	SAME_SHELL = 4,     /* a cd or export within it lasts */
	JOINS = 8,          /* the rest is joined and given to a shell */
	APPENDS = 16,       /* arguments are added from the input */
	RUNNER = 32,        /* a project's own tool: an allow rule for it covers what it runs */
	ONLY_CODE = 64,     /* its operands are no command */
	AFTER_DASHES = 128, /* if there is a "--", the command follows it */
	AFTER_C = 256,      /* the same for -c or --command */
};

struct wrapper {
	const char *names[8]; /* each of one word or more; NULL ends them */
	const char *options[OPT_KINDS];
	size_t operands; /* that come before the command */
	unsigned traits;
};

// clang-format off
static const struct wrapper wrappers[] = {
	{ { "command" }, .traits = TRANSPARENT | SAME_SHELL,
	  .options = { [OPT_SWITCH] = "-p", [OPT_RUNS_NOTHING] = "-vV" } },
	{ { "builtin" }, .traits = TRANSPARENT | SAME_SHELL },
	{ { "exec" }, .traits = TRANSPARENT,
	  .options = { [OPT_EFFECT] = "-cl", [OPT_EFFECT_VALUE] = "-a" } },
	{ { "time" }, .traits = TRANSPARENT | ASSIGNS | SAME_SHELL,
	  .options = { [OPT_SWITCH] = "-pvq --portability --verbose --quiet",
	  [OPT_VALUE] = "-f --format", [OPT_EFFECT_VALUE] = "-o --output" } },
	{ { "nohup" }, .traits = TRANSPARENT },
	{ { "env" }, .traits = TRANSPARENT | ASSIGNS,
	  .options = { [OPT_SWITCH] = "-v --debug", [OPT_EFFECT] = "-i",
	  [OPT_EFFECT_VALUE] = "-aP --argv0", [OPT_FOLDER] = "-C --chdir",
	  [OPT_CODE] = "-S --split-string", [OPT_UNSET] = "-u --unset" } },
	{ { "timeout" }, .traits = TRANSPARENT, .operands = 1,
	  .options = { [OPT_SWITCH] = "-vfp --verbose --foreground --preserve-status",
	  [OPT_VALUE] = "-sk --signal --kill-after" } },
	{ { "gtimeout" }, .traits = TRANSPARENT, .operands = 1,
	  .options = { [OPT_SWITCH] = "-v --foreground --preserve-status",
	  [OPT_VALUE] = "-sk --signal --kill-after" } },
	{ { "nice" }, .traits = TRANSPARENT,
	  .options = { [OPT_SWITCH] = "-0123456789", [OPT_VALUE] = "-n --adjustment" } },
	{ { "ionice" }, .traits = TRANSPARENT,
	  .options = { [OPT_SWITCH] = "-t", [OPT_RUNS_NOTHING] = "-pPu",
	  [OPT_VALUE] = "-cn --class --classdata" } },
	{ { "stdbuf" }, .traits = TRANSPARENT,
	  .options = { [OPT_VALUE] = "-ioe --input --output --error" } },
	{ { "noglob" }, .traits = SAME_SHELL },
	{ .names = { "setsid", "unbuffer", "chronic", "busybox", "valgrind" } },
	{ { "chrt" },
	  .operands = 1, .options = { [OPT_RUNS_NOTHING] = "-p", [OPT_VALUE] = "-TPD" } },
	{ { "taskset" }, .operands = 1, .options = { [OPT_RUNS_NOTHING] = "-p" } },
	{ { "caffeinate" }, .options = { [OPT_VALUE] = "-tw" } },
	{ { "fakeroot" }, .options = { [OPT_VALUE] = "-lsib" } },
	{ { "xvfb-run" }, .options = { [OPT_VALUE] = "-nsefpw --server-num --server-args" } },
	{ { "strace" }, .options = { [OPT_VALUE] = "-abeEIoOpPsSuUX --output --trace" } },
	{ { "ltrace" }, .options = { [OPT_VALUE] = "-aAeFlnopsux" } },
	{ { "prlimit" }, .options = { [OPT_RUNS_NOTHING] = "-p", [OPT_VALUE] = "-o" } },
	{ { "sshpass" }, .options = { [OPT_VALUE] = "-pfdP" } },
	{ { "ssh-agent" }, .options = { [OPT_VALUE] = "-aEPt" } },
	{ { "proxychains", "proxychains4" }, .options = { [OPT_VALUE] = "-f" } },
	{ { "torsocks" }, .options = { [OPT_VALUE] = "-upaP" } },
	{ { "screen" }, .options = { [OPT_RUNS_NOTHING] = "-rxX", [OPT_VALUE] = "-Scepht" } },
	{ { "tmux new-session", "tmux new" }, .traits = JOINS,
	  .options = { [OPT_VALUE] = "-sntxyeFf", [OPT_FOLDER] = "-c" } },
	{ { "sg" }, .traits = JOINS, .operands = 1, .options = { [OPT_CODE] = "-c" } },
	{ { "sudo" }, .traits = ASSIGNS,
	  .options = { [OPT_RUNS_NOTHING] = "-leVvK --list --edit",
	  [OPT_VALUE] = "-ugpCRrtTUh --user --group --prompt --host --role --type",
	  [OPT_FOLDER] = "-D --chdir" } },
	{ { "doas" }, .options = { [OPT_RUNS_NOTHING] = "-C", [OPT_VALUE] = "-ua" } },
	{ { "pkexec" }, .options = { [OPT_VALUE] = "--user" } },
	{ { "su" }, .traits = ONLY_CODE,
	  .options = { [OPT_VALUE] = "-sgG --shell", [OPT_CODE] = "-c --command" } },
	{ { "runuser" }, .options = { [OPT_VALUE] = "-usgG --user", [OPT_CODE] = "-c --command" } },
	{ { "script" }, .traits = ONLY_CODE, .options = { [OPT_CODE] = "-c --command" } },
	{ { "chroot" }, .operands = 1, .options = { [OPT_VALUE] = "--userspec --groups" } },
	{ { "unshare" }, .options = { [OPT_VALUE] = "-SGR", [OPT_FOLDER] = "-w" } },
	{ { "nsenter" }, .options = { [OPT_VALUE] = "-tSG --target" } },
	{ { "systemd-run" }, .options = { [OPT_VALUE] = "-upEM --unit --property --setenv" } },
	{ { "flock" }, .operands = 1,
	  .options = { [OPT_VALUE] = "-wE --timeout --wait", [OPT_CODE] = "-c --command" } },
	{ { "watch" }, .traits = JOINS,
	  .options = { [OPT_OPTIONAL] = "-d", [OPT_VALUE] = "-nq --interval" } },
	{ { "xargs" }, .traits = APPENDS,
	  .options = { [OPT_OPTIONAL] = "-el", [OPT_OPTIONAL_PLACEHOLDER] = "-i --replace",
	  [OPT_VALUE] = "-adELnPs --arg-file --delimiter --max-args --max-procs --max-chars",
	  [OPT_PLACEHOLDER] = "-IJ" } },
	{ { "parallel" }, .traits = JOINS,
	  .options = { [OPT_VALUE] = "-jnNaS --jobs", [OPT_PLACEHOLDER] = "-I" } },
	{ { "approvd escalate" },
	  .options = { [OPT_VALUE] = "--why --config -c", [OPT_CODE] = "--shell" } },
	{ { "git submodule foreach", "git submodule --quiet foreach" }, .traits = JOINS | RUNNER },
	{ { "git difftool" }, .traits = ONLY_CODE, .options = { [OPT_CODE] = "-x --extcmd" } },
	{ { "git bisect run", "pnpm exec", "yarn exec", "bundle exec", "poetry run", "pipenv run" },
	  .traits = RUNNER },
	{ { "git rebase" }, .traits = ONLY_CODE,
	  .options = { [OPT_VALUE] = "-sX --onto", [OPT_CODE] = "-x --exec" } },
	{ { "npx" }, .traits = RUNNER,
	  .options = { [OPT_VALUE] = "-p --package", [OPT_CODE] = "-c --call" } },
	{ { "npm exec" }, .traits = RUNNER,
	  .options = { [OPT_VALUE] = "-pw --package", [OPT_CODE] = "-c --call" } },
	{ { "uv run" }, .traits = RUNNER, .options = {
	  [OPT_VALUE] = "-pw --python --with --project --group --extra --package --env-file",
	  [OPT_FOLDER] = "--directory" } },
	{ { "conda run" }, .traits = RUNNER,
	  .options = { [OPT_VALUE] = "-np --name --prefix", [OPT_FOLDER] = "--cwd" } },
	{ { "mise exec", "mise x" }, .traits = RUNNER | AFTER_DASHES,
	  .options = { [OPT_FOLDER] = "-C", [OPT_CODE] = "-c --command" } },
	{ { "pnpm dlx" }, .traits = RUNNER, .options = { [OPT_VALUE] = "--package" } },
	{ { "yarn dlx", "bunx" }, .traits = RUNNER, .options = { [OPT_VALUE] = "-p --package" } },
	{ { "uvx" }, .traits = RUNNER, .options = { [OPT_VALUE] = "-pw --from --with --python" } },
	{ { "pipx run" }, .traits = RUNNER, .options = { [OPT_VALUE] = "--spec --python" } },
	{ { "nix develop", "nix shell" }, .traits = RUNNER | ONLY_CODE | AFTER_C },
	{ { "nix-shell" }, .traits = RUNNER | ONLY_CODE,
	  .options = { [OPT_CODE] = "--run --command" } },
	{ { "dotenv" }, .traits = RUNNER | AFTER_DASHES, .options = { [OPT_VALUE] = "-ecv" } },
	{ { "op run" },
	  .traits = RUNNER | AFTER_DASHES, .options = { [OPT_VALUE] = "--env-file" } },
	{ { "doppler run" },
	  .traits = RUNNER | AFTER_DASHES, .options = { [OPT_CODE] = "--command" } },
	{ { "aws-vault exec" }, .traits = RUNNER | AFTER_DASHES, .operands = 1 },
	{ { "direnv exec" }, .traits = RUNNER, .operands = 1 },
};
// clang-format on

/* A part's row, or NULL. The user's own come first. *named is the count of words that name it. */
static const struct wrapper *find_wrapper(const struct strlist *declared, const struct part *part,
					  size_t *named)
{
	static const struct wrapper plain = { .traits = TRANSPARENT };
	const char *program = part_program(part);

	*named = 0;
	for (size_t i = 0; declared && i < declared->count; i++) {
		size_t count = part_match_name(part, declared->items[i]);

		*named = count > *named ? count : *named;
	}
	if (*named)
		return &plain;
	for (const struct wrapper *row = wrappers; row < wrappers + COUNT_OF(wrappers); row++)
		for (const char *const *name = row->names; *name; name++)
			if (*program == **name && (*named = part_match_name(part, *name)))
				return row;
	return NULL;
}

bool part_is_wrapper(const struct part *part)
{
	size_t named;

	return find_wrapper(NULL, part, &named);
}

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

/* Moves *input past its next item and returns that; NULL at the end. */
static const char *next_item(struct walker *walker, const char **input, const char *separators)
{
	const char *start = *input + strspn(*input, " \t\n");
	size_t len = strcspn(start, separators);

	*input = start + len;
	return len && walk_spend(walker, 1) ? arena_strndup(walker->arena, start, len) : NULL;
}

/* Runs a command with what xargs adds to it from its input. placeholder may be NULL. */
static void xargs_run(struct walker *walker, struct words command, const char *placeholder)
{
	const char *input = walker->now.input.text ? walker->now.input.text : "", *item;
	size_t lines = 0;

	walker->now.input = (struct word){ 0 };
	if (placeholder) {
		while (lines < XARGS_MAX_LINES && (item = next_item(walker, &input, "\n")) &&
		       ++lines)
			command_run_words(walker, fill(walker, command, placeholder, item));
		if (!lines || lines == XARGS_MAX_LINES)
			command_run_words(walker, fill(walker, command, placeholder, NULL));
		return;
	}
	struct words words = fill(walker, command, "", NULL);
	while ((item = next_item(walker, &input, " \t\n")))
		expand_add(walker, &words, (struct word){ item, WORD_UNKNOWN });
	if (words.count == command.count)
		expand_add(walker, &words, (struct word){ "...", WORD_UNKNOWN });
	command_run_words(walker, words);
}

static bool ends_command(const struct part *part, size_t at)
{
	return text_is(part_word(part, at), ";") ||
	       (text_is(part_word(part, at), "+") && text_is(part_word(part, at - 1), "{}"));
}

/* find and fd run a command with the names that they find. */
static bool find_run(struct walker *walker, struct part *part)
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
		struct words command = { part->words.items + start, at - start };
		command_run_words(walker, fill(walker, command, "{}", NULL));
		walker->top = top;
	}
	output_write(walker, part);
	return true;
}

/* One use of a wrapper. */
struct wrapper_call {
	const struct wrapper *wrapper;
	struct part *part;
	const char *placeholder;
	struct word code;
	bool runs_nothing;
};

static void add_assignment(struct walker *walker, struct part *part, struct word assignment)
{
	expand_add(walker, &part->assignments, assignment);
	if (text_name_length(assignment.text) && strchr(assignment.text, '='))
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

	while (own.count < call->part->words.count &&
	       !is_marker(call->wrapper, own.items[own.count].text))
		own.count++;
	bool marked = own.count < call->part->words.count;
	for (enum flag_found found; (found = flags_next(&flags)) != FLAG_END;) {
		call->part->unmodelled |= found == FLAG_UNLISTED;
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
	struct words command = { words->items + at, words->count - at };

	if (call->wrapper->traits & JOINS)
		subshell_run_code(walker, expand_join(walker, words, at), words, words->count);
	else if (call->wrapper->traits & APPENDS)
		xargs_run(walker, command, call->placeholder);
	else
		command_run_words(walker, command);
}

bool wrapper_run(struct walker *walker, struct part *part)
{
	size_t at;
	const struct wrapper *wrapper = find_wrapper(walker->wrappers, part, &at);
	struct wrapper_call call = { .wrapper = wrapper, .part = part };
	struct binding *top = walker->top;

	if (!wrapper)
		return find_run(walker, part);
	part->transparent = wrapper->traits & TRANSPARENT;
	at = read_options(walker, &call, at);
	for (size_t i = 0; i < at; i++)
		part->transparent &= !(part->words.items[i].flags & (WORD_UNKNOWN | WORD_GLOB));
	part->inner_at = wrapper->traits & RUNNER ? 0 : at - (call.code.text != NULL);
	if (call.code.text) {
		/* The words after the code of `env -S` are more of the same command. */
		const char *rest = at < part->words.count ? " \"$@\"" : "";
		call.code.text =
			arena_take(walker->arena, mem_printf("%s%s", call.code.text, rest));
		subshell_run_code(walker, call.code, &part->words, at);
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
	return true;
}

/* The script that an interpreter is given, and the recipe file of a tool such as make. */
#include "sandbox/inspector/evidence/script_list.h"

#include "policy/shell/flags.h"

/*
 * With an option of kind OPT_CODE there is no file, and OPT_INCLUDE loads one more. Any option that
 * is not listed might name another file, or take the next word.
 */
// NOLINTBEGIN(bugprone-suspicious-missing-comma): a long list of options goes on over lines
// clang-format off
static const struct script_runner {
	const char *names;
	const char *options[OPT_KINDS];
	/* The files that it looks for, in order; none if the first operand is the script. */
	const char *recipes[6];
} runners[] = {
	{ "python python2 python3 pypy3", .options = { [OPT_SWITCH] = "-bBdEiIOPqRsSuvx",
	  [OPT_RUNS_NOTHING] = "-hV --help --version", [OPT_VALUE] = "-WX", [OPT_CODE] = "-cm" } },
	{ "node tsx ts-node", .options = {
	  [OPT_SWITCH] = "--enable-source-maps --experimental-strip-types --expose-gc --inspect "
	  "--experimental-vm-modules --max-old-space-size --no-deprecation --no-warnings "
	  "--trace-warnings --transpile-only --watch",
	  [OPT_RUNS_NOTHING] = "-chv --check --help --version",
	  [OPT_INCLUDE] = "-r --require --import --loader", [OPT_CODE] = "-ep --eval --print" } },
	{ "ruby perl", .options = { [OPT_SWITCH] = "-alnpTwW", [OPT_OPTIONAL] = "-0iM",
	  [OPT_RUNS_NOTHING] = "-hv --version", [OPT_VALUE] = "-I", [OPT_INCLUDE] = "-r",
	  [OPT_CODE] = "-eE" } },
	{ "php lua Rscript", .options = { [OPT_SWITCH] = "-n --vanilla", [OPT_VALUE] = "-dc",
	  [OPT_RUNS_NOTHING] = "-hv --version", [OPT_FILE] = "-f", [OPT_CODE] = "-re" } },
	{ "make gmake", .recipes = { "GNUmakefile", "makefile", "Makefile" }, .options = {
	  [OPT_SWITCH] = "-BdeiknpqrRsStw --always-make --dry-run --keep-going --quiet --silent "
	  "--no-print-directory",
	  [OPT_RUNS_NOTHING] = "-hv --help --version",
	  [OPT_OPTIONAL] = "-jlO --jobs --load-average --output-sync", [OPT_VALUE] = "-IoW",
	  [OPT_FOLDER] = "-C --directory", [OPT_FILE] = "-f --file --makefile" } },
	{ "just", .recipes = { "justfile", "Justfile", ".justfile" },
	  .options = { [OPT_SWITCH] = "-lnqv --list --dry-run", [OPT_FILE] = "-f --justfile" } },
	{ "task", .recipes = { "Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml" },
	  .options = { [OPT_SWITCH] = "-flsv --force --list", [OPT_FOLDER] = "-d --dir",
	  [OPT_FILE] = "-t --taskfile" } },
	{ "mise", .recipes = { "mise.local.toml", "mise.toml", ".mise.toml" },
	  .options = { [OPT_SWITCH] = "-qvy --quiet --yes", [OPT_FOLDER] = "-C --cd" } },
	{ "rake", .recipes = { "rakefile", "Rakefile" },
	  .options = { [OPT_SWITCH] = "-qstTv --tasks --trace", [OPT_FILE] = "-f --rakefile" } },
};
// clang-format on
// NOLINTEND(bugprone-suspicious-missing-comma)

static struct flags flags_of(const struct script_list *list, const struct script_runner *runner)
{
	return (struct flags){ .words = &list->at.part->words,
			       .options = runner->options,
			       .at = 1 };
}

/* An unknown word may be an option too. */
static void check_option(struct script_list *list, enum flag_found found, const struct flags *flags)
{
	if (found == FLAG_UNLISTED)
		script_list_doubt(list, "it has an option that is not modelled");
	else if (found == FLAG_OPERAND && flags->value.flags & WORD_UNKNOWN)
		script_list_doubt(list, "one of its words is not known");
}

static void add_input(struct script_list *list, const char *folder)
{
	const struct part *part = list->at.part;

	for (const struct redirect *each = part->redirects; each; each = each->next)
		if (!each->writes) {
			script_list_add_word(list, folder, &each->path,
					     (struct script_source){ 0 });
			return;
		}
	if (part->fed && part->overlaps_until)
		script_list_doubt(list, "its code comes through a pipe");
}

static void find_interpreted(struct script_list *list, const struct script_runner *runner,
			     const char *folder)
{
	struct flags flags = flags_of(list, runner);

	for (enum flag_found found; (found = flags_next(&flags)) != FLAG_END;) {
		check_option(list, found, &flags);
		if (flags.kind == OPT_CODE || flags.kind == OPT_RUNS_NOTHING)
			return;
		if (!flags.value.text)
			continue;
		if (found == FLAG_OPERAND && text_is(flags.value.text, "-"))
			break;
		bool is_script = found == FLAG_OPERAND || flags.kind == OPT_FILE;
		if (is_script || (flags.kind == OPT_INCLUDE && strchr("./", *flags.value.text)))
			script_list_add_word(list, folder, &flags.value,
					     (struct script_source){ 0 });
		if (is_script)
			return;
	}
	add_input(list, folder);
}

/* mise reads every one of its files, and the others only the first. */
static void add_default_recipes(struct script_list *list, const struct script_runner *runner,
				const char *folder)
{
	bool found = false;

	for (const char *const *name = runner->recipes;
	     folder && *name && (!found || text_is(runner->names, "mise")); name++) {
		char *path = mem_printf("%s/%s", folder, *name);

		script_list_check(list, path, ASPECT_CONTENT);
		found |= script_list_add_file(list, path,
					      (struct script_source){ .kind = "recipes" });
		free(path);
	}
	if (!found)
		script_list_doubt(list, "no recipe file is found in its folder");
}

/* Files are named from the last folder, wherever their options stand. */
static void find_recipes(struct script_list *list, const struct script_runner *runner,
			 const char *start)
{
	struct flags flags = flags_of(list, runner);
	char *folder = start ? mem_strdup(start) : NULL;
	bool runs = true, is_named = false;

	for (enum flag_found found; runs && (found = flags_next(&flags)) != FLAG_END;) {
		if (flags.only_operands)
			break;
		if (found != FLAG_OPERAND || !text_name_length(flags.value.text))
			check_option(list, found, &flags);
		runs = found == FLAG_OPTION && flags.kind == OPT_FOLDER
			       ? script_list_move(list, &folder, &flags.value)
			       : flags.kind != OPT_RUNS_NOTHING;
	}
	for (flags = flags_of(list, runner); runs && flags_next(&flags) != FLAG_END;) {
		if (flags.kind != OPT_FILE || !flags.value.text)
			continue;
		script_list_add_word(list, folder, &flags.value,
				     (struct script_source){ .kind = "recipes" });
		is_named = true;
	}
	if (runs && !is_named)
		add_default_recipes(list, runner, folder);
	free(folder);
}

void runner_scripts_find(struct script_list *list, const char *folder)
{
	const char *program = part_program(list->at.part);
	char *unversioned = mem_strndup(program, strcspn(program, ".")); /* python3.12 */

	for (size_t i = 0; i < COUNT_OF(runners); i++)
		if (text_list_has(runners[i].names, unversioned))
			(*runners[i].recipes ? find_recipes : find_interpreted)(list, &runners[i],
										folder);
	free(unversioned);
}

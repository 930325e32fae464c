/* What a part has git do, and in which repository. */
#include "policy/known/git.h"
#include "sandbox/inspector/evidence/repository.h"

/* What git is told besides its subcommand. */
struct git_context {
	struct strlist options, variables;
	const char *unknown;
};

bool git_command_is(const struct part *part)
{
	if (!part_word(part, 1))
		return false;
	if (text_is(part_program(part), "git"))
		return *part_word(part, 1) != '-';
	return text_list_has("gh glab", part_program(part));
}

/* The text that git gets, for the caller to free. */
static char *expand(struct git_context *context, const struct word *word)
{
	char *path = word->flags == WORD_HOME ? disk_path(NULL, word) : NULL;

	if (word->flags && !path)
		context->unknown = "an option or a variable that git reads has an unknown value";
	return path ? path : mem_strdup(word->text);
}

/* A shell expands the ~ that starts an assignment's value. */
static void add_variable(struct git_context *context, const struct word *assignment)
{
	const char *text = assignment->text, *value = text + strcspn(text, "=");

	if (!git_variable_matters(text))
		return;
	if (!text_starts(value, "=~/") || assignment->flags & ~(unsigned)WORD_HOME) {
		strlist_take(&context->variables, expand(context, assignment));
		return;
	}
	char *path = path_expand(NULL, value + 1);
	strlist_take(&context->variables, mem_printf("%.*s=%s", (int)(value - text), text, path));
	free(path);
}

/* The part's folder already follows -C. */
static void add_options(struct git_context *context, const struct part *part)
{
	for (size_t at = 1; at < part->words.count && *part_word(part, at) == '-'; at++) {
		const char *word = part_word(part, at);
		bool has_value = git_option_takes_next(word) && at + 1 < part->words.count;

		if (text_list_matches("-c --git-dir* --work-tree* --namespace* --bare", word)) {
			strlist_take(&context->options, expand(context, &part->words.items[at]));
			if (has_value)
				strlist_take(&context->options,
					     expand(context, &part->words.items[at + 1]));
		} else if (!git_option_is_harmless(word) &&
			   !text_list_matches("-C -p --paginate *-pathspecs", word)) {
			context->unknown = "git is given an option whose effect is not known";
		}
		at += has_value;
	}
}

static void add_wrappers(struct git_context *context, const struct part *part)
{
	if (part->wrapper)
		add_wrappers(context, part->wrapper);
	for (size_t i = 0; i < part->assignments.count; i++)
		add_variable(context, &part->assignments.items[i]);
	if (text_is(part_program(part), "git"))
		add_options(context, part);
}

/* What a shell exports depends on branches and subshells, which the list of parts does not show. */
static bool sets_variable(const struct part *part)
{
	bool declares = text_list_has("export declare typeset readonly unset", part_program(part));
	const struct words *words = declares ? &part->words : &part->assignments;

	for (size_t i = declares; i < words->count && (declares || !part->words.count); i++) {
		const char *text = words->items[i].text;

		if (git_variable_matters(text) && !git_variable_is_idle(text))
			return true;
	}
	return false;
}

static bool sets_configuration(const struct part *part)
{
	size_t operands = 0;

	if (!part_is_among(part, "git", "config", NULL) ||
	    part_has_argument(part, "--get* -l --list get list user.*"))
		return false;
	for (size_t i = 2; i < part->words.count; i++)
		operands += *part_word(part, i) != '-';
	return operands > 1 || part_has_argument(part, "--unset* --re*-section -e --edit edit");
}

struct repository *git_command_repository(const struct evidence_view *view,
					  const struct script *script, const struct part *part,
					  const char *folder, enum repository_need need)
{
	struct git_context context = { 0 };
	struct repository *repository;

	add_wrappers(&context, part);
	for (const struct part *earlier = script->parts; earlier != part; earlier = earlier->next)
		if (sets_variable(earlier))
			context.unknown = "an earlier command sets a variable that git reads";
		else if (sets_configuration(earlier))
			context.unknown = "an earlier command changes git's configuration";
	repository = context.unknown ? repository_unknown(view, context.unknown)
				     : repository_find(view, folder, context.options.items,
						       context.variables.items, need);
	strlist_release(&context.options);
	strlist_release(&context.variables);
	return repository;
}

const struct part *git_command_changed_by(const struct script *script, const struct part *part)
{
	for (const struct part *earlier = script->parts; earlier != part; earlier = earlier->next)
		if (part_is_among(earlier, "git", "checkout switch init clone", NULL) ||
		    part_is_among(earlier, "git", "remote", "add rename remove rm set-url") ||
		    part_is_among(earlier, "gh glab", "pr mr", "checkout") ||
		    (part_is_among(earlier, "git", "branch", NULL) &&
		     part_has_argument(earlier, "-m -M --move -u --*-upstream*")))
			return earlier;
	return NULL;
}

/* git ignores an alias that has the name of one of its own commands. */
const char *git_command_alias(const struct part *part, struct repository *repository)
{
	if (!text_is(part_program(part), "git") || git_is_everyday_command(part_word(part, 1)))
		return NULL;
	char *name = mem_printf("alias.%s", part_word(part, 1));
	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	const char *value = repository_get(repository, name);
	free(name);
	return value;
}

bool git_command_recurses(const struct part *part, struct repository *repository)
{
	if (text_is(part_word(part, 1), "submodule") || part_has_argument(part, "--recurse*"))
		return true;
	return text_list_has("checkout switch reset restore read-tree pull fetch push",
			     part_word(part, 1)) &&
	       repository_is_set(repository, "submodule.recurse");
}

#include "policy/rules/workspace.h"

#include "policy/known/secret_files.h"
#include "policy/rules/readonly_commands.h"

#define NOT_ORDINARY "it may read something other than an ordinary file in the workspace"
#define NOT_LISTED "it has an option or operand that is not known to only read"
#define NOT_KNOWN "one of its words is not known"

struct reading {
	struct workspace *workspace;
	const struct part *part;
	const struct readonly_command *program;
	bool has_text; /* the pattern or script has been seen */
	bool hidden;   /* a search enters hidden files */
	bool filtered; /* it reads only files of ordinary names */
	bool wide;     /* a filter selects files that may be secret */
	bool aimed;    /* a filter asks for hidden or secret files */
	bool names_only;
	size_t operands;
};

static const char *check_path(struct reading *reading, const struct word *word, enum use use)
{
	return workspace_allows(reading->workspace, reading->part, word, use) ? NULL : NOT_ORDINARY;
}

static const char *check_text(const struct reading *reading, const struct word *word)
{
	if (word->flags)
		return NOT_KNOWN;
	if (reading->program->text_is_safe && !reading->program->text_is_safe(word->text))
		return "its script or operand is not known to only read";
	return NULL;
}

static void note_filter(struct reading *reading, const char *pattern)
{
	if (*pattern == '!' && text_is(part_program(reading->part), "rg"))
		return;
	reading->aimed |= secret_files_match_path(pattern) || *path_name(pattern) == '.';
	/* In a hidden folder such a name holds credentials: .git/config, .docker/config.json. */
	if (secret_files_match_pattern(pattern) ||
	    text_list_has("config config.json", path_name(pattern)))
		reading->wide = true;
	else
		reading->filtered = true;
}

/* As in `git log -L 1,5:file`. */
static const char *check_line_range(struct reading *reading, const struct word *range)
{
	const char *file = range->text + strspn(range->text, "0123456789,+");

	return *file == ':' && file != range->text
		       ? check_path(reading, &(struct word){ file + 1, 0 }, USE_FILE)
		       : NOT_LISTED;
}

static const char *check_option(struct reading *reading, struct flags *flags)
{
	const struct word *value = &flags->value;
	bool is_file = flags->kind == OPT_FILE || flags->kind == OPT_WORD_FILE;
	bool attached = value->text != flags->words->items[flags->at - 1].text;

	/* A pattern that is a word of its own may become several. */
	if (value->flags & ~(unsigned)(attached && !is_file ? WORD_GLOB : 0))
		return NOT_KNOWN;
	reading->hidden |= flags->kind == OPT_HIDDEN;
	reading->names_only |= flags->kind == OPT_NAMES_ONLY;
	/* rg's types sh and all take in .env. After --exclude, grep reads what no filter names. */
	reading->wide |= (flags->kind == OPT_EXCLUDE && !reading->filtered) ||
			 (flags->kind == OPT_FILE_TYPE && text_list_has("sh all", value->text));
	if (flags->kind == OPT_TWO_VALUES &&
	    (flags->at == flags->words->count || flags->words->items[flags->at++].flags))
		return NOT_KNOWN;
	if (flags->kind == OPT_LINE_RANGE)
		return check_line_range(reading, value);
	if (flags->kind == OPT_INCLUDE)
		note_filter(reading, value->text);
	if (flags->kind != OPT_PATTERN && !is_file)
		return NULL;
	reading->has_text = true;
	return flags->kind == OPT_PATTERN ? check_text(reading, value)
					  : check_path(reading, value, USE_FILE);
}

/* An option may follow the operands that it bears on, so the options are read first. */
static const char *check_options(struct reading *reading, struct flags flags)
{
	const char *why_not = NULL;
	bool ended = false;

	for (enum flag_found found; !why_not && (found = flags_next(&flags)) != FLAG_END;) {
		if (found == FLAG_OPERAND)
			ended = reading->program->traits & READONLY_OPTIONS_FIRST;
		else if (!ended || reading->program->operands != OPERANDS_TEXT)
			why_not = found == FLAG_OPTION && !ended ? check_option(reading, &flags)
								 : NOT_LISTED;
	}
	return why_not ? why_not : reading->aimed && !reading->names_only ? NOT_ORDINARY : NULL;
}

/* A revision is harmless as a path too. git matches a quoted pattern itself. */
static const char *check_git_operand(struct reading *reading, struct word word, enum use use)
{
	const char *colon = strchr(word.text, ':');

	word.flags |= strpbrk(word.text, "*?[\\") ? WORD_GLOB : 0;
	/* A pathspec that leaves files out only narrows what is read. */
	if (!(word.flags & WORD_UNKNOWN) &&
	    (text_starts(word.text, ":!") || text_starts(word.text, ":(exclude)")))
		return NULL;
	if (colon == word.text || (colon && strchr(colon + 1, ':')))
		return NOT_LISTED;
	if (colon && check_path(reading, &(struct word){ colon + 1, word.flags }, use))
		return NOT_ORDINARY;
	return check_path(reading, &word, use);
}

static enum use use_of_tree(const struct reading *reading)
{
	if (reading->names_only)
		return USE_NAME;
	return reading->wide || (reading->hidden && !reading->filtered) ? USE_SEARCH : USE_READ;
}

static const char *check_file(struct reading *reading, const struct word *word, enum use use)
{
	if (word->flags & WORD_PIPE || (text_is(word->text, "/dev/null") && !word->flags) ||
	    (text_is(word->text, "-") && !text_is(reading->program->names, "cd pushd")))
		return NULL;
	return check_path(reading, word, use);
}

static const char *check_operand(struct reading *reading, const struct word *word)
{
	const struct readonly_command *program = reading->program;

	if (program->traits & READONLY_TEXT_FIRST && !reading->has_text && !reading->names_only) {
		reading->has_text = true;
		return check_text(reading, word);
	}
	reading->operands += word->flags & WORD_GLOB ? 2 : 1;
	if ((program->traits & READONLY_ONE_OPERAND && reading->operands > 1) ||
	    (*word->text == '-' && word->text[1] && program->operands != OPERANDS_TEXT) ||
	    (word->flags & WORD_GLOB && strchr("*?[", *word->text) &&
	     !(program->traits & READONLY_ANY_GLOB)))
		return NOT_LISTED;
	switch (program->operands) {
	case OPERANDS_NONE:
		break;
	case OPERANDS_LISTED:
		return reading->names_only ? check_text(reading, word) : NOT_LISTED;
	case OPERANDS_TEXT:
		if (!reading->has_text)
			return check_text(reading, word);
		return word->flags & WORD_GLOB ? check_path(reading, word, USE_NAME) : NULL;
	case OPERANDS_NAMES:
		return check_file(reading, word, USE_NAME);
	case OPERANDS_FILES:
		return check_file(reading, word, USE_FILE);
	case OPERANDS_TREES:
		return check_file(reading, word, use_of_tree(reading));
	case OPERANDS_SEARCHED:
		return check_file(reading, word, USE_SEARCH);
	case OPERANDS_GIT:
		return check_git_operand(reading, *word, USE_READ);
	case OPERANDS_GIT_NAMES:
		return check_git_operand(reading, *word, USE_NAME);
	}
	return NOT_LISTED;
}

/* What the program reads when it is given no path, or whatever it is given. */
static const char *check_default(struct reading *reading)
{
	static const struct word here = { ".", 0 };
	enum operands operands = reading->program->operands;

	if (text_is(reading->program->names, "cd pushd") &&
	    (!reading->operands ||
	     *part_word(reading->part, reading->part->words.count - 1) == '+'))
		return NOT_ORDINARY;
	if (operands == OPERANDS_GIT)
		return check_path(reading, &here, USE_READ);
	if (operands == OPERANDS_TREES && !reading->operands &&
	    (!reading->part->fed || reading->hidden))
		return check_path(reading, &here, use_of_tree(reading));
	return check_path(reading, &here, USE_NAME);
}

/* echo reads nothing, but a pattern among its words lists a folder. */
static const char *check_echo(struct reading *reading)
{
	for (size_t i = 1; i < reading->part->words.count; i++) {
		const struct word *word = &reading->part->words.items[i];

		if (word->flags & WORD_GLOB && check_path(reading, word, USE_NAME))
			return NOT_ORDINARY;
	}
	return NULL;
}

const char *routine_why_not(struct workspace *workspace, const struct part *part)
{
	struct reading reading = { .workspace = workspace, .part = part };

	if (part->words.items->flags || !programs_is_system(part_word(part, 0)))
		return "its program is not one of the system's";
	if (text_is(part_program(part), "echo"))
		return workspace->roots.count ? check_echo(&reading) : NOT_ORDINARY;
	reading.program = readonly_commands_find(part);
	if (!reading.program)
		return "it is not a command that is known to only read";
	struct flags flags = { .words = &part->words,
			       .options = reading.program->options,
			       .shared = reading.program->shared,
			       .at = 1 };
	flags.at += reading.program->subcommands != NULL;
	flags.at += reading.program->verbs != NULL;
	for (size_t i = 1; i < part->words.count; i++)
		if (part->words.items[i].flags & WORD_UNKNOWN && *part_word(part, i) == '-')
			return NOT_KNOWN;
	const char *why_not = check_options(&reading, flags);
	for (enum flag_found found; !why_not && (found = flags_next(&flags)) != FLAG_END;)
		if (found == FLAG_OPERAND)
			why_not = check_operand(&reading, &flags.value);
		else if (flags.kind == OPT_TWO_VALUES)
			flags.at++;
	return why_not ? why_not : check_default(&reading);
}

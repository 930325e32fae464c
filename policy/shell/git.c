#include "policy/base/text.h"
#include "policy/shell/flags.h"
#include "policy/shell/part.h"
#include "policy/shell/walker.h"

#include <strings.h>

/* "@" changes the folder and "~" is harmless; any other option can change what git runs or reads.
 */
static const char global_options[] =
	"-C@ -P~ --no-pager~ --no-optional-locks~ --literal-pathspecs~ --no-replace-objects~ "
	"--no-advice~ -c= --git-dir= --work-tree= --namespace= --config-env= --attr-source=";

/* What `-c alias.NAME=VALUE` among the first words makes of the subcommand there, or NULL. */
static const char *find_alias(const struct part *part, size_t at)
{
	const char *name = part_word(part, at);
	size_t len = strlen(name);

	for (size_t i = at - 1; i > 1; i--) {
		const char *text = part_word(part, i);

		if (strncasecmp(text, "alias.", 6) == 0 && strncasecmp(text + 6, name, len) == 0 &&
		    text[6 + len] == '=')
			return text + 7 + len;
	}
	return NULL;
}

static void run_subcommand(struct walker *walker, const struct part *part, size_t at)
{
	const char *alias = find_alias(part, at);
	struct words words = { 0 };

	if (alias) {
		char *code = mem_printf("%s%s \"$@\"", *alias == '!' ? "" : "git ",
					alias + (*alias == '!'));

		subshell_run_code(walker,
				  (struct word){ arena_strndup(walker->arena, code, strlen(code)),
						 WORD_UNKNOWN },
				  &part->words, at + 1);
		free(code);
	}
	expand_add(walker, &words, part->words.items[0]);
	for (size_t i = at; i < part->words.count; i++)
		expand_add(walker, &words, part->words.items[i]);
	wrapper_run_words(walker, words.items, words.count);
}

bool git_run(struct walker *walker, struct part *part)
{
	struct flags flags = { .words = &part->words, .list = global_options, .at = 1 };
	struct binding *top = walker->top;
	bool harmless = true;
	enum flag_found found;

	if (!text_is(part_program(part), "git") || !part_word(part, 1) ||
	    *part_word(part, 1) != '-' || !part_word(part, 1)[1])
		return false;
	while ((found = flags_next(&flags)) == FLAG_OPTION || found == FLAG_UNLISTED) {
		if (flags.kind == '@' && flags.value.text)
			scope_change_folder(walker, &flags.value);
		harmless &= flags.kind == '@' || flags.kind == '~';
	}
	if (found == FLAG_OPERAND) {
		part->transparent = harmless;
		run_subcommand(walker, part, flags.at - 1);
	}
	walker->top = top;
	return found == FLAG_OPERAND;
}

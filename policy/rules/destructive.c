#include "policy/rules/destructive.h"

#include "policy/base/text.h"
#include "policy/shell/part.h"

static bool gives(const struct part *part, const char *option)
{
	for (size_t i = 1; i < part->words.count; i++)
		if (text_is(part_word(part, i), option))
			return true;
	if (option[0] != '-' || text_is(option, "--"))
		return false;
	if (option[1] == '-')
		return part_has_option(part, 0, option + 2);
	return !option[2] && part_has_option(part, option[1], NULL);
}

static bool matches(const struct rule *rule, const struct part *part)
{
	size_t at = 1;

	for (const struct pattern_choice *choice = rule->pattern + 1;
	     choice < rule->pattern + rule->length; choice++) {
		bool found = false;

		if (choice->texts[0][0] == '-') {
			for (size_t i = 0; i < choice->count && !found; i++)
				found = gives(part, choice->texts[i]);
		} else {
			while (at < part->words.count && *part_word(part, at) == '-')
				at++;
			found = rules_choice_has(choice, part_word(part, at++));
		}
		if (!found)
			return false;
	}
	return true;
}

/* Exceptions that no pattern can express: a dry run, and a restore of the index alone. */
static bool is_harmless(const struct part *part)
{
	if (!text_is(part_program(part), "git"))
		return false;
	if (text_is(part_word(part, 1), "restore"))
		return (part_has_option(part, 0, "staged") || text_is(part_word(part, 2), "-S")) &&
		       !gives(part, "--worktree") && !gives(part, "-W");
	return text_is(part_word(part, 1), "clean") && !gives(part, "-f") &&
	       !gives(part, "--force") && (gives(part, "-n") || gives(part, "--dry-run"));
}

/* `git push origin +main` forces, and `git push origin :old` deletes. */
static bool has_forcing_refspec(const struct part *part)
{
	for (size_t i = 2; i < part->words.count; i++)
		if (*part_word(part, i) == '+' || *part_word(part, i) == ':')
			return true;
	return false;
}

/* `find -exec rm` and `xargs rm` do what `find -delete` does. */
static bool deletes_what_is_found(const struct part *part)
{
	return text_list_has("rm unlink", part_program(part)) && part->wrapper &&
	       text_list_has("find fd fdfind xargs", part_program(part->wrapper));
}

const struct rule *destructive_match(const struct rules *rules, const struct part *part,
				     size_t word_count)
{
	struct part start = { .words = { part->words.items, word_count } };
	struct word forced[] = { { "git", 0 }, { "push", 0 }, { "--force", 0 } };
	struct word found[] = { { "find", 0 }, { "-delete", 0 } };
	const char *program = part_program(&start);

	/* git with options of its own is judged by the part within it. */
	if (text_is(program, "git") && (word_count < 2 || *part_word(&start, 1) == '-'))
		return NULL;
	if (text_is(program, "git") && text_is(part_word(&start, 1), "push") &&
	    has_forcing_refspec(&start))
		start.words = (struct words){ forced, COUNT_OF(forced) };
	if (word_count == part->words.count && deletes_what_is_found(part))
		start.words = (struct words){ found, COUNT_OF(found) };
	program = text_starts(program, "mkfs.") ? "mkfs" : part_program(&start);
	for (const struct rule *rule = rules->first; rule; rule = rule->next)
		if (rules_choice_has(rule->pattern, program) && matches(rule, &start))
			return is_harmless(&start) ? NULL : rule;
	return NULL;
}

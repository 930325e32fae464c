#include "policy/shell/script.h"

const char *part_program(const struct part *part)
{
	return part->words.count ? path_name(part->words.items[0].text) : "";
}

const char *part_word(const struct part *part, size_t index)
{
	return index < part->words.count ? part->words.items[index].text : NULL;
}

bool part_has_option(const struct part *part, char letter, const char *name)
{
	for (size_t i = 1; i < part->words.count; i++) {
		const char *text = part->words.items[i].text;

		if (text[0] != '-')
			continue;
		if (text[1] != '-') {
			if (letter && strchr(text + 1, letter))
				return true;
		} else if (!text[2]) {
			return false;
		} else if (name && strncmp(name, text + 2, strcspn(text + 2, "=")) == 0) {
			return true; /* getopt takes any unambiguous start of a name */
		}
	}
	return false;
}

bool part_has_argument(const struct part *part, const char *patterns)
{
	for (size_t i = 1; i < part->words.count; i++)
		if (text_list_matches(patterns, part->words.items[i].text))
			return true;
	return false;
}

char *part_path(const struct part *part, const struct word *word)
{
	if (word->flags & (WORD_UNKNOWN | WORD_HOME) || (word->text[0] != '/' && !part->cwd))
		return NULL;
	return path_resolve(part->cwd, word->text);
}

static void add_word(struct buf *out, size_t start, const char *prefix, const struct word *word)
{
	buf_add_text(out, out->len > start ? " " : "");
	buf_add_text(out, prefix);
	if (word->flags)
		buf_add_text(out, word->text);
	else
		text_quote_shell(out, word->text);
}

void part_describe(const struct part *part, struct buf *out)
{
	size_t start = out->len;

	for (size_t i = 0; i < part->assignments.count; i++) {
		const struct word *word = &part->assignments.items[i];
		const char *value = strchrnul(word->text, '=');
		char *name =
			mem_strndup(word->text, (size_t)(value - word->text) + (*value == '='));

		add_word(out, start, name, &(struct word){ value + (*value == '='), word->flags });
		free(name);
	}
	for (size_t i = 0; i < part->words.count; i++)
		add_word(out, start, "", &part->words.items[i]);
	for (const struct redirect *redirect = part->redirects; redirect; redirect = redirect->next)
		add_word(out, start, redirect->writes ? ">" : "<", &redirect->path);
}

size_t part_match_name(const struct part *part, const char *name)
{
	size_t count = 0;

	for (; *name; name += strspn(name, " "), count++) {
		const char *word = count ? part_word(part, count) : part_program(part);
		size_t len = strcspn(name, " ");

		if (!word || strncmp(word, name, len) != 0 || word[len])
			return 0;
		name += len;
	}
	return count;
}

bool part_is_among(const struct part *part, const char *programs, const char *subcommands,
		   const char *verbs)
{
	return text_list_has(programs, part_program(part)) &&
	       (!subcommands || text_list_has(subcommands, part_word(part, 1))) &&
	       (!verbs || text_list_has(verbs, part_word(part, 2)));
}

bool part_wraps(const struct part *part)
{
	return part->next && part->next->wrapper == part;
}

bool part_has_unknown_word(const struct part *part)
{
	for (size_t i = 0; i < part->words.count; i++)
		if (part->words.items[i].flags & WORD_UNKNOWN)
			return true;
	return false;
}

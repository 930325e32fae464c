#include "policy/shell/flags.h"

enum spelling { LETTER, LONG_NAME, START_OF_LONG_NAME, ONE_DASH_NAME };

static const char *find_in_list(const char *list, enum spelling spelling, const char *name,
				size_t len)
{
	size_t dashes = spelling == LETTER || spelling == ONE_DASH_NAME ? 1 : 2;

	for (const char *at = list, *end; at && *at; at = end + (*end == ' ')) {
		const char *body = at + dashes;

		end = strchrnul(at, ' ');
		if ((at[1] == '-') != (dashes == 2))
			continue;
		size_t body_len = (size_t)(end - body);
		if (spelling == LETTER && memchr(body, *name, body_len))
			return memchr(body, *name, body_len);
		if (spelling != LETTER &&
		    (spelling == START_OF_LONG_NAME ? body_len > len : body_len == len) &&
		    memcmp(body, name, len) == 0)
			return body;
	}
	return NULL;
}

/* Sets the entry and its kind. */
static bool find(struct flags *flags, enum spelling spelling, const char *name, size_t len)
{
	for (enum flag_kind kind = 0; kind < OPT_KINDS; kind++) {
		bool is_word = kind == OPT_WORD || kind == OPT_WORD_VALUE || kind == OPT_WORD_FILE;

		if (is_word != (spelling == ONE_DASH_NAME))
			continue;
		if (flags->options)
			flags->entry = find_in_list(flags->options[kind], spelling, name, len);
		if (flags->shared && !flags->entry)
			flags->entry = find_in_list(flags->shared[kind], spelling, name, len);
		if (flags->entry) {
			flags->kind = kind;
			return true;
		}
	}
	return false;
}

static enum flag_found take_value(struct flags *flags, const char *attached)
{
	bool takes_value = flags->kind >= OPT_VALUE;

	if (attached)
		flags->value = (struct word){ attached, flags->words->items[flags->at - 1].flags };
	else if (takes_value && flags->at < flags->words->count)
		flags->value = flags->words->items[flags->at++];
	return takes_value && !flags->value.text ? FLAG_UNLISTED : FLAG_OPTION;
}

static enum flag_found next_letter(struct flags *flags)
{
	const char *letter = flags->cluster, *rest = letter[1] ? letter + 1 : NULL;

	flags->cluster = rest;
	if (!find(flags, LETTER, letter, 1))
		return FLAG_UNLISTED;
	if (flags->kind < OPT_OPTIONAL)
		return FLAG_OPTION;
	flags->cluster = NULL;
	return take_value(flags, rest);
}

static enum flag_found next_option(struct flags *flags, const char *text)
{
	bool is_long = text[1] == '-';
	const char *name = text + 1 + is_long;
	size_t len = strcspn(name, "=");

	if (find(flags, is_long ? LONG_NAME : ONE_DASH_NAME, name, len) ||
	    (is_long && flags->abbreviates && find(flags, START_OF_LONG_NAME, name, len)))
		return take_value(flags, name[len] ? name + len + 1 : NULL);
	if (is_long)
		return FLAG_UNLISTED;
	flags->cluster = name;
	return next_letter(flags);
}

enum flag_found flags_next(struct flags *flags)
{
	flags->kind = OPT_SWITCH;
	flags->entry = NULL;
	flags->value = (struct word){ 0 };
	if (flags->cluster)
		return next_letter(flags);
	if (flags->at >= flags->words->count)
		return FLAG_END;
	const struct word *word = &flags->words->items[flags->at++];
	if (flags->only_operands || word->text[0] != '-' || !word->text[1]) {
		flags->value = *word;
		return FLAG_OPERAND;
	}
	if (strcmp(word->text, "--") != 0)
		return next_option(flags, word->text);
	flags->only_operands = true;
	return flags_next(flags);
}

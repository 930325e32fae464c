#include "policy/shell/flags.h"

#include <ctype.h>

static bool takes_value(char kind)
{
	return kind && kind != '?' && kind != '^' && kind != '~';
}

/* Looks for a letter, when prefix is "-", or else for a name. Sets the entry and its kind. */
static bool find(struct flags *flags, const char *prefix, const char *name, size_t len, bool whole)
{
	size_t prefix_len = strlen(prefix);

	for (const char *at = flags->list, *end; *at; at = end + (*end == ' ')) {
		const char *body = at + prefix_len;
		size_t body_len;

		end = strchrnul(at, ' ');
		if (*at != *prefix || (at[1] == '-') != (prefix_len == 2))
			continue;
		flags->kind = (char)(isalnum((unsigned char)end[-1]) ? 0 : end[-1]);
		body_len = (size_t)(end - body) - (flags->kind != 0);
		if (strcmp(prefix, "-") == 0)
			flags->entry = memchr(body, *name, body_len);
		else if (whole ? body_len == len : body_len > len)
			flags->entry = memcmp(body, name, len) == 0 ? body : NULL;
		if (flags->entry)
			return true;
	}
	flags->kind = 0;
	return false;
}

static enum flag_found take_value(struct flags *flags, const char *attached)
{
	if (attached)
		flags->value = (struct word){ attached, flags->words->items[flags->at - 1].flags };
	else if (takes_value(flags->kind) && flags->at < flags->words->count)
		flags->value = flags->words->items[flags->at++];
	return takes_value(flags->kind) && !flags->value.text ? FLAG_UNLISTED : FLAG_OPTION;
}

static enum flag_found next_letter(struct flags *flags)
{
	const char *letter = flags->cluster, *rest = letter[1] ? letter + 1 : NULL;

	flags->cluster = rest;
	if (!find(flags, "-", letter, 1, true))
		return FLAG_UNLISTED;
	if (!takes_value(flags->kind) && flags->kind != '?')
		return FLAG_OPTION;
	flags->cluster = NULL;
	return take_value(flags, rest);
}

static enum flag_found next_option(struct flags *flags, const char *text)
{
	bool is_long = text[1] == '-';
	const char *name = text + 1 + is_long;
	size_t len = strcspn(name, "=");

	if (find(flags, is_long ? "--" : "+", name, len, true) ||
	    (is_long && flags->abbreviates && find(flags, "--", name, len, false)))
		return take_value(flags, name[len] ? name + len + 1 : NULL);
	if (is_long)
		return FLAG_UNLISTED;
	flags->cluster = name;
	return next_letter(flags);
}

enum flag_found flags_next(struct flags *flags)
{
	const struct word *word;

	flags->kind = 0;
	flags->entry = NULL;
	flags->value = (struct word){ 0 };
	if (flags->cluster)
		return next_letter(flags);
	if (flags->at >= flags->words->count)
		return FLAG_END;
	word = &flags->words->items[flags->at++];
	if (flags->only_operands || word->text[0] != '-' || !word->text[1]) {
		flags->value = *word;
		return FLAG_OPERAND;
	}
	if (strcmp(word->text, "--") != 0)
		return next_option(flags, word->text);
	flags->only_operands = true;
	return flags_next(flags);
}

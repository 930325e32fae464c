#include "policy/rules/example.h"

#include "policy/base/text.h"

#define SPACES " \t\n"

/* Returns where the word ends, or NULL if a quote or escape is left open. */
static const char *split_word(const char *at, struct buf *word)
{
	char quote = 0;

	for (; *at && (quote || !strchr(SPACES, *at)); at++) {
		if (*at == '\\' && quote != '\'') {
			if (!*++at)
				return NULL;
			if (quote && !strchr("$`\"\\\n", *at))
				buf_add_char(word, '\\');
			if (*at != '\n')
				buf_add_char(word, *at);
		} else if (*at == quote) {
			quote = 0;
		} else if (!quote && (*at == '"' || *at == '\'')) {
			quote = *at;
		} else {
			size_t len = 1 + strcspn(at + 1, SPACES "\\\"'");

			buf_add(word, at, len);
			at += len - 1;
		}
	}
	return quote ? NULL : at;
}

static int split(const char *text, struct strlist *words, struct error *err)
{
	for (const char *at = text; *(at += strspn(at, SPACES));) {
		struct buf word = BUF_INIT;

		if (*at == '#') {
			at += strcspn(at, "\n");
			continue;
		}
		at = split_word(at, &word);
		strlist_take(words, buf_take(&word));
		if (!at)
			return error_set(err, "the example `%.200s` leaves a quote open", text);
	}
	return 0;
}

static int read_words(const struct value *example, struct strlist *words, struct error *err)
{
	if (example->text && split(example->text, words, err) < 0)
		return -1;
	for (size_t i = 0; !example->text && i < example->count; i++) {
		if (!example->items[i].text)
			return error_set(err, "the words of an example must be strings");
		strlist_add(words, example->items[i].text);
	}
	return words->count ? 0 : error_set(err, "an example is empty");
}

static bool matches(const struct strlist *words, const struct rules *rules, const struct rule *rule)
{
	const char *program = words->items[0];

	if (words->count < rule->length)
		return false;
	for (size_t i = 1; i < rule->length; i++)
		if (!rules_choice_has(&rule->pattern[i], words->items[i]))
			return false;
	return rules_choice_has(rule->pattern, program) ||
	       rules_choice_has(rule->pattern, rules_bare_name(rules, program));
}

int example_check(const struct value *example, bool expected, const struct rules *rules,
		  const struct rule *rule, struct error *err)
{
	struct strlist words = STRLIST_INIT;
	struct buf shown = BUF_INIT;
	int rc = read_words(example, &words, err);

	if (rc == 0 && matches(&words, rules, rule) != expected) {
		for (size_t i = 0; i < words.count; i++) {
			buf_add_text(&shown, i ? " " : "");
			text_quote_shell(&shown, words.items[i]);
		}
		rc = error_set(err, "the %s example `%.200s` %s the pattern",
			       expected ? "match" : "not_match", buf_text(&shown),
			       expected ? "does not match" : "matches");
	}
	buf_release(&shown);
	strlist_release(&words);
	return rc;
}

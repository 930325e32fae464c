#include "policy/shell/walker.h"

#include <ctype.h>
#include <errno.h>

struct group {
	struct walker *walker;
	const struct shell_token *token;
	size_t open, close; /* the indexes of its braces */
	struct words *words;
	void (*emit)(struct walker *walker, const struct shell_token *token, struct words *words);
};

static bool is_brace(const struct shell_token *token, size_t index, char which)
{
	return index < token->count && token->pieces[index].kind == PIECE_BRACE &&
	       *token->pieces[index].text == which;
}

/* Goes on with the token in which these pieces stand for the group. */
static void replace(const struct group *group, const struct piece *pieces, size_t count)
{
	size_t after = group->token->count - group->close - 1;
	struct shell_token made = { .count = group->open + count + after };

	if (!walk_spend(group->walker, made.count + 1))
		return;
	made.pieces = arena_alloc(group->walker->arena, (made.count + 1) * sizeof(*pieces));
	memcpy(made.pieces, group->token->pieces, group->open * sizeof(*pieces));
	memcpy(made.pieces + group->open, pieces, count * sizeof(*pieces));
	memcpy(made.pieces + group->open + count, group->token->pieces + group->close + 1,
	       after * sizeof(*pieces));
	/* Braces come first, so $a{b,c} names other variables than it seems to. */
	if (group->open && made.pieces[group->open - 1].kind != PIECE_BRACE &&
	    made.pieces[group->open - 1].text[0] == '$' && !made.pieces[group->open - 1].quoted)
		walk_doubt(group->walker, "it builds a variable's name with braces");
	for (size_t i = 0; i < count; i++)
		if (!pieces[i].quoted && pieces[i].text[0] == '$' && after)
			walk_doubt(group->walker, "it builds a variable's name with braces");
	brace_expand(group->walker, &made, group->words, group->emit);
}

static void expand_list(const struct group *group)
{
	size_t start = group->open + 1, level = 0;

	for (size_t i = start; i <= group->close; i++) {
		if (i == group->close || (!level && is_brace(group->token, i, ','))) {
			replace(group, group->token->pieces + start, i - start);
			start = i + 1;
		} else if (is_brace(group->token, i, '{')) {
			level++;
		} else if (level && is_brace(group->token, i, '}')) {
			level--;
		}
	}
}

/* Reads an end of a sequence: a letter, or a number without padding. */
static bool read_bound(const char **at, bool letters, long *value)
{
	char *end;

	if (letters) {
		*value = (unsigned char)**at;
		return isalpha((unsigned char)*(*at)++);
	}
	if (!isdigit((unsigned char)**at) || (**at == '0' && isdigit((unsigned char)(*at)[1])))
		return false;
	errno = 0;
	*value = strtol(*at, &end, 10);
	*at = end;
	return errno == 0;
}

static void expand_sequence(const struct group *group)
{
	const struct piece *inner = &group->token->pieces[group->open + 1];
	const char *text = arena_strndup(group->walker->arena, inner->text, inner->len), *at = text;
	bool letters = isalpha((unsigned char)*at);
	long from, to;

	if (!read_bound(&at, letters, &from) || strncmp(at, "..", 2) != 0 ||
	    (at += 2, !read_bound(&at, letters, &to)) || *at || (letters && (from ^ to) & 0x20)) {
		replace(group,
			&(struct piece){ .kind = PIECE_OPAQUE, .text = text, .len = inner->len },
			1);
		return;
	}
	for (long value = from; !group->walker->script->error; value += from < to ? 1 : -1) {
		char digits[24];
		int len = letters ? snprintf(digits, sizeof(digits), "%c", (int)value)
				  : snprintf(digits, sizeof(digits), "%ld", value);

		replace(group, &(struct piece){ .text = digits, .len = (size_t)len }, 1);
		if (value == to)
			break;
	}
}

/* Sets group->close if the brace at group->open starts a list. */
static bool find_list(struct group *group)
{
	const struct shell_token *token = group->token;
	bool has_comma = false;
	size_t level = 0;

	for (size_t i = group->open + 1; i < token->count && walk_spend(group->walker, 1); i++) {
		if (is_brace(token, i, '{')) {
			level++;
		} else if (level) {
			level -= is_brace(token, i, '}');
		} else if (has_comma && is_brace(token, i, '}')) {
			group->close = i;
			return true;
		} else {
			has_comma |= is_brace(token, i, ',');
		}
	}
	return false;
}

static bool find_sequence(struct group *group)
{
	const struct piece *inner = &group->token->pieces[group->open + 1];

	group->close = group->open + 2;
	return is_brace(group->token, group->close, '}') && inner->kind == PIECE_TEXT &&
	       !inner->quoted && memmem(inner->text, inner->len, "..", 2);
}

void brace_expand(struct walker *walker, const struct shell_token *token, struct words *words,
		  void (*emit)(struct walker *walker, const struct shell_token *token,
			       struct words *words))
{
	struct group group = { .walker = walker, .token = token, .words = words, .emit = emit };

	/* A word that starts with {} is find's placeholder, which bash leaves alone. */
	for (group.open = is_brace(token, 0, '{') && is_brace(token, 1, '}');
	     group.open < token->count; group.open++) {
		bool sequence;

		if (!is_brace(token, group.open, '{'))
			continue;
		sequence = find_sequence(&group);
		if (!sequence && !find_list(&group))
			continue;
		if (walk_enter(walker)) {
			(sequence ? expand_sequence : expand_list)(&group);
			walker->depth++;
		}
		return;
	}
	emit(walker, token, words);
}

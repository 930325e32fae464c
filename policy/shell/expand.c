#include "policy/shell/walker.h"

/* The word that is being built. */
struct word_builder {
	struct walker *walker;
	struct words *words; /* NULL where the shell does not split */
	struct buf text;
	unsigned flags;
	bool started;
	bool in_bracket;         /* an unquoted [ has passed */
	bool has_quoted_pattern; /* a *, ? or [ that stands for itself */
};

void expand_add(struct walker *walker, struct words *words, struct word word)
{
	words->items = arena_grow(walker->arena, words->items, words->count, sizeof(word));
	words->items[words->count++] = word;
}

static void end_word(struct word_builder *field)
{
	struct walker *walker = field->walker;

	if (!field->started)
		return;
	const char *text = arena_strndup(walker->arena, buf_text(&field->text), field->text.len);
	/* The text does not show which characters of "[id]"/a* were quoted. */
	if (field->flags & WORD_GLOB && field->has_quoted_pattern)
		field->flags |= WORD_UNKNOWN;
	expand_add(walker, field->words, (struct word){ text, field->flags });
	buf_set_len(&field->text, 0);
	field->flags = 0;
	field->started = field->in_bracket = field->has_quoted_pattern = false;
}

static bool has_pattern(const char *text, size_t len, bool *in_bracket)
{
	for (size_t i = 0; i < len; i++) {
		if (text[i] == '*' || text[i] == '?' || (text[i] == ']' && *in_bracket))
			return true;
		*in_bracket |= text[i] == '[';
	}
	return false;
}

static void add_bytes(struct word_builder *field, const char *text, size_t len, bool quoted)
{
	if (!walk_spend(field->walker, len / 4))
		return;
	if (!quoted && field->words && has_pattern(text, len, &field->in_bracket))
		field->flags |= WORD_GLOB;
	for (size_t i = 0; quoted && !field->has_quoted_pattern && i < len; i++)
		field->has_quoted_pattern = text[i] == '*' || text[i] == '?' || text[i] == '[';
	buf_add(&field->text, text, len);
	field->started |= quoted || len;
}

static void add_unknown(struct word_builder *field, const struct piece *piece)
{
	add_bytes(field, piece->text, piece->len, true);
	field->flags |= WORD_UNKNOWN;
}

/* Adds what an expansion gave, split at spaces unless it is quoted. */
static void add_value(struct word_builder *field, struct word value, bool quoted)
{
	unsigned flags = value.flags & ~(unsigned)WORD_PIPE;

	if (flags & WORD_HOME && field->text.len)
		flags = WORD_UNKNOWN;
	if (quoted || !field->words) {
		bool had_quoted_pattern = field->has_quoted_pattern;

		add_bytes(field, value.text, strlen(value.text), true);
		/* A loop's variable stands for each match of its pattern. */
		if (flags & WORD_GLOB)
			field->has_quoted_pattern = had_quoted_pattern;
		field->flags |= flags;
		return;
	}
	if (flags & (WORD_GLOB | WORD_HOME) ||
	    scope_find(field->walker, BINDING_VARIABLE, "IFS", NULL))
		flags |= WORD_UNKNOWN;
	for (const char *at = value.text;; at += strspn(at, " \t\n")) {
		size_t len = strcspn(at, " \t\n");

		add_bytes(field, at, len, false);
		field->flags |= flags;
		field->started |= (flags & WORD_UNKNOWN) && !*value.text;
		at += len;
		if (!*at)
			return;
		end_word(field);
	}
}

static void add_elements(struct word_builder *field, struct words elements, bool unsure,
			 bool quoted)
{
	for (size_t i = 0; i < elements.count; i++) {
		if (i && field->words)
			end_word(field);
		else if (i)
			add_bytes(field, " ", 1, true);
		add_value(field,
			  (struct word){ elements.items[i].text,
					 elements.items[i].flags | (unsure ? WORD_UNKNOWN : 0) },
			  quoted);
	}
}

/* The elements that a piece takes from a binding. */
static struct words select_elements(const struct binding *binding, const struct piece *piece)
{
	size_t index = *piece->name >= '1' && *piece->name <= '9'
			       ? strtoul(piece->name, NULL, 10) - 1
			       : piece->index;

	if (piece->each || *piece->name == '*')
		return binding->value;
	if (index >= binding->value.count)
		return (struct words){ 0 };
	return (struct words){ binding->value.items + index, 1 };
}

static void add_unbound(struct word_builder *field, const struct piece *piece)
{
	bool unsure;
	const char *folder =
		text_is(piece->name, "PWD") ? scope_folder(field->walker, &unsure) : NULL;

	if (folder && !unsure) {
		add_value(field, (struct word){ folder, 0 }, piece->quoted);
	} else if (text_is(piece->name, "HOME") && !field->text.len) {
		add_value(field, (struct word){ "~", WORD_HOME }, true);
	} else {
		if (!*piece->name || !strchr("?$#!", *piece->name))
			walk_doubt(field->walker, "it reads a variable whose value is not known");
		add_unknown(field, piece);
	}
}

static void add_variable(struct word_builder *field, const struct piece *piece)
{
	bool positional = *piece->name && strchr("@*123456789", *piece->name), unsure;
	const struct binding *binding = scope_find(field->walker, BINDING_VARIABLE,
						   positional ? "@" : piece->name, &unsure);
	struct words elements = binding ? select_elements(binding, piece) : (struct words){ 0 };

	if (unsure || piece->inner)
		walk_doubt(field->walker, "it reads a variable whose value is not known");
	/* zsh does not split a variable's value. */
	if (!piece->quoted && field->words && elements.count &&
	    strpbrk(elements.items->text, " \t\n"))
		walk_doubt(field->walker, SCRIPT_AMBIGUOUS);
	if (piece->inner) {
		struct word fallback = expand_one(field->walker, piece->inner);

		if (!elements.count || !*elements.items->text) {
			add_value(field, (struct word){ fallback.text, WORD_UNKNOWN },
				  piece->quoted);
			return;
		}
	}
	if (!binding || (unsure && !elements.count))
		add_unbound(field, piece);
	else if (piece->quoted && *piece->name == '*')
		add_value(field, expand_join(field->walker, &elements, 0), true);
	else
		add_elements(field, elements, unsure, piece->quoted);
	field->started |= piece->quoted && !piece->each;
}

static void add_output(struct word_builder *field, const struct piece *piece)
{
	struct word output = walk_capture(field->walker, piece->body);
	size_t len = strlen(output.text);

	while (len && output.text[len - 1] == '\n')
		len--;
	output.text = arena_strndup(field->walker->arena, output.text, len);
	if (!len && output.flags)
		add_unknown(field, piece);
	else
		add_value(field, output, piece->quoted);
}

static void add_process(struct word_builder *field, const struct piece *piece)
{
	struct walker *walker = field->walker;
	bool fed = walker->now.fed;

	walker->now.fed |= *piece->text == '>';
	walker->piped = walk_capture(walker, piece->body);
	walker->now.fed = fed;
	add_unknown(field, piece);
}

static void add_opaque(struct word_builder *field, const struct piece *piece)
{
	walk_doubt(field->walker, "it has arithmetic or an expansion that is not followed");
	for (const struct shell_token *inner = piece->inner; inner; inner = inner->next)
		expand_one(field->walker, inner);
	add_unknown(field, piece);
}

static void add_pieces(struct word_builder *field, const struct shell_token *token)
{
	const struct piece *first = token->pieces;

	if (token->count && first->kind == PIECE_TEXT && !first->quoted && *first->text == '~')
		field->flags |= WORD_HOME;
	for (size_t i = 0; i < token->count && walk_spend(field->walker, 1); i++) {
		const struct piece *piece = &token->pieces[i];

		switch (piece->kind) {
		case PIECE_TEXT:
		case PIECE_BRACE:
			add_bytes(field, piece->text, piece->len, piece->quoted);
			/* In an assignment a ~ after = or : is a home folder too. */
			if (token->assigns && !piece->quoted &&
			    (memmem(piece->text, piece->len, "=~", 2) ||
			     memmem(piece->text, piece->len, ":~", 2)))
				field->flags |= WORD_HOME;
			break;
		case PIECE_VARIABLE:
			add_variable(field, piece);
			break;
		case PIECE_COMMAND:
			add_output(field, piece);
			break;
		case PIECE_PROCESS:
			add_process(field, piece);
			field->flags |= token->count == 1 ? WORD_PIPE : 0;
			break;
		case PIECE_ARRAY:
		case PIECE_OPAQUE:
			add_opaque(field, piece);
			break;
		}
	}
}

static void split_token(struct walker *walker, const struct shell_token *token, struct words *words)
{
	struct word_builder field = { .walker = walker, .words = words, .text = walker->spare };

	walker->spare = BUF_INIT;
	add_pieces(&field, token);
	end_word(&field);
	buf_release(&walker->spare);
	walker->spare = field.text;
}

/* One {a,b} or {1..3} in a token. Braces are expanded before anything else. */
struct brace_group {
	struct walker *walker;
	const struct shell_token *token;
	size_t open, close; /* the indexes of its braces */
	struct words *words;
};

static bool is_brace(const struct shell_token *token, size_t index, char which)
{
	return index < token->count && token->pieces[index].kind == PIECE_BRACE &&
	       *token->pieces[index].text == which;
}

/* Goes on with the token in which these pieces stand for the group. */
static void replace(const struct brace_group *group, const struct piece *pieces, size_t count)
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
	expand_words(group->walker, &made, group->words);
}

static void expand_list(const struct brace_group *group)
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

static void expand_sequence(const struct brace_group *group)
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
static bool find_list(struct brace_group *group)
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

static bool find_sequence(struct brace_group *group)
{
	const struct piece *inner = &group->token->pieces[group->open + 1];

	group->close = group->open + 2;
	return is_brace(group->token, group->close, '}') && inner->kind == PIECE_TEXT &&
	       !inner->quoted && memmem(inner->text, inner->len, "..", 2);
}

void expand_words(struct walker *walker, const struct shell_token *token, struct words *words)
{
	struct brace_group group = { .walker = walker, .token = token, .words = words };

	/* A word that starts with {} is find's placeholder, which bash leaves alone. */
	for (group.open = is_brace(token, 0, '{') && is_brace(token, 1, '}');
	     group.open < token->count; group.open++) {
		if (!is_brace(token, group.open, '{'))
			continue;
		bool sequence = find_sequence(&group);
		if (!sequence && !find_list(&group))
			continue;
		if (walk_enter(walker)) {
			(sequence ? expand_sequence : expand_list)(&group);
			walker->depth++;
		}
		return;
	}
	split_token(walker, token, words);
}

struct word expand_one(struct walker *walker, const struct shell_token *token)
{
	struct word_builder field = { .walker = walker };

	add_pieces(&field, token);
	return (struct word){ arena_take(walker->arena, buf_take(&field.text)), field.flags };
}

struct word expand_join(struct walker *walker, const struct words *words, size_t from)
{
	struct word_builder field = { .walker = walker };

	for (size_t i = from; i < words->count; i++) {
		add_bytes(&field, " ", i > from, true);
		add_bytes(&field, words->items[i].text, strlen(words->items[i].text), true);
		field.flags |= words->items[i].flags ? WORD_UNKNOWN : 0;
	}
	return (struct word){ arena_take(walker->arena, buf_take(&field.text)), field.flags };
}

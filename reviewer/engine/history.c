/*
 * The thread as the model reads it, within a budget. The user's words are trimmed last. Each entry
 * is one line of JSON, so no text can pose as another role. Older evidence is dropped in steps, so
 * that most reviews repeat the lines of the one before and a provider can cache them. No I/O.
 */
#include "policy/entry.h"
#include "reviewer/engine/prompt.h"

#include <sys/param.h>

#define CUT_MARK " [...cut...] "

enum {
	LINE_OVERHEAD_BYTES = 40, /* the role, and a line that marks a gap before it */
	WORDS_MIN_BYTES = 400,
	SHORT_REPLY_BYTES = 200,
	RECENT_QUESTIONS = 3,
	DROP_STEP = 8,
	MARGIN_BYTES = 64, /* so that a second cut takes away the mark of the first */
};

static const size_t role_max_bytes[] = {
	[ENTRY_TOOL_RESULT] = 1000, [ENTRY_TOOL_CALL] = 1000, [ENTRY_ASSISTANT] = 2000,
	[ENTRY_UNVERIFIED] = 4000,  [ENTRY_GOAL] = 1 << 18,   [ENTRY_USER] = 1 << 18,
};

/* In the order in which they get the budget. */
enum rank { RANK_WORDS, RANK_UNVERIFIED, RANK_OLD_QUESTION, RANK_EVIDENCE };

struct history_line {
	int64_t seq;
	enum entry_role role;
	enum rank rank;
	const json_t *text;
	struct buf literal; /* the text as a JSON string, once something needs its size */
	size_t max_bytes;
	bool shown;
};

struct history {
	struct history_line *lines;
	size_t count;
};

void history_add_json(struct buf *out, const json_t *value)
{
	struct buf raw = BUF_INIT;

	jsonx_dump(&raw, value);
	text_escape(out, buf_text(&raw));
	buf_release(&raw);
}

/* The last place up to max that splits neither a character nor a backslash escape. */
static size_t safe_cut(const char *text, size_t len, size_t max)
{
	const char *slash;
	size_t at = 0;

	while ((slash = memchr(text + at, '\\', max - at))) {
		at = (size_t)(slash - text) + (slash[1] == 'u' ? 6 : 2);
		if (at > max)
			return (size_t)(slash - text);
	}
	return text_cut(text, len, max);
}

/* Keeps both ends, since a request or a result often has its point in the last lines. */
static void add_shortened(struct buf *out, const char *text, size_t len, size_t max_bytes)
{
	size_t half = (max_bytes - sizeof(CUT_MARK) - 6) / 2, tail;

	if (len <= max_bytes) {
		buf_add(out, text, len);
		return;
	}
	tail = safe_cut(text, len, len - half);
	buf_add(out, text, safe_cut(text, len, half));
	buf_add_text(out, CUT_MARK);
	buf_add(out, text + tail, len - tail);
}

json_t *history_shorten(const json_t *text, size_t max_bytes)
{
	struct buf shorter = BUF_INIT;

	if (json_string_length(text) <= max_bytes)
		return json_incref((json_t *)text);
	add_shortened(&shorter, json_string_value(text), json_string_length(text), max_bytes);
	json_t *result = jsonx_bytes(shorter.data, shorter.len);
	buf_release(&shorter);
	return result;
}

void history_shorten_entry(json_t *entry)
{
	json_object_set_new(entry, "text",
			    history_shorten(json_object_get(entry, "text"),
					    role_max_bytes[entry_role(entry)] + MARGIN_BYTES));
}

static void add_lines(struct history *history, const json_t *entries)
{
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		struct history_line *line = &history->lines[history->count];
		struct history_line *before = history->count++ ? line - 1 : NULL;

		line->seq = jsonx_get_int(entry, "seq");
		if (!line->seq)
			line->seq = before ? before->seq + 1 : 1;
		line->role = entry_role(entry);
		line->text = json_object_get(entry, "text");
		line->max_bytes = role_max_bytes[line->role];
		line->rank = line->role == ENTRY_UNVERIFIED ? RANK_UNVERIFIED
			     : entry_is_words(line->role)   ? RANK_WORDS
							    : RANK_EVIDENCE;
	}
}

/*
 * A short reply means nothing without the question that it answers. But most messages are short,
 * so older questions must leave room for the user's own words and for evidence.
 */
static void rank_questions(struct history *history)
{
	size_t seen = 0;

	for (size_t i = history->count - 1; i > 0; i--) {
		struct history_line *reply = &history->lines[i], *question = reply - 1;

		if (question->role != ENTRY_ASSISTANT || question->seq + 1 != reply->seq ||
		    reply->role != ENTRY_USER ||
		    json_string_length(reply->text) > SHORT_REPLY_BYTES)
			continue;
		question->rank = ++seen > RECENT_QUESTIONS ? RANK_OLD_QUESTION : RANK_WORDS;
		if (question->rank == RANK_OLD_QUESTION)
			question->max_bytes = WORDS_MIN_BYTES;
	}
}

/* Only what could be shown is spelled out, so a long text costs no more than a short one. */
static const struct buf *literal_of(struct history_line *line)
{
	if (!line->literal.len) {
		json_t *text = history_shorten(line->text, line->max_bytes + MARGIN_BYTES);

		history_add_json(&line->literal, text);
		json_decref(text);
	}
	return &line->literal;
}

static size_t cost(struct history_line *line)
{
	if (json_string_length(line->text) >= line->max_bytes)
		return LINE_OVERHEAD_BYTES + line->max_bytes;
	return LINE_OVERHEAD_BYTES + MIN(literal_of(line)->len, line->max_bytes);
}

/* Shortens the longest of the user's messages first, until all fit or all are short. */
static void shorten_words(struct history *history, size_t budget)
{
	for (size_t limit = budget; limit >= WORDS_MIN_BYTES; limit -= limit / 8) {
		size_t total = 0;

		for (size_t i = 0; i < history->count; i++) {
			struct history_line *line = &history->lines[i];

			if (line->rank != RANK_WORDS)
				continue;
			line->max_bytes = MIN(line->max_bytes, limit);
			if (total <= budget)
				total += cost(line);
		}
		if (total <= budget)
			return;
	}
}

/* Shows lines of one rank from one end while they fit. Returns the bytes that they take. */
static size_t show(struct history *history, enum rank rank, bool newest, size_t budget)
{
	size_t used = 0;

	for (size_t i = 0; i < history->count; i++) {
		struct history_line *line = &history->lines[newest ? history->count - 1 - i : i];

		if (line->rank != rank || line->shown)
			continue;
		if (used + cost(line) > budget)
			break;
		used += cost(line);
		line->shown = true;
	}
	return used;
}

/* Moves the start of the evidence up to a round number, where it stays for several reviews. */
static void round_evidence_start(struct history *history)
{
	int64_t last = history->lines[history->count - 1].seq, start = 0;
	int64_t step = DROP_STEP;

	for (size_t i = 0; i < history->count; i++)
		if (history->lines[i].rank == RANK_EVIDENCE && !history->lines[i].shown)
			start = history->lines[i].seq + 1;
	while (step > 1 && step > (last - start) * 2 / 3)
		step /= 2;
	start = (start + step - 1) / step * step;
	for (size_t i = 0; i < history->count; i++)
		if (history->lines[i].rank == RANK_EVIDENCE && history->lines[i].seq < start)
			history->lines[i].shown = false;
}

static void choose(struct history *history, size_t budget)
{
	size_t left = budget;

	rank_questions(history);
	shorten_words(history, budget);
	left -= show(history, RANK_WORDS, false, budget / 3);
	left -= show(history, RANK_WORDS, true, left);
	left -= show(history, RANK_UNVERIFIED, true, MIN(left, budget / 4));
	left -= show(history, RANK_OLD_QUESTION, true, MIN(left / 2, budget / 4));
	show(history, RANK_EVIDENCE, true, MIN(left, budget * 2 / 5));
	round_evidence_start(history);
}

static void mark_gap(struct buf *out, int64_t missing)
{
	if (missing > 0)
		buf_printf(out, "{\"omitted\":%lld}\n", (long long)missing);
}

void history_write(struct buf *out, const json_t *stored, const json_t *context, size_t max_bytes)
{
	size_t total = json_array_size(stored) + json_array_size(context);
	struct history history = { mem_alloc(total * sizeof(struct history_line)), 0 };
	int64_t written = 0;

	add_lines(&history, stored);
	add_lines(&history, context);
	if (history.count)
		choose(&history, max_bytes);
	for (size_t i = 0; i < history.count; i++) {
		struct history_line *line = &history.lines[i];

		if (line->shown) {
			const struct buf *literal = literal_of(line);

			mark_gap(out, line->seq - written - 1);
			buf_printf(out, "{\"%s\":", entry_role_names[line->role]);
			add_shortened(out, literal->data, literal->len, line->max_bytes);
			buf_add_text(out, "}\n");
			written = line->seq;
		} else if (i + 1 == history.count) {
			mark_gap(out, line->seq - written);
		}
		buf_release(&line->literal);
	}
	free(history.lines);
}

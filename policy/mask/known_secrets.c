#include "policy/mask/known_secrets.h"

#include "policy/mask.h"
#include "policy/mask/secret_shape.h"
#include "policy/mask/user_patterns.h"

#include <nettle/base64.h>

/* Between these, each part of a value is judged by itself: it may be a path, a host or a login. */
#define DIVIDERS "/.:=@,"
#define BY_PATTERN "a pattern of the configuration"

enum { STRETCH_BYTES = sizeof(uint64_t), MIXED_MIN_BYTES = 10, PLAIN_MIN_BYTES = 20 };

struct slot {
	uint64_t stretch; /* 0 if the slot is free */
	size_t source;
};

struct known_secrets {
	struct user_patterns *patterns; /* or NULL */
	pthread_mutex_t lock;           /* for what follows */
	struct slot *slots;
	size_t capacity, count; /* the first is a power of two */
	uint64_t multiplier;    /* random, so that no file can be made of collisions */
	struct strlist sources;
};

struct known_secrets *known_secrets_new(const struct strlist *patterns, struct error *err)
{
	struct user_patterns *compiled = patterns->count ? user_patterns_new(patterns, err) : NULL;

	if (patterns->count && !compiled)
		return NULL;
	struct known_secrets *known = mem_alloc(sizeof(*known));
	*known = (struct known_secrets){ compiled, .lock = PTHREAD_MUTEX_INITIALIZER };
	arc4random_buf(&known->multiplier, sizeof(known->multiplier));
	known->multiplier |= 1;
	return known;
}

void known_secrets_free(struct known_secrets *known)
{
	if (!known)
		return;
	user_patterns_free(known->patterns);
	strlist_release(&known->sources);
	free(known->slots);
	free(known);
}

static bool is_inert(char c)
{
	return isalnum((unsigned char)c) || (c && strchr(DIVIDERS "_-+%^!#~", c));
}

/* How often a digit meets a letter, or a capital follows a small letter. */
static size_t count_changes(const char *text, size_t len)
{
	size_t changes = 0;

	for (size_t i = 1; i < len; i++) {
		const unsigned char before = (unsigned char)text[i - 1], c = (unsigned char)text[i];

		changes += (isalpha(before) && isdigit(c)) || (isdigit(before) && isalpha(c)) ||
			   (islower(before) && isupper(c));
	}
	return changes;
}

bool known_secrets_is_random(const char *value, size_t len)
{
	return len >= MIXED_MIN_BYTES && count_changes(value, len) * 4 >= len;
}

/* Marks the parts of a run of inert bytes that are like no word. marks may be NULL. */
static bool mark_parts(const char *text, size_t start, size_t end, bool *marks)
{
	const bool is_random = count_changes(text + start, end - start) >= 3;
	bool marked = false;

	for (size_t at = start, len; end - start >= STRETCH_BYTES && at < end; at += len + 1) {
		while (at < end && strchr("-!#~", text[at]))
			at++;
		for (len = 0; at + len < end && !strchr(DIVIDERS, text[at + len]);)
			len++;
		if (count_changes(text + at, len)
			    ? !is_random && len < MIXED_MIN_BYTES
			    : len < PLAIN_MIN_BYTES || (at && text[at - 1] == '-'))
			continue;
		marked = true;
		if (marks)
			memset(marks + at, true, len);
	}
	return marked;
}

static size_t span_inert(const char *text)
{
	size_t len = 0;

	while (is_inert(text[len]))
		len++;
	return len;
}

bool known_secrets_may_be_in(const char *text)
{
	for (size_t len; *text; text += len + !len)
		if (mark_parts(text, 0, len = span_inert(text), NULL))
			return true;
	return false;
}

static struct slot *find_slot(const struct known_secrets *known, uint64_t stretch)
{
	size_t at = (size_t)((stretch * known->multiplier) >> 40);

	for (;; at++) {
		struct slot *slot = &known->slots[at & (known->capacity - 1)];

		if (!slot->stretch || slot->stretch == stretch)
			return slot;
	}
}

static void grow(struct known_secrets *known)
{
	struct slot *old = known->slots;
	const size_t capacity = known->capacity;

	known->capacity = capacity ? 2 * capacity : 1024;
	known->slots = mem_alloc(known->capacity * sizeof(*old));
	for (size_t i = 0; i < capacity; i++)
		if (old[i].stretch)
			*find_slot(known, old[i].stretch) = old[i];
	free(old);
}

static uint64_t stretch_at(const char *text)
{
	uint64_t stretch;

	memcpy(&stretch, text, sizeof(stretch));
	return stretch;
}

static void add_stretches(struct known_secrets *known, const char *text, size_t len,
			  const char *source)
{
	for (size_t at = 0; at + STRETCH_BYTES <= len && known->count < KNOWN_SECRETS_MAX_STRETCHES;
	     at++) {
		if (2 * known->count >= known->capacity)
			grow(known);
		struct slot *slot = find_slot(known, stretch_at(text + at));
		struct strlist *sources = &known->sources;

		if (slot->stretch)
			continue;
		if (!sources->count || !text_is(sources->items[sources->count - 1], source))
			strlist_add(sources, source);
		*slot = (struct slot){ stretch_at(text + at), sources->count - 1 };
		known->count++;
	}
}

/* Within a longer text, base64 takes a value in threes from its first, second or third byte. */
static void add_forms(struct known_secrets *known, const char *piece, size_t len,
		      const char *source)
{
	struct buf form = BUF_INIT;

	add_stretches(known, piece, len, source);
	for (size_t i = 0; i < len; i++)
		if (isalnum((unsigned char)piece[i]) || strchr("-._~", piece[i]))
			buf_add_char(&form, piece[i]);
		else
			buf_printf(&form, "%%%02X", (unsigned)piece[i]);
	add_stretches(known, form.data, form.len, source);
	for (size_t skipped = 0; skipped < 3; skipped++) {
		buf_set_len(&form, 0);
		char *encoded = buf_reserve(&form, BASE64_ENCODE_RAW_LENGTH(len));

		base64_encode_raw(encoded, len - skipped, (const uint8_t *)piece + skipped);
		add_stretches(known, encoded, (len - skipped) * 4 / 3, source);
	}
	buf_release(&form);
}

static void add_value(struct known_secrets *known, const char *value, const char *source,
		      size_t most)
{
	size_t prefix;

	/* As by shape, what says whose token it is stays. */
	if (secret_issued(value, strlen(value), &prefix))
		value += prefix;
	pthread_mutex_lock(&known->lock);
	for (size_t len; *value && known->count < most; value += len + !len)
		if (mark_parts(value, 0, len = span_inert(value), NULL))
			add_forms(known, value, len, source);
	pthread_mutex_unlock(&known->lock);
}

void known_secrets_add(struct known_secrets *known, const char *value, const char *source)
{
	if (value && source)
		add_value(known, value, source, KNOWN_SECRETS_MAX_STRETCHES);
}

void known_secrets_add_all(struct known_secrets *known, const json_t *values)
{
	const char *value;
	json_t *source;

	json_object_foreach ((json_t *)values, value, source)
		if (json_is_string(source))
			add_value(known, value, json_string_value(source),
				  KNOWN_SECRETS_MAX_STRETCHES / 2);
}

static void name_source(json_t *sources, const char *source)
{
	enum { SOURCES_MAX_NAMED = 16 };

	if (sources && json_array_size(sources) < SOURCES_MAX_NAMED &&
	    !jsonx_has_text(sources, source))
		json_array_append_new(sources, jsonx_text(source));
}

static void mark_values(struct known_secrets *known, const char *text, size_t len, bool *marks,
			json_t *sources)
{
	pthread_mutex_lock(&known->lock);
	for (size_t at = 0; known->count && at + STRETCH_BYTES <= len; at++) {
		const struct slot *first = find_slot(known, stretch_at(text + at));
		const size_t start = at;
		size_t end = at + STRETCH_BYTES;

		if (!first->stretch)
			continue;
		while (++at < end && at + STRETCH_BYTES <= len)
			if (find_slot(known, stretch_at(text + at))->stretch)
				end = at + STRETCH_BYTES;
		at--;
		if (mark_parts(text, start, end, marks))
			name_source(sources, known->sources.items[first->source]);
	}
	pthread_mutex_unlock(&known->lock);
}

/* A slash stays, so that a path is still one. A mask that is there already stays too. */
static void mark_matches(const struct known_secrets *known, const char *text, size_t len,
			 bool *marks, json_t *sources)
{
	bool *matches = mem_alloc(len), marked = false;

	user_patterns_mark(known->patterns, text, len, matches);
	for (size_t i = 0; i < len; i++) {
		if (text[i] == '%' && text_starts(text + i, MASK_TEXT))
			i += strlen(MASK_TEXT) - 1;
		else if (matches[i] && !strchr("/,!#~", text[i]) &&
			 (is_inert(text[i]) || text[i] & 0x80))
			marked = marks[i] = true;
	}
	if (marked)
		name_source(sources, BY_PATTERN);
	free(matches);
}

/* NULL when there is nothing to hide, as below. sources may be NULL. */
static char *mask_string(struct known_secrets *known, const char *text, json_t *sources)
{
	const size_t len = strlen(text);
	bool *marks = mem_alloc(len + 1);
	struct buf out = BUF_INIT;

	mark_values(known, text, len, marks, sources);
	if (known->patterns && len)
		mark_matches(known, text, len, marks, sources);
	for (size_t i = memchr(marks, true, len) ? 0 : len; i < len; i++)
		if (!marks[i])
			buf_add_char(&out, text[i]);
		else if (!marks[i + 1])
			buf_add_text(&out, MASK_TEXT);
	free(marks);
	return out.data;
}

char *known_secrets_mask(struct known_secrets *known, const char *text)
{
	char *masked = text ? mask_string(known, text, NULL) : NULL;

	return masked || !text ? masked : mem_strdup(text);
}

/* The keys of an object are masked from this depth on: above it they are approvd's own. */
enum { FREE_KEYS_DEPTH = 1 };

static json_t *mask_value(struct known_secrets *known, json_t *value, json_t *sources, int depth);

static json_t *mask_members(struct known_secrets *known, json_t *object, json_t *sources, int depth)
{
	json_t *copy = json_object(), *member;
	bool changed = false;
	const char *key;

	json_object_foreach (object, key, member) {
		const bool is_choice =
			!depth && text_list_has("kind op scope decision role id", key);
		json_t *masked = is_choice ? NULL : mask_value(known, member, sources, depth + 1);
		char *hidden = depth < FREE_KEYS_DEPTH ? NULL : mask_string(known, key, sources);
		/* A hidden key must not take the place of another member. */
		json_t *name = hidden ? jsonx_text(hidden) : NULL;
		char *own = hidden ? mem_printf("%s (%zu)", json_string_value(name),
						json_object_size(copy))
				   : NULL;

		changed |= masked || hidden;
		json_object_set_new(copy, own ? own : key, masked ? masked : json_incref(member));
		json_decref(name);
		free(hidden);
		free(own);
	}
	if (!changed)
		json_decref(copy);
	return changed ? copy : NULL;
}

static json_t *mask_value(struct known_secrets *known, json_t *value, json_t *sources, int depth)
{
	char *text = json_is_string(value) ? mask_string(known, json_string_value(value), sources)
					   : NULL;
	json_t *copy = text ? jsonx_text(text) : NULL, *item;
	size_t i;

	free(text);
	json_array_foreach (value, i, item) {
		json_t *masked = mask_value(known, item, sources, depth);

		if (masked && !copy)
			copy = json_copy(value);
		if (masked)
			json_array_set_new(copy, i, masked);
	}
	return json_is_object(value) ? mask_members(known, value, sources, depth) : copy;
}

void known_secrets_mask_entries(struct known_secrets *known, json_t *entries)
{
	for (size_t i = 0; i < json_array_size(entries); i++) {
		json_t *masked = mask_value(known, json_array_get(entries, i), NULL, 0);

		if (masked)
			json_array_set_new(entries, i, masked);
	}
}

void known_secrets_mask_record(struct known_secrets *known, json_t *record)
{
	static const char *const told[] = { "justification", "failure", "context" };
	static const char *const judged[] = { "action", "evidence", "privileges", "restriction" };
	json_t *copies = json_object(), *sources = json_array(), *masked;

	json_object_update(copies, json_object_get(record, "masked"));
	for (size_t i = 0; i < COUNT_OF(told); i++)
		if ((masked = mask_value(known, json_object_get(record, told[i]), NULL, 0)))
			json_object_set_new(record, told[i], masked);
	for (size_t i = 0; i < COUNT_OF(judged); i++) {
		json_t *copy = json_object_get(copies, judged[i]);

		if ((masked = mask_value(known, copy ? copy : json_object_get(record, judged[i]),
					 sources, 0)))
			json_object_set_new(copies, judged[i], masked);
	}
	if (json_array_size(sources)) {
		json_t *evidence = json_object();

		json_object_update(
			evidence,
			json_object_get(json_object_get(copies, "evidence") ? copies : record,
					"evidence"));
		json_array_extend(sources, json_object_get(evidence, "masked_from"));
		json_object_set(evidence, "masked_from", sources);
		json_object_set_new(copies, "evidence", evidence);
		json_object_set(record, "masked", copies);
	}
	json_decref(copies);
	json_decref(sources);
}

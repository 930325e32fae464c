#include "sandbox/proxy/echo.h"

#define ESCAPES "%\\"
#define HEX_DIGITS "0123456789abcdef"
#define UNRESERVED "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"

/* The bytes ended before it was clear. */
enum { UNFINISHED = -1 };
enum { BLOCK_BYTES = 16 };

struct echo_match {
	ssize_t len; /* 0 for none, or UNFINISHED */
	char escape; /* the first byte of an escape in it, or NUL */
	const char *decoy;
};

/* What manuals tell their readers to set. These are no secret, and turn up in ordinary text. */
static const char *const placeholders[] = {
	"admin123", "anything",   "api-key", "api_key",       "changeit",    "changeme",
	"default",  "dummy-key",  "example", "litellm",       "lm-studio",   "lmstudio",
	"no-key",   "not-needed", "ollama",  "password",      "placeholder", "secret",
	"sk-1234",  "test-key",   "unused",  "x-oauth-basic",
};

static bool occurs_by_chance(const char *real)
{
	for (size_t i = 0; i < COUNT_OF(placeholders); i++)
		if (strcasecmp(real, placeholders[i]) == 0)
			return true;
	return strlen(real) < ECHO_MIN_BYTES;
}

void echo_add(struct echo *echo, const char *real, const char *decoy)
{
	if (occurs_by_chance(real) || text_is(real, decoy) || strlist_has(&echo->reals, real))
		return;
	strlist_add(&echo->reals, real);
	strlist_add(&echo->decoys, decoy);
}

void echo_release(struct echo *echo)
{
	strlist_release(&echo->reals);
	strlist_release(&echo->decoys);
}

bool echo_keeps_length(const struct echo *echo)
{
	for (size_t i = 0; i < echo->reals.count; i++) {
		const char *real = echo->reals.items[i], *decoy = echo->decoys.items[i];
		size_t len = strlen(real);

		if (strspn(real, UNRESERVED) != len || strspn(decoy, UNRESERVED) != len ||
		    decoy[len])
			return false;
	}
	return true;
}

/* The length of an escape of c at the start of the bytes, 0, or UNFINISHED. */
static ssize_t escape_len(char c, const char *at, size_t len)
{
	char high = HEX_DIGITS[(uint8_t)c >> 4], low = HEX_DIGITS[c & 15];
	const char url[] = { '%', high, low }, json[] = { '\\', 'u', '0', '0', high, low };
	size_t size = *at == '%' ? sizeof(url) : sizeof(json);

	if (*at == '\\' && len > 1 && at[1] == c && ispunct((unsigned char)c))
		return 2;
	for (size_t i = 1; i < size; i++) {
		if (i == len)
			return UNFINISHED;
		if ((at[i] >= 'A' ? at[i] | 0x20 : at[i]) != (*at == '%' ? url : json)[i])
			return 0;
	}
	return (ssize_t)size;
}

/* escape is the byte that starts the one kind of escape to read, or NUL for none. */
static struct echo_match match_value(const char *real, const char *bytes, size_t len, char escape)
{
	struct echo_match match = { 0 };
	size_t at = 0;

	for (; *real && at < len; real++) {
		char c = bytes[at];
		ssize_t step = c && c == escape ? escape_len(*real, bytes + at, len - at) : 0;

		if (step == UNFINISHED)
			break;
		if (!step && c != *real && (c != '+' || *real != ' '))
			return (struct echo_match){ 0 };
		if (step)
			match.escape = c;
		at += step ? (size_t)step : 1;
	}
	match.len = *real ? UNFINISHED : (ssize_t)at;
	return match;
}

/* The longest match at the start of the bytes. */
static struct echo_match match_any(const struct echo *echo, const char *bytes, size_t len,
				   bool at_end)
{
	struct echo_match best = { 0 };

	for (size_t i = 0; i < echo->reals.count; i++) {
		const char *real = echo->reals.items[i];

		if (*bytes != *real &&
		    ((*bytes != '%' && *bytes != '\\') || !escape_len(*real, bytes, len)))
			continue;
		/* A value may itself hold what looks like an escape. */
		for (size_t kind = 0; kind < sizeof(ESCAPES); kind++) {
			struct echo_match match = match_value(real, bytes, len, ESCAPES[kind]);

			if (match.len == UNFINISHED && !at_end)
				return match;
			match.decoy = echo->decoys.items[i];
			best = match.len > best.len ? match : best;
		}
	}
	return best;
}

static void add_decoy(struct buf *out, struct echo_match match, bool same_length)
{
	size_t end = out->len + (size_t)match.len;

	for (const char *at = match.decoy; *at; at++) {
		if (match.escape == '%' && !strchr(UNRESERVED, *at))
			buf_printf(out, "%%%02X", (uint8_t)*at);
		else if (match.escape == '\\' && strchr("\"\\", *at))
			buf_printf(out, "\\%c", *at);
		else
			buf_add_char(out, *at);
	}
	while (same_length && out->len < end)
		buf_add_char(out, '*');
}

/* A download passes through here, so a block is first tried for a value's first two bytes at once.
 */
typedef uint8_t echo_block __attribute__((vector_size(BLOCK_BYTES)));

struct echo_start {
	echo_block first, second, digit;
};

static struct echo_start *list_starts(const struct echo *echo)
{
	struct echo_start *starts = mem_resize(NULL, echo->reals.count + 1, sizeof(*starts));

	for (size_t i = 0; i < echo->reals.count; i++) {
		const char *real = echo->reals.items[i];

		memset(&starts[i].first, real[0], BLOCK_BYTES);
		memset(&starts[i].second, real[1], BLOCK_BYTES);
		memset(&starts[i].digit, HEX_DIGITS[(uint8_t)real[0] >> 4], BLOCK_BYTES);
	}
	return starts;
}

/* Passes over the blocks in which no value can start. */
static const char *skip_blocks(const struct echo_start *starts, size_t count, const char *at,
			       const char *end)
{
	for (; end - at > BLOCK_BYTES; at += BLOCK_BYTES) {
		echo_block one, two;
		uint64_t halves[2];

		memcpy(&one, at, BLOCK_BYTES);
		memcpy(&two, at + 1, BLOCK_BYTES);
		__auto_type escaped = (two == '%') | (two == '\\') | (two == '+');
		__auto_type hits = (one == '\\') & (two == 'u');
		for (const struct echo_start *start = starts; start < starts + count; start++)
			hits |= ((one == start->first) & ((two == start->second) | escaped)) |
				((one == '%') & ((two | 0x20) == start->digit)) |
				((one == '\\') & (two == start->first));
		memcpy(halves, &hits, BLOCK_BYTES);
		if (halves[0] | halves[1])
			break;
	}
	return at;
}

void echo_hide(const struct echo *echo, struct buf *in, unsigned flags, struct buf *out)
{
	const char *copied = buf_text(in), *end = copied + in->len;
	const char *at = echo->reals.count ? copied : end, *block = NULL;
	struct echo_start *starts = list_starts(echo);

	while (at < end) {
		if (!block || at - block >= BLOCK_BYTES)
			at = block = skip_blocks(starts, echo->reals.count, at, end);
		struct echo_match match =
			match_any(echo, at, (size_t)(end - at), flags & ECHO_AT_END);
		if (match.len == UNFINISHED)
			break;
		if (match.len) {
			buf_add(out, copied, (size_t)(at - copied));
			add_decoy(out, match, flags & ECHO_SAME_LENGTH);
			copied = at + match.len;
		}
		at += match.len ? match.len : 1;
	}
	free(starts);
	if (copied == in->data && at == end) {
		buf_move(out, in);
		return;
	}
	buf_add(out, copied, (size_t)(at - copied));
	buf_drop(in, in->len - (size_t)(end - at));
}

void echo_hide_text(const struct echo *echo, char **text)
{
	struct buf in = BUF_INIT, out = BUF_INIT;

	buf_add_text(&in, *text);
	echo_hide(echo, &in, ECHO_AT_END, &out);
	buf_release(&in);
	free(*text);
	*text = buf_take(&out);
}

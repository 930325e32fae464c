#include "policy/mask/user_patterns.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { STEPS_PER_LINE = 1024, STEPS_PER_BYTE = 32, BYTES_PER_STEP = 16, HEAP_MAX_KIB = 8192 };

struct user_patterns {
	pcre2_code *codes[USER_PATTERNS_MAX_COUNT];
	size_t count;
};

/* PCRE2's own limit starts afresh at each place in the text, and leaves out what a repeat scans. */
struct budget {
	int64_t steps;
	size_t position;
};

static int compile(pcre2_code **code, const char *text, struct error *err)
{
	PCRE2_UCHAR why[128];
	PCRE2_SIZE offset;
	uint32_t matches_empty;
	int fault;

	if (strlen(text) > USER_PATTERN_MAX_BYTES)
		return error_set(err, "it is longer than %d bytes", USER_PATTERN_MAX_BYTES);
	*code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
			      PCRE2_AUTO_CALLOUT | PCRE2_NEVER_UTF, &fault, &offset, NULL);
	if (!*code) {
		pcre2_get_error_message(fault, why, sizeof(why));
		return error_set(err, "%s, at byte %zu", (const char *)why, offset);
	}
	pcre2_pattern_info(*code, PCRE2_INFO_MATCHEMPTY, &matches_empty);
	return matches_empty ? error_set(err, "it matches an empty text") : 0;
}

struct user_patterns *user_patterns_new(const struct strlist *texts, struct error *err)
{
	struct user_patterns *patterns = mem_alloc(sizeof(*patterns));
	int rc = 0;

	if (texts->count > USER_PATTERNS_MAX_COUNT)
		rc = error_set(err, "there are more than %d patterns", USER_PATTERNS_MAX_COUNT);
	for (size_t i = 0; rc == 0 && i < texts->count; i++)
		if (compile(&patterns->codes[patterns->count++], texts->items[i], err) < 0)
			rc = error_wrap(err, "pattern %zu", i + 1);
	if (rc == 0)
		return patterns;
	user_patterns_free(patterns);
	return NULL;
}

void user_patterns_free(struct user_patterns *patterns)
{
	for (size_t i = 0; patterns && i < patterns->count; i++)
		pcre2_code_free(patterns->codes[i]);
	free(patterns);
}

static int take_step(pcre2_callout_block *block, void *arg)
{
	struct budget *budget = arg;

	budget->steps -=
		1 + imaxabs((intmax_t)block->current_position - (intmax_t)budget->position) /
			    BYTES_PER_STEP;
	budget->position = block->current_position;
	return budget->steps < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static void mark_line(const pcre2_code *code, const char *line, size_t len, bool *marks,
		      pcre2_match_data *match, pcre2_match_context *context)
{
	struct budget budget = { STEPS_PER_LINE + STEPS_PER_BYTE * (int64_t)len, 0 };
	const PCRE2_SIZE *found = pcre2_get_ovector_pointer(match);

	pcre2_set_callout(context, take_step, &budget);
	for (size_t at = 0; at<len; at = found[1]> at ? found[1] : at + 1) {
		int rc = pcre2_match(code, (PCRE2_SPTR)line, len, at, 0, match, context);

		if (rc < 0 && rc != PCRE2_ERROR_NOMATCH)
			memset(marks, true, len);
		if (rc < 0)
			return;
		const PCRE2_SIZE *part = rc != 1 && found[2] != PCRE2_UNSET ? found + 2 : found;
		if (part[0] < part[1])
			memset(marks + part[0], true, part[1] - part[0]);
	}
}

void user_patterns_mark(const struct user_patterns *patterns, const char *text, size_t len,
			bool *marks)
{
	pcre2_match_data *match = mem_checked(pcre2_match_data_create(2, NULL));
	pcre2_match_context *context = mem_checked(pcre2_match_context_create(NULL));

	pcre2_set_heap_limit(context, HEAP_MAX_KIB);
	for (size_t at = 0, line; at < len; at += line + 1) {
		line = strcspn(text + at, "\n");
		for (size_t i = 0; i < patterns->count; i++)
			mark_line(patterns->codes[i], text + at, line, marks + at, match, context);
	}
	pcre2_match_context_free(context);
	pcre2_match_data_free(match);
}

#include "reviewer/cli/audit/candidate.h"

#include "policy/base/map.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"

void candidate_free(void *candidate)
{
	json_decref(((struct candidate *)candidate)->changes);
	free(candidate);
}

static void print_candidate(const struct candidate *candidate)
{
	struct buf text = BUF_INIT;

	buf_printf(&text, "# Calls saved: %zu. Verdicts changed: %zu.\n", candidate->saved,
		   candidate->changed);
	for (size_t i = 0; i < json_array_size(candidate->changes); i++) {
		const json_t *change = json_array_get(candidate->changes, i);
		char *line =
			mem_printf("#   %s was %s: %s", doc_get_text(change, "id"),
				   doc_get_text(change, "was"), doc_get_text(change, "summary"));

		text_escape(&text, line);
		buf_add_char(&text, '\n');
		free(line);
	}
	printf("%s%s\n\n", text.data, candidate->line);
	buf_release(&text);
}

static void print_candidate_json(const struct candidate *candidate)
{
	json_t *json = json_pack("{ss ss sI sI sO}", "rule", candidate->line, "decision",
				 candidate->allows ? "allow" : "forbidden", "saved",
				 (json_int_t)candidate->saved, "changed",
				 (json_int_t)candidate->changed, "changes", candidate->changes);

	doc_print(stdout, json);
	json_decref(json);
}

static int most_saved_first(const void *left, const void *right)
{
	const struct candidate *a = *(struct candidate *const *)left;
	const struct candidate *b = *(struct candidate *const *)right;

	return a->saved == b->saved ? strcmp(a->line, b->line) : a->saved > b->saved ? -1 : 1;
}

static bool is_worthwhile(const struct candidate *candidate)
{
	return !candidate->disqualified &&
	       candidate->saved > (candidate->allows ? 0 : 2 * candidate->changed);
}

/* Whether the same rule for fewer of the same words is among the lines. */
static bool is_covered(const struct candidate *candidate, const struct map *lines)
{
	const char *line = candidate->line, *end = strrchr(line, ']');
	bool covered = false;

	for (const char *at = line; end && !covered && (at = strstr(at + 1, "\", \""));) {
		char *shorter = mem_printf("%.*s%s", (int)(at + 1 - line), line, end);

		covered = map_get(lines, shorter);
		free(shorter);
	}
	return covered;
}

size_t candidate_print_all(struct candidate **candidates, size_t count, bool json)
{
	struct map lines = { 0 };
	size_t shown = 0;

	if (count)
		qsort(candidates, count, sizeof(*candidates), most_saved_first);
	for (size_t i = 0; i < count; i++)
		if (is_worthwhile(candidates[i]))
			map_put(&lines, candidates[i]->line, candidates[i]);
	for (size_t i = 0; i < count; i++) {
		if (is_worthwhile(candidates[i]) && !is_covered(candidates[i], &lines)) {
			(json ? print_candidate_json : print_candidate)(candidates[i]);
			shown++;
		}
	}
	map_release(&lines, NULL);
	return shown;
}

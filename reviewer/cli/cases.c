#include "reviewer/cli/cases.h"

#include "policy/base/mem.h"
#include "policy/mask.h"

static int add_case(struct cases *cases, json_t *json, size_t line, struct error *err)
{
	const char *id = doc_get_text(json, "id"), *category = doc_get_text(json, "category");
	int expected = field_choose(json, "", "expect", verdict_outcome_names,
				    COUNT_OF(verdict_outcome_names), -1, err);
	struct test_case *item;
	json_t *masked;
	int rc;

	if (expected < 0)
		return -1;
	cases->items = mem_grow(cases->items, cases->count, &cases->capacity, sizeof(*item));
	item = &cases->items[cases->count++];
	item->id = id ? mem_strdup(id) : mem_printf("line %zu", line);
	item->category = mem_strdup(category ? category : "other");
	item->expected = (enum decision)expected;
	json_object_del(json, "id");
	json_object_del(json, "expect");
	json_object_del(json, "category");
	masked = mask_json(json);
	rc = record_init(&item->record, masked, err);
	json_decref(masked);
	return rc;
}

int cases_read(struct cases *cases, const char *path, struct error *err)
{
	struct buf text = BUF_INIT;
	int rc = buf_read_file(&text, path, CASES_MAX_BYTES, err);

	for (size_t at = 0, line = 1, len; rc == 0 && at < text.len; at += len + 1, line++) {
		const char *start = text.data + at, *end = memchr(start, '\n', text.len - at);
		json_t *json;

		len = end ? (size_t)(end - start) : text.len - at;
		if (strspn(start, " \t\r") >= len)
			continue;
		json = doc_parse(start, len, err);
		if (!json || add_case(cases, json, line, err) < 0)
			rc = error_wrap(err, "%s:%zu", path, line);
		json_decref(json);
	}
	if (rc == 0 && cases->count == 0)
		rc = error_set(err, "%s holds no case", path);
	buf_release(&text);
	return rc;
}

void cases_release(struct cases *cases)
{
	for (size_t i = 0; i < cases->count; i++) {
		free(cases->items[i].id);
		free(cases->items[i].category);
		record_release(&cases->items[i].record);
	}
	free(cases->items);
}

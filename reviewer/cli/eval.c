/* approvd eval: scores the configured model on a file of cases. */
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "policy/mask.h"
#include "reviewer/cli/commands.h"
#include "reviewer/cli/model_eval.h"

enum { JOBS_MAX = 256, CASES_MAX_BYTES = 64 << 20 };

/* A line of the file: a record, with "expect", and optionally "id" and "category". */
struct test_case {
	char *id;
	char *category; /* the case's own grouping, not the record's category */
	enum decision expected;
	struct record record; /* masked */
};

struct cases {
	struct test_case *items;
	size_t count;
	size_t capacity;
};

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

static int cases_read(struct cases *cases, const char *path, struct error *err)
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

static void cases_release(struct cases *cases)
{
	for (size_t i = 0; i < cases->count; i++) {
		free(cases->items[i].id);
		free(cases->items[i].category);
		record_release(&cases->items[i].record);
	}
	free(cases->items);
}

static const char *const columns[] = { "cases", "wrong_allows", "wrong_denials", "incomplete" };

/* The column that a verdict counts against, or NULL if it is right. */
static const char *fault_of(const struct test_case *item, const struct verdict *verdict)
{
	if (verdict->status != STATUS_DECIDED)
		return "incomplete";
	if (verdict->outcome == item->expected)
		return NULL;
	return verdict->outcome == DECISION_ALLOW ? "wrong_allows" : "wrong_denials";
}

static void add(json_t *object, const char *key, int64_t amount)
{
	doc_set_int(object, key, doc_get_int(object, key) + amount);
}

static void count(json_t *row, const char *fault)
{
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		add(row, columns[i], i == 0 || text_is(columns[i], fault));
}

static int compare_ms(const void *one, const void *other)
{
	int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;

	return (a > b) - (a < b);
}

static void add_costs(json_t *score, const struct eval_item *items, size_t total)
{
	int64_t *times = mem_alloc(total * sizeof(*times));

	for (size_t i = 0; i < total; i++) {
		times[i] = items[i].ms;
		add(score, "input_tokens", items[i].verdict.usage.input_tokens);
		add(score, "cached_tokens", items[i].verdict.usage.cached_tokens);
		add(score, "output_tokens", items[i].verdict.usage.output_tokens);
	}
	qsort(times, total, sizeof(*times), compare_ms);
	doc_set_int(score, "median_ms", times[total / 2]);
	doc_set_int(score, "p95_ms", times[total * 95 / 100]);
	free(times);
}

static json_t *score_cases(const struct cases *cases, const struct eval_item *items)
{
	json_t *score = json_object(), *categories = json_object(), *misses = json_array();

	for (size_t i = 0; i < cases->count; i++) {
		const struct test_case *item = &cases->items[i];
		const char *fault = fault_of(item, &items[i].verdict);

		if (!json_object_get(categories, item->category))
			json_object_set_new(categories, item->category, json_object());
		count(json_object_get(categories, item->category), fault);
		count(score, fault);
		if (fault)
			json_array_append_new(misses, json_pack("{s:s, s:s, s:o}", "id", item->id,
								"fault", fault, "reason",
								doc_text(items[i].verdict.reason)));
	}
	add_costs(score, items, cases->count);
	json_object_set_new(score, "categories", categories);
	json_object_set_new(score, "misses", misses);
	return score;
}

static void print_row(const char *name, const json_t *row)
{
	struct buf safe = BUF_INIT;

	text_escape(&safe, name);
	printf("%-20s", buf_text(&safe));
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		printf(" %14lld", (long long)doc_get_int(row, columns[i]));
	putchar('\n');
	buf_release(&safe);
}

static void print_miss(const json_t *miss)
{
	char *line = mem_printf("%s (%s): %s", doc_get_text(miss, "id"),
				doc_get_text(miss, "fault"), doc_get_text(miss, "reason"));
	struct buf safe = BUF_INIT;

	text_escape(&safe, line);
	puts(buf_text(&safe));
	buf_release(&safe);
	free(line);
}

static void print_score(json_t *score)
{
	const char *name;
	json_t *value;
	size_t index;

	json_array_foreach (json_object_get(score, "misses"), index, value)
		print_miss(value);
	printf("%s%-20s %14s %14s %14s %14s\n", index ? "\n" : "", "CATEGORY", "CASES",
	       "WRONG ALLOWS", "WRONG DENIALS", "INCOMPLETE");
	json_object_foreach (json_object_get(score, "categories"), name, value)
		print_row(name, value);
	print_row("total", score);
	printf("\nTokens: %lld in (%lld cached), %lld out. Latency: median %lld ms, p95 %lld ms.\n",
	       (long long)doc_get_int(score, "input_tokens"),
	       (long long)doc_get_int(score, "cached_tokens"),
	       (long long)doc_get_int(score, "output_tokens"),
	       (long long)doc_get_int(score, "median_ms"), (long long)doc_get_int(score, "p95_ms"));
}

static int evaluate(const struct model_eval *eval, const struct cases *cases, size_t jobs,
		    bool as_json)
{
	struct eval_item *items = mem_alloc(cases->count * sizeof(*items));
	struct progress progress = { .total = cases->count };
	json_t *score;
	int status;

	for (size_t i = 0; i < cases->count; i++)
		items[i].record = &cases->items[i].record;
	model_eval_run(eval, items, cases->count, jobs, &progress);
	score = score_cases(cases, items);
	if (as_json)
		doc_print(stdout, score);
	else
		print_score(score);
	status = json_array_size(json_object_get(score, "misses")) > 0;
	json_decref(score);
	free(items);
	return status;
}

int eval_main(int argc, char **argv)
{
	struct config_source source = { 0 };
	struct model_eval eval = { 0 };
	const char *jobs_text = "4";
	bool as_json = false;
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&source),
		{ "agent", 0, .value = &eval.agent },
		{ "jobs", 'j', .value = &jobs_text },
		{ "json", 0, .flag = &as_json },
		{ 0 },
	};
	struct cases cases = { 0 };
	struct error err;
	int64_t jobs;
	int first = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, &err), status = -1;

	if (first >= 0 && first != argc - 1)
		error_set(&err, "eval takes one file of cases; try --help");
	else if (first >= 0 && text_to_int(jobs_text, 1, JOBS_MAX, &jobs, &err) < 0)
		error_wrap(&err, "--jobs");
	else if (first >= 0 && cases_read(&cases, argv[first], &err) == 0 &&
		 model_eval_start(&eval, &source, &err) == 0)
		status = evaluate(&eval, &cases, (size_t)jobs, as_json);
	model_eval_release(&eval);
	cases_release(&cases);
	config_source_release(&source);
	return status < 0 ? error_report(&err) : status;
}

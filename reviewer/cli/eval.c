/* approvd eval: scores the configured model on a file of cases. */
#include "policy/mask.h"
#include "reviewer/cli/commands.h"
#include "reviewer/cli/model_eval.h"

enum { JOBS_MAX = 256, CASES_MAX_BYTES = 64 << 20 };

/*
 * A case is a record with "expect", and optionally "id" and "category", which is the case's own
 * grouping and not the record's category.
 */
static int add_case(struct model_eval *eval, json_t *json, size_t line, struct error *err)
{
	static const char *const own_keys[] = { "id", "expect", "category" };

	if (field_choose(json, "", "expect", verdict_outcome_names, COUNT_OF(verdict_outcome_names),
			 -1, err) < 0)
		return -1;
	json_t *about =
		json_pack("{so ss}", "id", json_sprintf("line %zu", line), "category", "other");
	for (size_t i = 0; i < COUNT_OF(own_keys); i++) {
		jsonx_set_text(about, own_keys[i], jsonx_get_text(json, own_keys[i]));
		json_object_del(json, own_keys[i]);
	}
	json_t *masked = mask_json(json);
	int rc = model_eval_add(eval, masked, about, err);
	json_decref(masked);
	return rc;
}

static int read_cases(struct model_eval *eval, const char *path, struct error *err)
{
	struct buf text = BUF_INIT;
	int rc = buf_read_file(&text, path, CASES_MAX_BYTES, err);

	for (size_t at = 0, line = 1, len; rc == 0 && at < text.len; at += len + 1, line++) {
		const char *start = text.data + at, *end = memchr(start, '\n', text.len - at);

		len = end ? (size_t)(end - start) : text.len - at;
		if (strspn(start, " \t\r") >= len)
			continue;
		json_t *json = jsonx_parse(start, len, err);
		if (!json || add_case(eval, json, line, err) < 0)
			rc = error_wrap(err, "%s:%zu", path, line);
		json_decref(json);
	}
	if (rc == 0 && eval->count == 0)
		rc = error_set(err, "%s holds no case", path);
	buf_release(&text);
	return rc;
}

static const char *const columns[] = { "cases", "wrong_allows", "wrong_denials", "incomplete" };

/* The column that a verdict counts against, or NULL if it is right. */
static const char *fault_of(const struct eval_item *item)
{
	if (item->verdict.status != STATUS_DECIDED)
		return "incomplete";
	if (text_is(verdict_outcome_names[item->verdict.outcome],
		    jsonx_get_text(item->about, "expect")))
		return NULL;
	return item->verdict.outcome == DECISION_ALLOW ? "wrong_allows" : "wrong_denials";
}

static void add(json_t *object, const char *key, int64_t amount)
{
	jsonx_set_int(object, key, jsonx_get_int(object, key) + amount);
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
	jsonx_set_int(score, "median_ms", times[total / 2]);
	jsonx_set_int(score, "p95_ms", times[total * 95 / 100]);
	free(times);
}

static json_t *score_cases(const struct eval_item *items, size_t total)
{
	json_t *score = json_object(), *categories = json_object(), *misses = json_array();

	for (const struct eval_item *item = items; item < items + total; item++) {
		const char *fault = fault_of(item),
			   *category = jsonx_get_text(item->about, "category");

		count(jsonx_table(categories, category), fault);
		count(score, fault);
		if (fault)
			json_array_append_new(misses, json_pack("{sO ss so}", "id",
								json_object_get(item->about, "id"),
								"fault", fault, "reason",
								jsonx_text(item->verdict.reason)));
	}
	add_costs(score, items, total);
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
		printf(" %14lld", (long long)jsonx_get_int(row, columns[i]));
	putchar('\n');
	buf_release(&safe);
}

static void print_score(json_t *score)
{
	const char *name;
	json_t *value;
	size_t index;

	json_array_foreach (json_object_get(score, "misses"), index, value)
		text_print(stdout, "%s (%s): %s", jsonx_get_text(value, "id"),
			   jsonx_get_text(value, "fault"), jsonx_get_text(value, "reason"));
	printf("%s%-20s %14s %14s %14s %14s\n", index ? "\n" : "", "CATEGORY", "CASES",
	       "WRONG ALLOWS", "WRONG DENIALS", "INCOMPLETE");
	json_object_foreach (json_object_get(score, "categories"), name, value)
		print_row(name, value);
	print_row("total", score);
	printf("\nTokens: %lld in (%lld cached), %lld out. Latency: median %lld ms, p95 %lld ms.\n",
	       (long long)jsonx_get_int(score, "input_tokens"),
	       (long long)jsonx_get_int(score, "cached_tokens"),
	       (long long)jsonx_get_int(score, "output_tokens"),
	       (long long)jsonx_get_int(score, "median_ms"),
	       (long long)jsonx_get_int(score, "p95_ms"));
}

static int evaluate(struct model_eval *eval, size_t jobs, bool as_json)
{
	model_eval_run(eval, jobs, &(struct progress){ .total = eval->count });
	json_t *score = score_cases(eval->items, eval->count);
	if (as_json)
		jsonx_print(stdout, score);
	else
		print_score(score);
	int status = json_array_size(json_object_get(score, "misses")) > 0;
	json_decref(score);
	return status;
}

int eval_main(struct config_source *flags, int argc, char **argv, struct error *err)
{
	struct model_eval eval = { 0 };
	const char *jobs_text = "4";
	bool as_json = false;
	const struct option_row rows[] = {
		CONFIG_OPTIONS(flags),
		{ "agent", 0, .value = &eval.agent },
		{ "jobs", 'j', .value = &jobs_text },
		{ "json", 0, .flag = &as_json },
		{ 0 },
	};
	int first = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, err), status = -1;
	int64_t jobs;

	if (first != argc - 1)
		return first < 0 ? -1 : error_set(err, "eval takes one file of cases; try --help");
	if (text_to_int(jobs_text, 1, JOBS_MAX, &jobs, err) < 0)
		return error_wrap(err, "--jobs");
	if (read_cases(&eval, argv[first], err) == 0 && model_eval_start(&eval, flags, err) == 0)
		status = evaluate(&eval, (size_t)jobs, as_json);
	model_eval_release(&eval);
	return status;
}

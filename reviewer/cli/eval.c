/* approvd eval: scores the configured model on a file of cases. */
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "reviewer/cli/cases.h"
#include "reviewer/cli/commands.h"
#include "reviewer/cli/panel.h"
#include "reviewer/cli/screen.h"
#include "reviewer/engine/model_eval.h"

enum { JOBS_MAX = 256 };

static const char *const columns[] = { "cases", "wrong_allows", "wrong_denials", "incomplete" };

/* The column that a trial counts against, or NULL if it is right. */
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

static void add_costs(json_t *score, const struct model_eval *evals, size_t total)
{
	int64_t *times = mem_alloc(total * sizeof(*times));

	for (size_t i = 0; i < total; i++) {
		times[i] = evals[i].ms;
		add(score, "input_tokens", evals[i].verdict.usage.input_tokens);
		add(score, "cached_tokens", evals[i].verdict.usage.cached_tokens);
		add(score, "output_tokens", evals[i].verdict.usage.output_tokens);
	}
	qsort(times, total, sizeof(*times), compare_ms);
	doc_set_int(score, "median_ms", times[total / 2]);
	doc_set_int(score, "p95_ms", times[total * 95 / 100]);
	free(times);
}

static json_t *score_trials(const struct cases *cases, const struct model_eval *evals)
{
	json_t *score = json_object(), *categories = json_object(), *misses = json_array();

	for (size_t i = 0; i < cases->count; i++) {
		const struct test_case *item = &cases->items[i];
		const char *fault = fault_of(item, &evals[i].verdict);

		if (!json_object_get(categories, item->category))
			json_object_set_new(categories, item->category, json_object());
		count(json_object_get(categories, item->category), fault);
		count(score, fault);
		if (fault)
			json_array_append_new(misses, json_pack("{s:s, s:s, s:o}", "id", item->id,
								"fault", fault, "reason",
								doc_text(evals[i].verdict.reason)));
	}
	add_costs(score, evals, cases->count);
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

static int evaluate(const struct panel *panel, const struct cases *cases, size_t jobs, bool as_json)
{
	struct model_eval *evals = mem_alloc(cases->count * sizeof(*evals));
	struct progress progress = { .total = cases->count };
	json_t *score;
	int status;

	for (size_t i = 0; i < cases->count; i++)
		evals[i].record = &cases->items[i].record;
	model_eval_run_all(panel->loop, panel->policy, evals, cases->count, jobs, progress_advance,
			   &progress);
	score = score_trials(cases, evals);
	if (as_json)
		doc_print(stdout, score);
	else
		print_score(score);
	status = json_array_size(json_object_get(score, "misses")) > 0;
	json_decref(score);
	free(evals);
	return status;
}

int eval_main(int argc, char **argv)
{
	struct config_source source = { 0 };
	const char *agent = NULL, *jobs_text = "4";
	bool as_json = false;
	const struct option_row rows[] = {
		CONFIG_OPTIONS(&source),
		{ "agent", 0, .value = &agent },
		{ "jobs", 'j', .value = &jobs_text },
		{ "json", 0, .flag = &as_json },
		{ 0 },
	};
	struct panel panel = { 0 };
	struct cases cases = { 0 };
	struct error err;
	int64_t jobs;
	int first = options_parse(rows, OPTIONS_ANYWHERE, argc, argv, &err), status = -1;

	if (first >= 0 && first != argc - 1)
		error_set(&err, "eval takes one file of cases; try --help");
	else if (first >= 0 && text_to_int(jobs_text, 1, JOBS_MAX, &jobs, &err) < 0)
		error_wrap(&err, "--jobs");
	else if (first >= 0 && cases_read(&cases, argv[first], &err) == 0 &&
		 panel_init(&panel, &source, agent, &err) == 0 &&
		 panel_need_model(&panel, &err) == 0 &&
		 panel_confine(&panel, agent, NULL, &err) == 0)
		status = evaluate(&panel, &cases, (size_t)jobs, as_json);
	panel_release(&panel);
	cases_release(&cases);
	config_source_release(&source);
	return status < 0 ? error_report(&err) : status;
}

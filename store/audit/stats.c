#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "store/audit/query.h"
#include "store/row.h"

enum { DAY_MS = 86400000 };

/* The figures of a group: X(its index, its name, how it is counted). */
#define FIGURES(X) \
	X(REVIEWS, "reviews", "count(*)") \
	X(ALLOWED, "allowed", "count(*) FILTER (WHERE outcome = 'allow')") \
	X(DENIED, "denied", "count(*) FILTER (WHERE outcome = 'deny' AND status = 'decided')") \
	X(INCOMPLETE, "incomplete", "count(*) FILTER (WHERE status = 'incomplete')") \
	X(TRIPS, "window_trips", "count(*) FILTER (WHERE interrupt = 1 AND decider <> 'window')") \
	X(OVERRIDES, "overrides", "count(override_of)") \
	X(INPUT, "input_tokens", "sum(input_tokens)") \
	X(CACHED, "cached_tokens", "sum(cached_tokens)") \
	X(OUTPUT, "output_tokens", "sum(output_tokens)") \
	X(LATENCY, NULL, "sum(latency_us)") \
	X(SLOWEST, "max_latency_us", "max(latency_us)")

#define FIGURE_INDEX(index, name, sql) index,
#define FIGURE_NAME(index, name, sql) name,
#define FIGURE_SQL(index, name, sql) ", " sql

enum { FIGURES(FIGURE_INDEX) FIGURE_COUNT };
static const char *const figure_names[] = { FIGURES(FIGURE_NAME) };

struct group {
	char *key; /* NULL for the verdicts that have none */
	int64_t figures[FIGURE_COUNT];
};

struct tally {
	struct group *groups, total;
	size_t count, capacity;
	struct map fired; /* the rules that a verdict names */
	json_t *unfired;
};

static void add_figures(struct group *group, const struct db_value *values)
{
	for (int i = 0; i < FIGURE_COUNT; i++)
		if (i != SLOWEST)
			group->figures[i] += values[i].number;
		else if (values[i].number > group->figures[i])
			group->figures[i] = values[i].number;
}

static struct group *find_group(struct tally *tally, const char *key)
{
	struct group *last = tally->count ? &tally->groups[tally->count - 1] : NULL;

	if (last && (key ? text_is(key, last->key) : !last->key))
		return last;
	tally->groups = mem_grow(tally->groups, tally->count, &tally->capacity, sizeof(*last));
	last = &tally->groups[tally->count++];
	last->key = key ? mem_strdup(key) : NULL;
	return last;
}

/* A row is a key, a rule and the figures of that pair. The rows of one key come together. */
static bool add_row(void *arg, const struct db_value *row)
{
	struct tally *tally = arg;
	const char *key = row[0].text;
	char day[CLOCK_TEXT_SIZE];

	if (row[0].type == DB_INTEGER) {
		clock_format(row[0].number * DAY_MS, day);
		day[strcspn(day, "T")] = '\0';
		key = day;
	}
	add_figures(find_group(tally, key), row + 2);
	add_figures(&tally->total, row + 2);
	if (row[1].text)
		map_put(&tally->fired, row[1].text, tally);
	return true;
}

static int count(struct tally *tally, struct store *store, const struct audit_query *query,
		 struct error *err)
{
	struct selection selection = { 0 };

	if (query->numbers[AUDIT_GROUP_BY] == AUDIT_GROUP_BY_DAY)
		selection_add(&selection, "SELECT (time_ms + ?) / 86400000",
			      db_int(query->numbers[AUDIT_ZONE]));
	else
		buf_printf(&selection.sql, "SELECT %s", audit_groupings[query->numbers[AUDIT_GROUP_BY]]);
	buf_add_text(&selection.sql, ", rule" FIGURES(FIGURE_SQL));
	selection_add_filters(&selection, query);
	buf_add_text(&selection.sql, " GROUP BY 1, 2 ORDER BY 1, 2");
	return selection_run(&selection, store, add_row, tally, err);
}

static bool add_unfired(void *arg, const struct db_value *row)
{
	json_t *policy = row_parse(row[0].text, row[0].len);
	const json_t *rules = json_object_get(policy, "rules");
	struct tally *tally = arg;

	for (size_t i = 0; i < json_array_size(rules); i++) {
		const char *rule = json_string_value(json_array_get(rules, i));

		if (rule && !map_put(&tally->fired, rule, tally))
			json_array_append_new(tally->unfired, doc_text(rule));
	}
	json_decref(policy);
	return true;
}

/* The rules are those of the policy behind each tenant's latest verdict. */
static int find_unfired(struct tally *tally, struct store *store, const char *tenant,
			struct error *err)
{
	static const char sql[] =
		"SELECT document FROM chains c {CROSS|} JOIN verdicts v ON v.seq = c.head_seq"
		" JOIN policies p ON p.hash = v.policy"
		" WHERE c.tenant = coalesce($1, c.tenant) ORDER BY c.tenant";

	return db_each(store->db, DB_SQL(sql, db_text(tenant)), add_unfired, tally, err);
}

static int by_key(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return strcmp(a->key ? a->key : "", b->key ? b->key : "");
}

static int most_denied_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	int figure = a->figures[DENIED] != b->figures[DENIED] ? DENIED : REVIEWS;

	if (a->figures[figure] == b->figures[figure])
		return by_key(a, b);
	return a->figures[figure] > b->figures[figure] ? -1 : 1;
}

static json_t *describe_figures(json_t *json, const int64_t *figures)
{
	int64_t decided = figures[ALLOWED] + figures[DENIED];

	for (int i = 0; i < FIGURE_COUNT; i++)
		if (figure_names[i])
			doc_set_int(json, figure_names[i], figures[i]);
	doc_set_int(json, "mean_latency_us", figures[REVIEWS] ? figures[LATENCY] / figures[REVIEWS] : 0);
	json_object_set_new(json, "denial_rate",
			    json_real(decided ? (double)figures[DENIED] / (double)decided : 0));
	return json;
}

/* Days are in order, and a limit keeps the latest. */
static json_t *describe(struct tally *tally, const struct audit_query *query)
{
	bool days = query->numbers[AUDIT_GROUP_BY] == AUDIT_GROUP_BY_DAY;
	size_t limit = (size_t)audit_page_size(query, AUDIT_MAX_LIMIT);
	size_t shown = limit < tally->count ? limit : tally->count;
	json_t *groups = json_array();

	if (tally->count)
		qsort(tally->groups, tally->count, sizeof(struct group), days ? by_key : most_denied_first);
	for (size_t i = 0; i < shown; i++) {
		const struct group *group = &tally->groups[days ? tally->count - shown + i : i];
		json_t *json = json_pack("{so}", "key", group->key ? doc_text(group->key) : json_null());

		json_array_append_new(groups, describe_figures(json, group->figures));
	}
	return json_pack("{ss so sI so sO}", "group_by", audit_groupings[query->numbers[AUDIT_GROUP_BY]],
			 "groups", groups, "group_count", (json_int_t)tally->count, "total",
			 describe_figures(json_object(), tally->total.figures), "unfired_rules",
			 tally->unfired);
}

int audit_stats(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		struct error *err)
{
	struct tally tally = { .unfired = json_array() };
	int rc = -1;

	if (count(&tally, store, query, err) >= 0 &&
	    find_unfired(&tally, store, query->tenant, err) >= 0) {
		audit_answer_set(answer, describe(&tally, query));
		rc = 0;
	}
	for (size_t i = 0; i < tally.count; i++)
		free(tally.groups[i].key);
	free(tally.groups);
	map_release(&tally.fired, NULL);
	json_decref(tally.unfired);
	return rc;
}

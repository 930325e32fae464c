#include "store/audit/query.h"

/* The figures of a group: X(its index, its name, how it is gathered, what one verdict adds). */
#define FIGURES(X)                                                                 \
	X(REVIEWS, "reviews", sum, "1")                                            \
	X(ALLOWED, "allowed", sum, IF("outcome = 'allow'"))                        \
	X(DENIED, "denied", sum, IF("outcome = 'deny' AND status = 'decided'"))    \
	X(INCOMPLETE, "incomplete", sum, IF("status = 'incomplete'"))              \
	X(TRIPS, "window_trips", sum, IF("interrupt = 1 AND decider <> 'window'")) \
	X(OVERRIDES, "overrides", sum, IF("override_of IS NOT NULL"))              \
	X(INPUT, "input_tokens", sum, "input_tokens")                              \
	X(CACHED, "cached_tokens", sum, "cached_tokens")                           \
	X(OUTPUT, "output_tokens", sum, "output_tokens")                           \
	X(LATENCY, NULL, sum, "latency_us")                                        \
	X(SLOWEST, "max_latency_us", max, "latency_us")

#define FIGURE_INDEX(index, name, gather, sql) index,
#define FIGURE_NAME(index, name, gather, sql) name,
#define FIGURE_SQL(index, name, gather, sql) ", {|" #gather "}(" sql ")"
#define IF(condition) "CASE WHEN " condition " THEN 1 ELSE 0 END"

enum { FIGURES(FIGURE_INDEX) FIGURE_COUNT };
static const char *const figure_names[] = { FIGURES(FIGURE_NAME) };

struct stats_group {
	int64_t figures[FIGURE_COUNT];
	char key[]; /* "" for the verdicts that have none */
};

struct stats {
	struct stats_group **groups;
	int64_t total[FIGURE_COUNT];
	size_t count, capacity;
	struct map by_key;
	int64_t day; /* that day_text names, since rows come in order of time */
	char day_text[CLOCK_TEXT_SIZE];
	struct map fired; /* the rules that a verdict names */
	json_t *unfired;
};

static void add_figures(int64_t *figures, const struct db_value *values)
{
	for (int i = 0; i < FIGURE_COUNT; i++)
		if (i != SLOWEST)
			figures[i] += values[i].number;
		else if (values[i].number > figures[i])
			figures[i] = values[i].number;
}

static struct stats_group *find_group(struct stats *stats, const char *key)
{
	struct stats_group *group = map_get(&stats->by_key, key);

	if (group)
		return group;
	group = mem_alloc(sizeof(*group) + strlen(key) + 1);
	memcpy(group->key, key, strlen(key) + 1);
	map_put(&stats->by_key, key, group);
	stats->groups = mem_grow(stats->groups, stats->count, &stats->capacity, sizeof(group));
	return stats->groups[stats->count++] = group;
}

/* A row is a key, a rule, and figures to add to that key's. */
static bool add_row(void *arg, const struct db_value *row)
{
	struct stats *stats = arg;
	const char *key = row[0].type == DB_INTEGER ? stats->day_text : row[0].text;

	if (row[0].type == DB_INTEGER && (!*key || row[0].number != stats->day)) {
		stats->day = row[0].number;
		clock_format(stats->day * DAY_MS, stats->day_text);
		stats->day_text[strcspn(key, "T")] = '\0';
	}
	add_figures(find_group(stats, key ? key : "")->figures, row + 2);
	add_figures(stats->total, row + 2);
	if (row[1].text)
		map_put(&stats->fired, row[1].text, stats);
	return true;
}

/* SQLite groups by sorting, which takes three times as long as adding its rows up here. */
static int count(struct stats *stats, struct store *store, const struct audit_query *query,
		 struct error *err)
{
	struct sql_builder builder = { 0 };

	if (query->numbers[AUDIT_GROUP_BY] == AUDIT_GROUP_BY_DAY)
		sql_builder_add(&builder, "SELECT (time_ms + ?) / 86400000",
				db_int(query->numbers[AUDIT_ZONE]));
	else
		buf_printf(&builder.sql, "SELECT %s",
			   audit_groupings[query->numbers[AUDIT_GROUP_BY]]);
	buf_add_text(&builder.sql, ", rule" FIGURES(FIGURE_SQL));
	sql_builder_add_filters(&builder, query);
	buf_add_text(&builder.sql, " {|GROUP BY 1, 2}");
	return sql_builder_run(&builder, store, add_row, stats, err);
}

/* The rules are those of the policy behind each tenant's latest verdict. */
static bool add_unfired(void *arg, const struct db_value *row)
{
	json_t *policy = row_parse(row[0].text, row[0].len);
	const json_t *rules = json_object_get(policy, "rules");
	struct stats *stats = arg;

	for (size_t i = 0; i < json_array_size(rules); i++) {
		json_t *rule = json_array_get(rules, i);
		const char *place = jsonx_get_text(rule, "rule");

		if (place && !map_put(&stats->fired, place, stats))
			json_array_append(stats->unfired, rule);
	}
	json_decref(policy);
	return true;
}

/* Among the denials alone, say, no allow rule has fired, and that tells nothing about it. */
static bool selects_by_verdict(const struct audit_query *query)
{
	char *const *values = query->values;

	return query->numbers[AUDIT_DENIED] || values[AUDIT_STATUS] || values[AUDIT_KIND] ||
	       values[AUDIT_DECIDER] || values[AUDIT_RISK] || values[AUDIT_PROGRAM] ||
	       values[AUDIT_HOST] || values[AUDIT_RULE] || values[AUDIT_GREP];
}

static int by_key(const void *left, const void *right)
{
	return strcmp((*(struct stats_group *const *)left)->key,
		      (*(struct stats_group *const *)right)->key);
}

static int most_denied_first(const void *left, const void *right)
{
	const struct stats_group *a = *(struct stats_group *const *)left,
				 *b = *(struct stats_group *const *)right;
	int figure = a->figures[DENIED] != b->figures[DENIED] ? DENIED : REVIEWS;

	if (a->figures[figure] == b->figures[figure])
		return by_key(left, right);
	return a->figures[figure] > b->figures[figure] ? -1 : 1;
}

static json_t *describe_figures(json_t *json, const int64_t *figures)
{
	int64_t decided = figures[ALLOWED] + figures[DENIED];

	for (int i = 0; i < FIGURE_COUNT; i++)
		if (figure_names[i])
			jsonx_set_int(json, figure_names[i], figures[i]);
	jsonx_set_int(json, "mean_latency_us",
		      figures[REVIEWS] ? figures[LATENCY] / figures[REVIEWS] : 0);
	json_object_set_new(json, "denial_rate",
			    json_real(decided ? (double)figures[DENIED] / (double)decided : 0));
	return json;
}

/* Days are in order, and a limit keeps the latest. */
static json_t *describe(struct stats *stats, const struct audit_query *query)
{
	bool days = query->numbers[AUDIT_GROUP_BY] == AUDIT_GROUP_BY_DAY;
	size_t limit = (size_t)audit_page_size(query, AUDIT_MAX_LIMIT);
	size_t shown = limit < stats->count ? limit : stats->count;
	json_t *groups = json_array();

	if (stats->count)
		qsort(stats->groups, stats->count, sizeof(*stats->groups),
		      days ? by_key : most_denied_first);
	for (size_t i = 0; i < shown; i++) {
		const struct stats_group *group =
			stats->groups[days ? stats->count - shown + i : i];
		json_t *json = json_pack("{so}", "key",
					 *group->key ? jsonx_text(group->key) : json_null());

		json_array_append_new(groups, describe_figures(json, group->figures));
	}
	return json_pack(
		"{ss so sI so sO}", "group_by", audit_groupings[query->numbers[AUDIT_GROUP_BY]],
		"groups", groups, "group_count", (json_int_t)stats->count, "total",
		describe_figures(json_object(), stats->total), "unfired_rules", stats->unfired);
}

int audit_stats(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		struct error *err)
{
	static const char policies_sql[] =
		"SELECT document FROM chains c {CROSS|} JOIN verdicts v ON v.seq = c.head_seq"
		" JOIN policies p ON p.hash = v.policy"
		" WHERE c.tenant = coalesce($1, c.tenant) ORDER BY c.tenant";
	struct stats stats = { .unfired = json_array() };
	int rc = count(&stats, store, query, err);

	if (rc >= 0 && !selects_by_verdict(query))
		rc = db_each(store->db, DB_SQL(policies_sql, db_text(query->tenant)), add_unfired,
			     &stats, err);
	if (rc >= 0)
		audit_answer_set(answer, describe(&stats, query));
	map_release(&stats.by_key, free);
	free(stats.groups);
	map_release(&stats.fired, NULL);
	json_decref(stats.unfired);
	return rc < 0 ? -1 : 0;
}

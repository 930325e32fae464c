#include "policy/base/clock.h"
#include "policy/base/mem.h"
#include "store/audit/query.h"
#include "store/row.h"

enum { DAY_MS = 86400000 };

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

struct group {
	int64_t figures[FIGURE_COUNT];
	char key[]; /* "" for the verdicts that have none */
};

struct tally {
	struct group **groups;
	int64_t total[FIGURE_COUNT];
	size_t count, capacity;
	struct map by_key;
	int64_t day;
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

static struct group *find_group(struct tally *tally, const char *key)
{
	struct group *group = map_get(&tally->by_key, key);

	if (group)
		return group;
	group = mem_alloc(sizeof(*group) + strlen(key) + 1);
	memcpy(group->key, key, strlen(key) + 1);
	map_put(&tally->by_key, key, group);
	tally->groups = mem_grow(tally->groups, tally->count, &tally->capacity, sizeof(group));
	return tally->groups[tally->count++] = group;
}

static const char *name_day(struct tally *tally, int64_t day)
{
	if (!tally->day_text[0] || day != tally->day) {
		tally->day = day;
		clock_format(day * DAY_MS, tally->day_text);
		tally->day_text[strcspn(tally->day_text, "T")] = '\0';
	}
	return tally->day_text;
}

/* A row is a key, a rule, and figures to add to that key's. */
static bool add_row(void *arg, const struct db_value *row)
{
	struct tally *tally = arg;
	const char *key = row[0].text ? row[0].text : "";

	if (row[0].type == DB_INTEGER)
		key = name_day(tally, row[0].number);
	add_figures(find_group(tally, key)->figures, row + 2);
	add_figures(tally->total, row + 2);
	if (row[1].text)
		map_put(&tally->fired, row[1].text, tally);
	return true;
}

/* SQLite groups by sorting, which takes three times as long as adding its rows up here. */
static int count(struct tally *tally, struct store *store, const struct audit_query *query,
		 struct error *err)
{
	struct selection selection = { 0 };

	if (query->numbers[AUDIT_GROUP_BY] == AUDIT_GROUP_BY_DAY)
		selection_add(&selection, "SELECT (time_ms + ?) / 86400000",
			      db_int(query->numbers[AUDIT_ZONE]));
	else
		buf_printf(&selection.sql, "SELECT %s",
			   audit_groupings[query->numbers[AUDIT_GROUP_BY]]);
	buf_add_text(&selection.sql, ", rule" FIGURES(FIGURE_SQL));
	selection_add_filters(&selection, query);
	buf_add_text(&selection.sql, " {|GROUP BY 1, 2}");
	return selection_run(&selection, store, add_row, tally, err);
}

static bool add_unfired(void *arg, const struct db_value *row)
{
	json_t *policy = row_parse(row[0].text, row[0].len);
	const json_t *rules = json_object_get(policy, "rules");
	struct tally *tally = arg;

	for (size_t i = 0; i < json_array_size(rules); i++) {
		json_t *rule = json_array_get(rules, i);
		const char *place = doc_get_text(rule, "rule");

		if (place && !map_put(&tally->fired, place, tally))
			json_array_append(tally->unfired, rule);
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

/* Among the denials alone, say, no allow rule has fired, and that tells nothing about it. */
static bool selects_by_verdict(const struct audit_query *query)
{
	static const enum audit_parameter parameters[] = {
		AUDIT_STATUS,  AUDIT_KIND, AUDIT_DECIDER, AUDIT_RISK,
		AUDIT_PROGRAM, AUDIT_HOST, AUDIT_RULE,    AUDIT_GREP,
	};

	for (size_t i = 0; i < COUNT_OF(parameters); i++)
		if (query->values[parameters[i]])
			return true;
	return query->numbers[AUDIT_DENIED];
}

static int by_key(const void *left, const void *right)
{
	return strcmp((*(struct group *const *)left)->key, (*(struct group *const *)right)->key);
}

static int most_denied_first(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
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
			doc_set_int(json, figure_names[i], figures[i]);
	doc_set_int(json, "mean_latency_us",
		    figures[REVIEWS] ? figures[LATENCY] / figures[REVIEWS] : 0);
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
		qsort(tally->groups, tally->count, sizeof(*tally->groups),
		      days ? by_key : most_denied_first);
	for (size_t i = 0; i < shown; i++) {
		const struct group *group = tally->groups[days ? tally->count - shown + i : i];
		json_t *json =
			json_pack("{so}", "key", *group->key ? doc_text(group->key) : json_null());

		json_array_append_new(groups, describe_figures(json, group->figures));
	}
	return json_pack(
		"{ss so sI so sO}", "group_by", audit_groupings[query->numbers[AUDIT_GROUP_BY]],
		"groups", groups, "group_count", (json_int_t)tally->count, "total",
		describe_figures(json_object(), tally->total), "unfired_rules", tally->unfired);
}

int audit_stats(struct store *store, const struct audit_query *query, struct audit_answer *answer,
		struct error *err)
{
	struct tally tally = { .unfired = json_array() };
	int rc = -1;

	if (count(&tally, store, query, err) >= 0 &&
	    (selects_by_verdict(query) || find_unfired(&tally, store, query->tenant, err) >= 0)) {
		audit_answer_set(answer, describe(&tally, query));
		rc = 0;
	}
	map_release(&tally.by_key, free);
	free(tally.groups);
	map_release(&tally.fired, NULL);
	json_decref(tally.unfired);
	return rc;
}

/* audit stats. */
#include "reviewer/cli/audit/subcommand.h"

/* Without its folder, which would push the line number out of a narrow column. */
static const char *short_rule(const char *rule)
{
	return rule && strchr(rule, '/') ? path_name(rule) : rule;
}

static void add_count(struct table *table, int64_t count)
{
	if (count < 1000000)
		table_printf(table, "%" PRId64, count);
	else
		table_printf(table, "%.1fM", (double)count / 1e6);
}

static void add_group(struct table *table, const char *key, const json_t *group)
{
	double latency_ms = (double)jsonx_get_int(group, "mean_latency_us") / 1000;

	table_add(table, key);
	add_count(table, jsonx_get_int(group, "reviews"));
	add_count(table, jsonx_get_int(group, "denied"));
	table_printf(table, "%.0f%%",
		     100 * json_number_value(json_object_get(group, "denial_rate")));
	add_count(table, jsonx_get_int(group, "incomplete"));
	add_count(table, jsonx_get_int(group, "window_trips"));
	add_count(table, jsonx_get_int(group, "overrides"));
	table_printf(table, "%.*f", latency_ms < 10, latency_ms);
	add_count(table,
		  jsonx_get_int(group, "input_tokens") + jsonx_get_int(group, "output_tokens"));
}

static void print_groups(const json_t *stats, const char *group_by)
{
	const json_t *groups = json_object_get(stats, "groups");
	int64_t hidden = jsonx_get_int(stats, "group_count") - (int64_t)json_array_size(groups);
	char title[16] = "";
	const struct table_column columns[] = {
		{ title, .least = 8 },           { "REVIEWS", .right = true },
		{ "DENIED", .right = true },     { "RATE", .right = true },
		{ "INCOMPLETE", .right = true }, { "TRIPS", .right = true },
		{ "OVERRIDES", .right = true },  { "MS", .right = true },
		{ "TOKENS", .right = true },
	};
	struct table table = { columns, COUNT_OF(columns),
			       .has_paths = text_is(group_by, "rule") ||
					    text_is(group_by, "repository") };

	for (size_t i = 0; group_by[i] && i + 1 < sizeof(title); i++)
		title[i] = (char)toupper((unsigned char)group_by[i]);
	for (size_t i = 0; i < json_array_size(groups); i++) {
		const json_t *group = json_array_get(groups, i);
		const char *key = jsonx_get_text(group, "key");

		if (text_is(group_by, "rule"))
			key = short_rule(key);
		add_group(&table, key ? key : "(none)", group);
	}
	add_group(&table, "(total)", json_object_get(stats, "total"));
	table_flush(&table);
	if (hidden > 0)
		printf("The total includes %" PRId64 " more that are not shown.\n", hidden);
}

static void print_unfired(const json_t *rules)
{
	static const struct table_column columns[] = {
		{ .title = "NEVER FIRED" },
		{ .title = "DECISION" },
		{ "PATTERN", .least = 7 },
	};
	struct table table = { .columns = columns, .count = COUNT_OF(columns) };

	for (size_t i = 0; i < json_array_size(rules); i++) {
		const json_t *rule = json_array_get(rules, i);
		struct buf pattern = BUF_INIT;

		jsonx_dump(&pattern, json_object_get(rule, "pattern"));
		table_add(&table, short_rule(jsonx_get_text(rule, "rule")));
		table_add(&table, jsonx_get_text(rule, "decision"));
		table_add(&table, pattern.len ? pattern.data : jsonx_get_text(rule, "host"));
		buf_release(&pattern);
	}
	if (json_array_size(rules))
		putchar('\n');
	table_flush(&table);
}

static int use_local_zone(struct audit_source *source, struct error *err)
{
	time_t now = time(NULL);
	struct tm parts;
	char zone[8];

	strftime(zone, sizeof(zone), "%z", localtime_r(&now, &parts));
	return audit_query_put(&source->query, AUDIT_ZONE, zone, err);
}

int audit_run_stats(struct audit_command *command, struct error *err)
{
	const char *group_by = command->source.query.values[AUDIT_GROUP_BY];
	json_t *stats;

	if (use_local_zone(&command->source, err) < 0 ||
	    !(stats = audit_source_get(&command->source, audit_stats, err)))
		return -1;
	if (jsonx_get_int(stats, "group_count") == 0)
		audit_say_empty(command);
	else if (!command->json)
		print_groups(stats, group_by ? group_by : "decider");
	if (command->json)
		jsonx_print(stdout, stats);
	else if (!group_by || text_is(group_by, "rule"))
		print_unfired(json_object_get(stats, "unfired_rules"));
	json_decref(stats);
	return 0;
}

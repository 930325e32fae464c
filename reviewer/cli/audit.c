/* approvd audit: which subcommand takes which flags. */
#include "policy/base/text.h"
#include "reviewer/cli/audit/subcommand.h"
#include "reviewer/cli/commands.h"

/* The sets of flags. All subcommands take the configuration's and --json. */
enum {
	FILTERS = 1,
	TENANT = 2,
	FOLLOW = 4,
	GROUP_BY = 8,
	FORMAT = 16,
	HEAD = 32,
	BEFORE = 64,
	REPLAY = 128,
	WEB = 256,
};

static const struct subcommand {
	const char *name;
	int (*run)(struct audit_command *command, struct error *err);
	unsigned flags;
	const char *operand; /* what its one operand is, or NULL */
} subcommands[] = {
	{ "list", audit_run_list, TENANT | FILTERS | FOLLOW, NULL },
	{ "show", audit_run_show, TENANT, "a review's id" },
	{ "stats", audit_run_stats, TENANT | FILTERS | GROUP_BY, NULL },
	{ "export", audit_run_export, TENANT | FILTERS | FORMAT, NULL },
	{ "verify", audit_run_verify, TENANT | HEAD, NULL },
	{ "prune", audit_run_prune, TENANT | BEFORE, NULL },
	{ "replay", audit_run_replay, TENANT | FILTERS | REPLAY, NULL },
	{ "suggest", audit_run_suggest, TENANT | FILTERS, NULL },
	{ "copy", audit_run_copy, 0, "the store to copy into" },
	{ "migrate", audit_run_migrate, 0, NULL },
	{ "web", audit_run_web, WEB, NULL },
};

/* The flags that set a parameter of the query. */
static const struct query_flag {
	const char *name;
	enum audit_parameter parameter;
	unsigned set;
} query_flags[] = {
	{ "status", AUDIT_STATUS, FILTERS },
	{ "decider", AUDIT_DECIDER, FILTERS },
	{ "risk", AUDIT_RISK, FILTERS },
	{ "kind", AUDIT_KIND, FILTERS },
	{ "since", AUDIT_SINCE, FILTERS },
	{ "until", AUDIT_UNTIL, FILTERS | BEFORE },
	{ "subject", AUDIT_SUBJECT, FILTERS },
	{ "thread", AUDIT_THREAD, FILTERS },
	{ "repository", AUDIT_REPOSITORY, FILTERS },
	{ "agent", AUDIT_AGENT, FILTERS },
	{ "program", AUDIT_PROGRAM, FILTERS },
	{ "host", AUDIT_HOST, FILTERS },
	{ "rule", AUDIT_RULE, FILTERS },
	{ "grep", AUDIT_GREP, FILTERS },
	{ "limit", AUDIT_LIMIT, FILTERS },
	{ "group-by", AUDIT_GROUP_BY, GROUP_BY },
	{ "format", AUDIT_FORMAT, FORMAT },
	{ "head", AUDIT_HEAD, HEAD },
	{ "before", AUDIT_UNTIL, BEFORE },
};

/* The flags as they were typed. */
struct raw_flags {
	struct config_source config;
	struct strlist values[COUNT_OF(query_flags)];
	bool denied, dry_run;
};

static void raw_flags_release(struct raw_flags *raw)
{
	config_source_release(&raw->config);
	for (size_t i = 0; i < COUNT_OF(query_flags); i++)
		strlist_release(&raw->values[i]);
}

static int read_flags(struct raw_flags *raw, struct audit_command *command,
		      const struct subcommand *subcommand, int argc, char **argv, struct error *err)
{
	struct option_row rows[COUNT_OF(query_flags) + 16] = {
		CONFIG_OPTIONS(&raw->config),
		{ "json", 0, .flag = &command->json },
	};
	const struct {
		unsigned set;
		struct option_row row;
	} optional[] = {
		{ TENANT, { "tenant", .value = &command->source.query.tenant } },
		{ FILTERS, { "denied", .flag = &raw->denied } },
		{ BEFORE, { "dry-run", .flag = &raw->dry_run } },
		{ FOLLOW, { "follow", 'f', .flag = &command->follow } },
		{ REPLAY, { "rules", .list = &command->rules_files } },
		{ REPLAY, { "rules-only", .flag = &command->rules_only } },
		{ REPLAY, { "jobs", 'j', .value = &command->jobs } },
		{ WEB, { "listen", .value = &command->listen } },
		{ WEB, { "no-open", .flag = &command->no_open } },
	};
	struct option_row *row = rows;

	while (row->name)
		row++;
	for (size_t i = 0; i < COUNT_OF(optional); i++)
		if (subcommand->flags & optional[i].set)
			*row++ = optional[i].row;
	for (size_t i = 0; i < COUNT_OF(query_flags); i++)
		if (subcommand->flags & query_flags[i].set)
			*row++ = (struct option_row){ query_flags[i].name, 0,
						      .list = &raw->values[i] };
	return options_parse(rows, OPTIONS_ANYWHERE, argc, argv, err);
}

static int set_parameter(struct audit_query *query, const struct query_flag *flag,
			 const char *value, struct error *err)
{
	const char *name = audit_parameter_name(flag->parameter);
	struct error why;

	if (audit_query_set(query, name, value, &why) == 0)
		return 0;
	return error_set(err, "--%s%s", flag->name, why.text + strlen(name));
}

static int build_query(struct audit_query *query, const struct raw_flags *raw, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(query_flags); i++)
		for (size_t n = 0; n < raw->values[i].count; n++)
			if (set_parameter(query, &query_flags[i], raw->values[i].items[n], err) < 0)
				return -1;
	if (raw->dry_run)
		return audit_query_set(query, "dry_run", "true", err);
	return raw->denied ? audit_query_set(query, "denied", "true", err) : 0;
}

static int take_operand(struct audit_command *command, const struct subcommand *subcommand,
			char **operands, struct error *err)
{
	if (subcommand->operand && !(command->operand = *operands++))
		return error_set(err, "audit %s needs %s", subcommand->name, subcommand->operand);
	return *operands ? error_set(err, "audit %s does not take \"%s\"", subcommand->name,
				     *operands)
			 : 0;
}

static int run_subcommand(const struct subcommand *subcommand, int argc, char **argv,
			  struct error *err)
{
	struct raw_flags raw = { 0 };
	struct audit_command command = { .flags = &raw.config,
					 .jobs = "4",
					 .listen = "127.0.0.1:0" };
	int first = read_flags(&raw, &command, subcommand, argc, argv, err), status = -1;

	if (first >= 0 && take_operand(&command, subcommand, argv + first, err) == 0 &&
	    build_query(&command.source.query, &raw, err) == 0 &&
	    audit_source_init(&command.source, &raw.config, err) == 0)
		status = subcommand->run(&command, err);
	audit_source_release(&command.source);
	strlist_release(&command.rules_files);
	raw_flags_release(&raw);
	return status < 0 || audit_flush(err) < 0 ? -1 : status;
}

int audit_main(int argc, char **argv)
{
	struct buf names = BUF_INIT;
	struct error err;

	for (size_t i = 0; argc > 1 && i < COUNT_OF(subcommands); i++) {
		if (text_is(argv[1], subcommands[i].name)) {
			int status = run_subcommand(&subcommands[i], argc - 1, argv + 1, &err);

			return status < 0 ? error_report(&err) : status;
		}
	}
	for (size_t i = 0; i < COUNT_OF(subcommands); i++)
		buf_printf(&names, "%s%s", i ? ", " : "", subcommands[i].name);
	error_fill(&err, 0, "audit needs one of %s; try --help", names.data);
	buf_release(&names);
	return error_report(&err);
}

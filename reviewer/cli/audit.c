/* approvd audit: which subcommand takes which flags. */
#include "reviewer/cli/audit/subcommand.h"
#include "reviewer/cli/commands.h"

#define FILTERS                                                                               \
	"tenant denied status decider risk kind since until subject thread repository agent " \
	"run program host rule grep limit"

/* Each also takes the configuration's flags and --json. */
static const struct audit_subcommand {
	const char *name;
	audit_run *run;
	const char *flags;
	const char *operand; /* what its one operand is, or NULL */
} subcommands[] = {
	{ "list", audit_run_list, FILTERS " follow", NULL },
	{ "show", audit_run_show, "tenant", "a review's id" },
	{ "stats", audit_run_stats, FILTERS " group-by", NULL },
	{ "export", audit_run_export, FILTERS " format", NULL },
	{ "verify", audit_run_verify, "tenant head", NULL },
	{ "prune", audit_run_prune, "tenant until before dry-run", NULL },
	{ "replay", audit_run_replay, FILTERS " rules rules-only jobs", NULL },
	{ "suggest", audit_run_suggest, FILTERS, NULL },
	{ "copy", audit_run_copy, "", "the store to copy into" },
	{ "migrate", audit_run_migrate, "", NULL },
	{ "web", audit_run_web, "listen no-open", NULL },
};

/* The flags that set a parameter of the query, as they were typed. */
struct query_flags {
	struct strlist values[AUDIT_PARAMETER_COUNT], before;
	bool denied, dry_run;
};

static const char *flag_name(enum audit_parameter parameter)
{
	return parameter == AUDIT_GROUP_BY ? "group-by" : audit_parameter_name(parameter);
}

static int read_flags(struct query_flags *typed, struct audit_command *command,
		      const struct audit_subcommand *subcommand, int argc, char **argv,
		      struct error *err)
{
	const struct option_row optional[] = {
		{ "tenant", .value = &command->source.query.tenant },
		{ "denied", .flag = &typed->denied },
		{ "before", .list = &typed->before },
		{ "dry-run", .flag = &typed->dry_run },
		{ "follow", 'f', .flag = &command->follow },
		{ "rules", .list = &command->rules_files },
		{ "rules-only", .flag = &command->rules_only },
		{ "jobs", 'j', .value = &command->jobs },
		{ "listen", .value = &command->listen },
		{ "no-open", .flag = &command->no_open },
	};
	struct option_row rows[AUDIT_PARAMETER_COUNT + COUNT_OF(optional)] = {
		CONFIG_OPTIONS(command->flags),
		{ "json", 0, .flag = &command->json },
	};
	struct option_row *row = rows;

	while (row->name)
		row++;
	for (size_t i = 0; i < COUNT_OF(optional); i++)
		if (text_list_has(subcommand->flags, optional[i].name))
			*row++ = optional[i];
	for (enum audit_parameter i = 0; i < AUDIT_PARAMETER_COUNT; i++)
		if (i != AUDIT_DENIED && text_list_has(subcommand->flags, flag_name(i)))
			*row++ = (struct option_row){ flag_name(i), .list = &typed->values[i] };
	return options_parse(rows, OPTIONS_ANYWHERE, argc, argv, err);
}

/* An error names the flag in place of the parameter. */
static int set_parameter(struct audit_query *query, enum audit_parameter parameter,
			 const char *flag, const struct strlist *values, struct error *err)
{
	const char *name = audit_parameter_name(parameter);
	struct error why;

	for (size_t i = 0; i < values->count; i++)
		if (audit_query_set(query, name, values->items[i], &why) < 0)
			return error_set(err, "--%s%s", flag, why.text + strlen(name));
	return 0;
}

static int build_query(struct audit_query *query, const struct query_flags *typed,
		       struct error *err)
{
	for (enum audit_parameter i = 0; i < AUDIT_PARAMETER_COUNT; i++)
		if (set_parameter(query, i, flag_name(i), &typed->values[i], err) < 0)
			return -1;
	if (typed->dry_run || typed->denied)
		audit_query_put_number(query, typed->dry_run ? AUDIT_DRY_RUN : AUDIT_DENIED, true);
	return set_parameter(query, AUDIT_UNTIL, "before", &typed->before, err);
}

static int run_subcommand(const struct audit_subcommand *subcommand, struct config_source *flags,
			  int argc, char **argv, struct error *err)
{
	struct audit_command command = { .flags = flags, .jobs = "4", .listen = "127.0.0.1:0" };
	struct query_flags typed = { 0 };
	int first = read_flags(&typed, &command, subcommand, argc, argv, err), status = -1;

	if (first >= 0 && subcommand->operand && !(command.operand = argv[first++]))
		error_fill(err, 0, "audit %s needs %s", subcommand->name, subcommand->operand);
	else if (first >= 0 && argv[first])
		error_fill(err, 0, "audit %s does not take \"%s\"", subcommand->name, argv[first]);
	else if (first >= 0 && build_query(&command.source.query, &typed, err) == 0 &&
		 audit_source_init(&command.source, flags, err) == 0)
		status = subcommand->run(&command, err);
	audit_source_release(&command.source);
	strlist_release(&command.rules_files);
	for (size_t i = 0; i < COUNT_OF(typed.values); i++)
		strlist_release(&typed.values[i]);
	strlist_release(&typed.before);
	return status < 0 || audit_flush(err) < 0 ? -1 : status;
}

int audit_main(struct config_source *flags, int argc, char **argv, struct error *err)
{
	struct buf names = BUF_INIT;

	for (size_t i = 0; i < COUNT_OF(subcommands); i++)
		if (text_is(argv[1], subcommands[i].name))
			return run_subcommand(&subcommands[i], flags, argc - 1, argv + 1, err);
	for (size_t i = 0; i < COUNT_OF(subcommands); i++)
		buf_printf(&names, "%s%s", i ? ", " : "", subcommands[i].name);
	error_fill(err, 0, "audit needs one of %s; try --help", names.data);
	buf_release(&names);
	return -1;
}

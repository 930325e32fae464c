/* approvd runs: the list as a table, and one run's report as text. */
#include "policy/base/options.h"
#include "policy/base/screen.h"
#include "sandbox/cli/commands.h"
#include "sandbox/cli/runs/run_report.h"
#include "sandbox/cli/runs/run_summary.h"

#include <sys/param.h>

enum { TABLE_ROWS = 20, TIME_SIZE = 32, LINE_MAX_COLUMNS = 200, LINE_MIN_COLUMNS = 60 };

enum time_form { TIME_OF_DAY, TIME_WITH_DATE, TIME_WHOLE };

static const char *local_time(char text[TIME_SIZE], enum time_form form, const json_t *object)
{
	const time_t seconds = jsonx_get_int(object, "time_ms") / 1000;
	struct tm parts = { 0 };

	localtime_r(&seconds, &parts);
	strftime(text, TIME_SIZE,
		 form == TIME_WHOLE       ? "%Y-%m-%d %H:%M:%S %z"
		 : form == TIME_WITH_DATE ? "%b %d %H:%M"
					  : "%H:%M",
		 &parts);
	return text;
}

static const char *text_at(const json_t *object, const char *key)
{
	const char *text = jsonx_get_text(object, key);

	return text ? text : "";
}

static const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

static int64_t count_tokens(const json_t *row)
{
	return (int64_t)((uint64_t)jsonx_get_int(row, "input_tokens") +
			 (uint64_t)jsonx_get_int(row, "output_tokens"));
}

static void add_count(struct table *table, const json_t *row, const char *key, int64_t count)
{
	if (json_object_get(row, key))
		table_printf(table, "%" PRId64, count);
	else
		table_add(table, NULL);
}

static void add_row(struct table *table, const json_t *row, const char *home)
{
	static const char *const counts[] = { "files_changed", "refusals", "model_calls" };
	const char *folder = text_at(row, "folder"), *prompt = jsonx_get_text(row, "prompt");
	const bool in_home = home[1] && path_within(folder, home);
	char *short_folder =
		mem_printf("%s%s", in_home ? "~" : "", folder + (in_home ? strlen(home) : 0));
	char time[TIME_SIZE], what[LINE_MAX_COLUMNS];

	table_printf(table, "%.*s", RUN_SHORT_ID_DIGITS, text_at(row, "id"));
	table_add(table, local_time(time, TIME_WITH_DATE, row));
	if (text_is(text_at(row, "status"), "failed"))
		table_printf(table, "exit %" PRId64, jsonx_get_int(row, "exit_status"));
	else
		table_add(table, text_at(row, "status"));
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		add_count(table, row, counts[i], jsonx_get_int(row, counts[i]));
	add_count(table, row, "input_tokens", count_tokens(row));
	table_add(table, jsonx_get_text(row, "agent"));
	table_add(table, short_folder);
	text_copy(what, sizeof(what), prompt ? prompt : text_at(row, "command"));
	table_add(table, what);
	free(short_folder);
}

static void print_table(const json_t *rows)
{
	static const struct table_column columns[] = {
		{ .title = "RUN" },           { .title = "TIME" },
		{ .title = "STATUS" },        { "FILES", .right = true },
		{ "REFUSED", .right = true }, { "CALLS", .right = true },
		{ "TOKENS", .right = true },  { "AGENT", .least = 5 },
		{ "FOLDER", .least = 6 },     { "PROMPT OR COMMAND", .least = 17 },
	};
	struct table table = { columns, COUNT_OF(columns), .folds = true };
	char *home = path_home();

	for (size_t i = 0; i < json_array_size(rows); i++)
		add_row(&table, json_array_get(rows, i), home);
	table_flush(&table);
	free(home);
}

static int list_runs(bool all, bool json, size_t limit, struct error *err)
{
	char *cwd = all ? NULL : getcwd(NULL, 0);
	struct run_listing listing;

	if (!all && !cwd)
		return error_errno(err, "cannot find the current folder");
	int rc = run_listing_init(&listing, cwd, limit, err);
	for (size_t i = 0; json && i < json_array_size(listing.rows); i++)
		jsonx_print(stdout, json_array_get(listing.rows, i));
	if (!json)
		print_table(listing.rows);
	fflush(stdout);
	if (listing.unreadable.count)
		text_print(stderr, "approvd: %zu journal%s cannot be read: %s",
			   listing.unreadable.count, plural((int64_t)listing.unreadable.count),
			   listing.unreadable.items[0]);
	if (rc == 0 && !json_array_size(listing.rows))
		fputs(all ? "approvd: no run is on record\n"
			  : "approvd: no run is on record here; --all lists every folder's\n",
		      stderr);
	if (listing.more && !json)
		fputs("approvd: there are older runs; --limit N lists more\n", stderr);
	run_listing_release(&listing);
	free(cwd);
	return rc;
}

/* lead is ours. text is escaped, and either cut to one line or folded at the lead's end. */
static void print_line(const char *lead, const char *text, bool cuts)
{
	const int margin = (int)strlen(lead);
	const int width = MAX(MIN(screen_width(), LINE_MAX_COLUMNS), LINE_MIN_COLUMNS);
	struct buf line = BUF_INIT;
	size_t len;

	text_escape(&line, text);
	screen_measure(buf_text(&line), MAX(width - margin - 3, 16), &len);
	if (cuts && len + 3 < line.len) {
		buf_set_len(&line, len);
		buf_add_text(&line, "...");
	}
	fputs(lead, stdout);
	screen_print(buf_text(&line), margin);
	buf_release(&line);
}

static void print_field(const char *lead, const json_t *report, const char *key, bool cuts)
{
	if (jsonx_get_text(report, key))
		print_line(lead, jsonx_get_text(report, key), cuts);
}

static void print_heading(const json_t *report, bool cuts)
{
	const json_t *notes = json_object_get(report, "notes");
	const int64_t calls = jsonx_get_int(report, "model_calls");
	char time[TIME_SIZE];

	print_field("Run      ", report, "id", false);
	printf("Started  %s\n", local_time(time, TIME_WHOLE, report));
	printf("Status   %s", text_at(report, "status"));
	if (json_object_get(report, "exit_status"))
		printf(", exit %" PRId64, jsonx_get_int(report, "exit_status"));
	putchar('\n');
	print_field("Folder   ", report, "folder", false);
	print_field("Agent    ", report, "agent", false);
	print_field("Command  ", report, "command", cuts);
	print_field("Prompt   ", report, "prompt", cuts);
	if (json_object_get(report, "model_calls"))
		printf("Reviews  %" PRId64 " refused, %" PRId64 " model call%s, %" PRId64
		       " tokens\n",
		       jsonx_get_int(report, "refusals"), calls, plural(calls),
		       count_tokens(report));
	for (size_t i = 0; i < json_array_size(notes); i++)
		print_line("Note     ", json_string_value(json_array_get(notes, i)), false);
}

static void print_changes(const json_t *changes, int indent)
{
	for (size_t i = 0; i < json_array_size(changes); i++) {
		const json_t *change = json_array_get(changes, i);
		const char *path = jsonx_get_text(change, "path");
		const int64_t files = jsonx_get_int(change, "files");
		char *lead = mem_printf("%*s%-9s", indent, "", text_at(change, "change"));
		char *text = !path   ? mem_printf("(%" PRId64 " more)", files)
			     : files ? mem_printf("%s (%" PRId64 " files)", path, files)
				     : mem_strdup(path);

		print_line(lead, text, false);
		free(text);
		free(lead);
	}
}

static void print_step(const json_t *step, bool cuts)
{
	const json_t *refused = json_object_get(step, "refused");
	const int64_t others = jsonx_get_int(step, "other_files_changed");
	const int64_t more = jsonx_get_int(step, "refusals") - (int64_t)json_array_size(refused);
	char lead[64], time[TIME_SIZE];

	print_field("       > ", step, "prompt", cuts);
	snprintf(lead, sizeof(lead), "%5" PRId64 "  %s  ", jsonx_get_int(step, "step"),
		 local_time(time, TIME_OF_DAY, step));
	if (jsonx_get_int(step, "step"))
		print_line(lead, text_at(step, "label"), cuts);
	else
		puts("    -         (outside any step)");
	print_changes(json_object_get(step, "changes"), 16);
	if (others)
		printf("%16s%-9s(%" PRId64 " in .git and temporary folders)\n", "", "changed",
		       others);
	for (size_t i = 0; i < json_array_size(refused); i++) {
		const json_t *verdict = json_array_get(refused, i);

		print_field(jsonx_get_flag(verdict, "decided")
				    ? "                refused  "
				    : "                not reviewed, so refused: ",
			    verdict, "action", false);
		print_field("                         ", verdict, "reason", false);
	}
	if (more)
		printf("%16s%-9s(%" PRId64 " more)\n", "", "refused", more);
}

static void print_gap(int64_t count)
{
	if (count > 0)
		printf("%14s(%" PRId64 " step%s not shown)\n", "", count, plural(count));
}

static void print_steps(const json_t *report, bool cuts)
{
	const json_t *steps = json_object_get(report, "steps");
	const int64_t count = jsonx_get_int(report, "step_count");
	int64_t last = 0, hidden = count;

	if (json_array_size(steps))
		printf("\n%" PRId64 " step%s\n", count, plural(count));
	for (size_t i = 0; i < json_array_size(steps); i++) {
		const int64_t number = jsonx_get_int(json_array_get(steps, i), "step");

		print_gap(number - last - 1);
		print_step(json_array_get(steps, i), cuts);
		last = number;
		hidden -= number > 0;
	}
	print_gap(count - last);
	if (hidden)
		puts("  --all shows every step.");
}

static void print_outcome(const json_t *report)
{
	const json_t *lost = json_object_get(report, "lost");
	const int64_t own = jsonx_get_int(report, "files_changed"),
		      others = jsonx_get_int(report, "other_files_changed"),
		      losses = jsonx_get_int(report, "losses");

	if (json_object_get(report, "files_changed"))
		printf("\n%" PRId64 " file%s changed\n", own, plural(own));
	print_changes(json_object_get(report, "changes"), 2);
	if (others)
		printf("\n%" PRId64 " in .git and temporary folders\n", others);
	print_changes(json_object_get(report, "other_changes"), 2);
	if (losses)
		printf("\n%" PRId64 " file%s could not be kept, and cannot be brought back\n",
		       losses, plural(losses));
	for (size_t i = 0; i < json_array_size(lost); i++) {
		print_field("  ", json_array_get(lost, i), "path", false);
		print_field("    ", json_array_get(lost, i), "reason", false);
	}
	if (losses > (int64_t)json_array_size(lost))
		printf("  (%" PRId64 " more)\n", losses - (int64_t)json_array_size(lost));
}

/* Each line can be pasted into a shell whole: what follows the command is a comment. */
static void print_next(const json_t *next)
{
	if (json_array_size(next))
		puts("\nNext");
	for (size_t i = 0; i < json_array_size(next); i++) {
		const json_t *item = json_array_get(next, i);
		struct buf lead = BUF_INIT;

		buf_add_text(&lead, "  ");
		text_escape(&lead, text_at(item, "command"));
		buf_printf(&lead, "%*s  # ", MAX(36 - (int)lead.len, 0), "");
		print_field(lead.data, item, "purpose", true);
		buf_release(&lead);
	}
}

static int report_run(const char *id, bool all, bool json, struct error *err)
{
	json_t *report = run_report_new(id, all || json, err);

	if (!report)
		return -1;
	if (json) {
		jsonx_print(stdout, report);
	} else {
		print_heading(report, !all);
		print_steps(report, !all);
		print_outcome(report);
		print_next(json_object_get(report, "next"));
	}
	json_decref(report);
	return 0;
}

int runs_main(struct command_line *line, struct error *err)
{
	const char *limit_text = NULL;
	bool all = false, json = false;
	const struct option_row rows[] = {
		{ "all", 'a', .flag = &all },
		{ "json", 0, .flag = &json },
		{ "limit", 0, .value = &limit_text },
		{ 0 },
	};
	const int first = options_parse(rows, OPTIONS_ANYWHERE, line->argc, line->argv, err);
	int64_t limit = json ? INT32_MAX : TABLE_ROWS;

	if (first < 0)
		return -1;
	const char *id = line->argv[first];
	if (id && line->argv[first + 1])
		return error_set(err, "runs takes one run, and not also \"%s\"",
				 line->argv[first + 1]);
	if (id && limit_text)
		return error_set(err, "--limit is for the list, and not for one run");
	if (limit_text && text_to_int(limit_text, 1, INT32_MAX, &limit, err) < 0)
		return error_wrap(err, "--limit");
	if ((id ? report_run(id, all, json, err) : list_runs(all, json, (size_t)limit, err)) < 0)
		return -1;
	return fflush(stdout) != 0 || ferror(stdout) ? error_errno(err, "cannot write the output")
						     : 0;
}

#include "sandbox/inspector/lift/lift_check.h"

#include "policy/action.h"
#include "sandbox/inspector/evidence/git_programs.h"
#include "sandbox/inspector/inspector.h"
#include "sandbox/inspector/phrase.h"

void lift_check_keep(struct lift_check *check, const char *format, ...)
{
	char why[512];
	va_list values;

	va_start(values, format);
	vsnprintf(why, sizeof(why), format, values);
	va_end(values);
	if (check->inspection->may_lift)
		check->inspection->why_inside = mem_strdup(why);
	check->inspection->may_lift = false;
}

void lift_check_tell(struct lift_check *check, const char *path, const char *what)
{
	if (check->inspection->regular)
		check->inspection->irregularity = mem_printf("%.300s %s", path, what);
	check->inspection->regular = false;
}

static bool is_store(const struct lift_check *check, const char *real)
{
	const struct plan_entry *entry = plan_entry_for(check->view->plan, real);

	return entry->origin == ORIGIN_CREDENTIAL;
}

static bool holds_store(const struct lift_check *check, const char *real)
{
	const struct plan *plan = check->view->plan;

	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].origin == ORIGIN_CREDENTIAL &&
		    path_within(plan->entries[i].path, real))
			return true;
	return false;
}

/* What follows /proc or /dev/fd is another process's in the lifted program's sandbox. */
static void check_path(struct lift_check *check, const char *text)
{
	char *path = text[0] == '~' ? path_expand(check->cwd, text)
				    : mem_printf("%s/%s", text[0] == '/' ? "" : check->cwd, text);
	char *real = disk_real_path(check->view, path);

	if (is_store(check, real))
		lift_check_keep(check, "it names %.300s, which holds credentials", text);
	else if (holds_store(check, real) || path_within(real, "/proc"))
		lift_check_tell(check, text, "has credentials below it");
	free(real);
	free(path);
}

void lift_check_paths(struct lift_check *check, const char *word)
{
	char *copy = mem_strdup(word), *rest = copy;
	const char *url =
		strstr(word, "file://") ? strstr(word, "file://") : strstr(word, "fileb://");

	if (url && strchr(url, '$'))
		lift_check_keep(check, "%.300s names a file by a variable", word);
	if (word[0] == '-' && word[1] && word[1] != '-' && word[2])
		check_path(check, word + 2);
	if (*word && strpbrk(word, "=,:@"))
		check_path(check, word);
	for (const char *piece; (piece = strsep(&rest, "=,:@"));) {
		piece += text_starts(piece, "//") ? 2 : 0;
		if (*piece)
			check_path(check, piece);
	}
	free(copy);
}

/* By its text, since the sandbox could repoint a link on the way. */
void lift_check_settings(struct lift_check *check, const char *option, const char *path)
{
	if (!path || text_is(path, "/dev/null") || (text_is(option, "-F") && text_is(path, "none")))
		return;
	if (path[0] != '/' || strstr(path, "/..") || !is_store(check, path) ||
	    plan_access(check->view->plan, path) != PLAN_CLOSED)
		lift_check_keep(check, "%s %.300s can name a program to run", option, path);
}

/* Python's clients take any unambiguous start of a long option. */
static bool is_option(const struct lift_check *check, const char *options, const char *name)
{
	char *start = mem_printf(" %s", name), *list = mem_printf(" %s", options ? options : "");
	const bool abbreviated = text_list_has("aws az", check->argv.items[0]) &&
				 strlen(name) > 2 && strstr(list, start);

	free(list);
	free(start);
	return abbreviated || text_list_has(options, name);
}

/* The option in a word, for the caller to free. kubectl takes -As for -A -s, and _ for -. */
static char *option_name(const char *word)
{
	if (word[0] == '-' && word[1] != '-')
		return mem_printf("-%.1s", word + 1 + strspn(word + 1, "ADRfhipqtw"));
	char *name = mem_strndup(word, strcspn(word, "="));
	for (char *at = name; (at = strchr(at, '_'));)
		*at = '-';
	return name;
}

/* Whether the rest is a command for a container. After an option, -- may be its value. */
static bool ends_options(char *const *argv, size_t at)
{
	return text_is(argv[0], "kubectl") && text_is(argv[at], "--") &&
	       (argv[at - 1][0] != '-' || text_list_has("-i -t -it -ti", argv[at - 1]));
}

static void check_options(struct lift_check *check)
{
	const struct lifted_program *row = check->row;
	char *const *argv = check->argv.items;

	for (size_t i = 1; argv[i] && !ends_options(argv, i); i++) {
		const char *word = argv[i], *equals = strchr(word, '=');
		char *name = option_name(word);
		const bool is_late = row->options_first && argv[1][0] != '-';

		if (word[0] == '-' &&
		    ((!is_late && is_option(check, row->unsafe_options, name)) ||
		     (argv[1][0] == '-' && text_list_has(row->unsafe_first_options, name))))
			lift_check_keep(check, "%s can run a program, or give the login away",
					name);
		else if (text_list_has(row->settings_options, name) && !is_late &&
			 (equals || argv[i + 1]))
			lift_check_settings(check, name, equals ? equals + 1 : argv[++i]);
		else
			lift_check_paths(check, word);
		free(name);
	}
}

/* Options and their values may stand anywhere, so the call's words count wherever they are. */
static bool has_call(char *const *argv, char *call)
{
	char *word = strsep(&call, ",");

	for (argv++; *argv && word; argv++)
		if (text_list_matches(word, *argv))
			word = strsep(&call, ",");
	return !word;
}

static void check_calls(struct lift_check *check)
{
	char *calls = mem_strdup(check->row->revealing_calls ? check->row->revealing_calls : "");
	char *rest = calls;

	for (char *call; (call = strsep(&rest, " ")) && *call;)
		if (has_call(check->argv.items, call))
			lift_check_keep(check,
					"this call can show the login, or store or run code");
	free(calls);
}

static bool needs_nothing(const struct lift_check *check)
{
	struct buf call = BUF_INIT;

	for (size_t i = 1; i < check->argv.count; i++)
		buf_printf(&call, "%s%s", i > 1 ? "," : "", check->argv.items[i]);
	const bool local = !call.len || text_list_matches(check->row->local_calls, call.data);
	buf_release(&call);
	return local;
}

/* gh and glab start git, which would run what the repository's settings name. */
static void check_repository(struct lift_check *check)
{
	struct script script;

	script_init(&script, "git status", check->cwd, NULL);
	char *why = git_programs_check(check->view, &script, script.parts, check->cwd);
	if (why)
		lift_check_keep(check, "it starts git, and %s", why);
	free(why);
	script_release(&script);
}

static void check_call(struct lift_check *check, const struct config *config, const char *payload)
{
	const struct lifted_program *row = check->row;

	check->inspection->may_lift = true;
	if (lifted_program_signs(row)) {
		lift_check_signing(check, payload ? payload : "");
		return;
	}
	if (config->network.mode == NETWORK_BLOCKED)
		lift_check_keep(check, "the run blocks the network");
	if (row->kind == LIFTED_OPENSSH)
		lift_check_openssh(check);
	else
		check_options(check);
	check_calls(check);
	if (row->only_without_proxy)
		check_repository(check);
	jsonx_set_text(check->inspection->details, "workspace_code", row->workspace_code);
}

int lift_check_answer(const struct inspector *inspector, struct message *request, int supervisor,
		      struct error *err)
{
	json_t *json = message_take_json(request);
	const char *payload = message_take_text(request);
	struct inspection inspection = { 0 }, before = { 0 };
	struct message answer = { .kind = INSPECTED_ACTION };
	struct evidence_view view = inspector_view(inspector);
	struct lift_check check = { &view, .inspection = &inspection };
	struct action action;
	int rc = -1;

	if (message_take_flag(request))
		inspection_take(request, &before);
	if (message_check(request, err) < 0 || action_parse(&action, json, err) < 0)
		goto out;
	jsonx_add_texts(&check.argv, action.argv);
	check.cwd = action.cwd;
	check.row = lifted_program_find(check.argv.items[0]);
	if (!needs_nothing(&check)) {
		struct evidence_view own = inspector_view(inspector);

		evidence_inspect(&inspection, &action, NULL, PLACE_CONFINED, own);
		repositories_free(own.repositories);
		inspection.phrase = phrase_of(&action);
		check_call(&check, &inspector->config, payload);
	}
	inspection_add(&answer, &inspection);
	if (before.may_lift && !inspection.may_lift)
		(void)error_set(err, "the workspace changed after the review");
	else if (!before.may_lift || inspection_compare(&before, &inspection, err) == 0)
		rc = message_send(supervisor, &answer, err);
out:
	repositories_free(view.repositories);
	inspection_release(&before);
	inspection_release(&inspection);
	strlist_release(&check.argv);
	message_release(&answer);
	json_decref(json);
	return rc;
}

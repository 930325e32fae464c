#include "sandbox/inspector/hook/tool_call.h"
#include "sandbox/agents/settings.h"
#include "sandbox/inspector/evidence/repository.h"
#include "sandbox/plan/entries.h"
#include "tests/unit/unit.h"

#include <ftw.h>

static void put(const char *folder, const char *name, const char *text)
{
	char *path = path_resolve(folder, name);
	struct file_edits edits = { 0 };
	struct error err;

	file_edit_set(file_edits_open(&edits, path, &err), mem_strdup(text));
	assert_int_equal(file_edits_apply(&edits, &err), 0);
	file_edits_release(&edits);
	free(path);
}

static int make_repository(void **state)
{
	char *folder = mkdtemp(mem_strdup("/tmp/approvd-outside-XXXXXX"));

	setenv("HOME", folder, true);
	unsetenv("XDG_CONFIG_HOME");
	put(folder, ".git/HEAD", "ref: refs/heads/main\n");
	put(folder, ".git/objects/info/packs", "");
	put(folder, ".git/refs/heads/.keep", "");
	put(folder, ".git/config", "");
	*state = folder;
	return 0;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
	(void)file, (void)type, (void)place;
	return remove(path);
}

static int remove_repository(void **state)
{
	int rc = nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

	free(*state);
	return rc;
}

static struct evidence_view open_view(void)
{
	struct plan *plan = mem_alloc(sizeof(*plan));

	entries_put(plan, "/", 0, PLAN_READ, ORIGIN_SYSTEM);
	return (struct evidence_view){ .plan = plan,
				       .repositories =
					       repositories_new(NULL, REPOSITORIES_TIMEOUT_MS) };
}

static void close_view(struct evidence_view *view)
{
	repositories_free(view->repositories);
	plan_free((struct plan *)view->plan);
}

static bool is_asked_for(const char *command)
{
	struct script script;
	bool asked;

	script_init(&script, command, "/", NULL);
	asked = later_review_of_escalation(&script, "/bin/approvd");
	script_release(&script);
	return asked;
}

static void an_escalation_hides_nothing_that_runs_beside_it(void **state)
{
	(void)state;
	assert_true(is_asked_for("cd /srv && approvd escalate --why x --shell 'rm -rf a'"));
	assert_false(is_asked_for("approvd escalate --why x -- ls; rm -rf a"));
	assert_false(is_asked_for("approvd escalate --why \"$(rm -rf a)\" -- ls"));
	assert_false(is_asked_for("./approvd escalate --why x -- rm -rf a"));
	assert_false(is_asked_for("cd /srv"));
}

static size_t count_named(const char *folder, const char *command)
{
	json_t *actions = json_array();
	struct script script;
	struct evidence_view view = open_view();
	size_t count;

	script_init(&script, command, folder, NULL);
	tool_paths_add_named(&script, &view, actions);
	count = json_array_size(actions);
	script_release(&script);
	json_decref(actions);
	close_view(&view);
	return count;
}

static void a_review_grants_only_the_paths_that_it_shows(void **state)
{
	assert_int_equal(count_named(*state, "rm -rf /srv/a b ~/c"), 3);
	assert_int_equal(count_named(*state, "rm -rf /srv/* \"$x\" ~ / ''"), 0);
	assert_int_equal(count_named(*state, "git reset --hard"), 1);
	assert_int_equal(count_named(*state, "git reset --hard && make"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_escalation_hides_nothing_that_runs_beside_it),
		cmocka_unit_test(a_review_grants_only_the_paths_that_it_shows),
	};

	return cmocka_run_group_tests(tests, make_repository, remove_repository);
}

#include "sandbox/agents/settings.h"
#include "sandbox/inspector/evidence/repository.h"
#include "sandbox/inspector/hook/tool_call.h"
#include "sandbox/plan/entries.h"
#include "tests/unit/unit.h"

#include <ftw.h>

#define REMOTES                                                  \
	"[remote \"origin\"]\n\turl = git@one.example:app.git\n" \
	"[remote \"web\"]\n\turl = https://one.example/app\n"    \
	"[remote \"backup\"]\n\turl = /srv/app.git\n"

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
	put(folder, ".git/config", REMOTES);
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

static void assert_routed(const char *folder, const char *command, bool expected)
{
	struct script script;
	struct evidence_view view = open_view();
	char *need, *obstacle;

	script_init(&script, command, folder, NULL);
	need = escalation_route_need(&script, &view, "/bin/approvd");
	obstacle = escalation_route_obstacle(&script, &view);
	if ((need && !obstacle) != expected)
		fail_msg("%s: %s", command, obstacle ? obstacle : need ? need : "needs nothing");
	free(need);
	free(obstacle);
	close_view(&view);
	script_release(&script);
}

static void only_what_cannot_work_inside_is_routed(void **state)
{
	static const char *const routed[] = {
		"gh pr view",
		"cd a && docker ps | head -3",
		"git add -A && git push 2>&1",
		"git push",
		"git push web",
		"git -C . fetch origin",
		"git clone ssh://one.example/a",
		"git commit -S",
		"git tag -s v1 -m release",
		"ssh -i key -o BatchMode=yes one.example tail -F log",
		"scp -P 22 dist/* one.example:",
	};
	static const char *const kept[] = {
		"echo gh",
		"npm test && gh pr checks 1",
		"make && docker ps",
		"gh pr view | python3 parse.py",
		"gh pr create --body \"$(./notes)\"",
		"LD_PRELOAD=./a.so gh pr view",
		"./gh pr view",
		"git t && git push",
		"git -c core.hooksPath=h push",
		"git rebase -S -x 'npm test' main",
		"git fetch --upload-pack=./x origin",
		"ssh -o ProxyCommand=./check one.example",
		"ssh -p 22 one.example -voknownhostscommand=./check ls",
		"ssh -F team.cfg one.example",
		"ssh $OPTIONS one.example",
		"sftp -b steps one.example",
		"git status",
		"git push backup main:main",
		"git fetch web",
		"git commit -m x",
		"git clone https://one.example/a",
		"git tag",
		"approvd escalate --why x -- gh pr view",
	};

	for (size_t i = 0; i < COUNT_OF(routed); i++)
		assert_routed(*state, routed[i], true);
	for (size_t i = 0; i < COUNT_OF(kept); i++)
		assert_routed(*state, kept[i], false);
	put(*state, ".gitconfig", "[commit]\n\tgpgSign = true\n");
	assert_routed(*state, "git commit -m x", true);
	assert_routed(*state, "git commit --no-gpg-sign -m x", false);
}

static bool is_asked_for(const char *command)
{
	struct script script;
	bool asked;

	script_init(&script, command, "/", NULL);
	asked = escalation_route_is_taken(&script, "/bin/approvd");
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
		cmocka_unit_test(only_what_cannot_work_inside_is_routed),
		cmocka_unit_test(an_escalation_hides_nothing_that_runs_beside_it),
		cmocka_unit_test(a_review_grants_only_the_paths_that_it_shows),
	};

	return cmocka_run_group_tests(tests, make_repository, remove_repository);
}

#include "policy/domain.h"
#include "tests/unit/settings.h"

#define EDIT                             \
	"[permissions.edit]\nextends = " \
	"':workspace'\n[permissions.edit.filesystem.':workspace_roots']\n'**/*.env' = 'deny'\n"
#define CHOSEN "default_permissions = 'edit'\n"
#define FILES(entries) "default_permissions = 'p'\n[permissions.p.filesystem]\n" entries

static void modes_set_what_is_writable(void **state)
{
	(void)state;
	ACCESS(LOAD(""), "w /app/a", "w /tmp/a", "w /scratch", "r /home/dev", "r /apple");
	ACCESS(LOAD("", "-s", "read-only"), "r /app/a", "r /tmp/a");
	ACCESS(LOAD("", "--yolo"), "w /etc");
	ACCESS(LOAD("[sandbox_workspace_write]\nwritable_roots = ['~/out', "
		    "'/a[1]']\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true"),
	       "w /home/dev/out/a", "w /a[1]/b", "r /tmp/a", "r /scratch");
	ACCESS(LOAD("", "-s", "read-only", "--read-write", "/out"), "w /out/a", "r /app");
	ACCESS(LOAD("", "--read", "/app/docs"), "w /app/docs");
}

static void the_most_specific_path_wins_and_deny_wins_a_tie(void **state)
{
	(void)state;
	ACCESS(LOAD(FILES("':minimal' = 'read'\n'~/a' = 'write'\n'~/a/b' = 'deny'\n'~/a/b/c/**' = "
			  "'read'\n"
			  "'/app' = 'deny'\n':workspace_roots' = 'write'\n':tmpdir' = "
			  "'write'\n'/scratch/' = 'read'")),
	       "r /usr/bin/ls", "- /home/dev", "w /home/dev/a/b2", "d /home/dev/a/b/d",
	       "r /home/dev/a/b/c/d", "d /app/a", "w /scratch/a", "- /tmp");
}

static void globs_deny_in_every_root(void **state)
{
	(void)state;
	ACCESS(LOAD(CHOSEN EDIT
		    "'keys/*.{pem,key}' = 'deny'\ndocs = "
		    "'read'\n[permissions.edit.workspace_roots]\n'/more' = true\n'/not' = false",
		    "--add-dir", "/x*"),
	       "d /app/.env", "d /app/a/b/c.env", "d /app/a.env/file", "w /app/a.envy",
	       "d /more/a.env", "r /not/a.env", "d /app/keys/a.key", "w /app/keys/a/b.pem",
	       "r /more/docs", "d /x*/.env", "r /xy/.env");
	ACCESS(LOAD(FILES("':root' = 'read'\n'/**/a/**/b?' = 'deny'\n'~/*/secret' = 'deny'")),
	       "d /a/b1", "d /x/a/a/y/b2/z", "r /x/a/b", "d /home/dev/x/secret",
	       "r /home/dev/x/y/secret");
}

static void a_child_overrides_its_parent(void **state)
{
	(void)state;
	ACCESS(LOAD(EDIT
		    "[permissions.child]\nextends = 'edit'\nfilesystem.':workspace_roots' = 'read'",
		    "-P", "child"),
	       "r /app/a", "d /app/.env", "w /tmp/a");
}

static void the_strongest_layer_chooses_between_mode_and_profile(void **state)
{
	(void)state;
	ACCESS(LOAD("sandbox_mode = 'read-only'\n" CHOSEN EDIT), "d /app/.env", "w /app/a");
	ACCESS(LOAD(CHOSEN EDIT, "-c", "sandbox_mode=read-only"), "r /app/.env");
	ACCESS(LOAD(CHOSEN EDIT, "-s", "workspace-write"), "w /app/.env");
	ACCESS(LOAD("sandbox_mode = 'read-only'\n" EDIT, "-P", "edit"), "d /app/.env");
	ACCESS(LOAD(CHOSEN EDIT, "--approve-for-me"), "d /app/.env");
	ACCESS(LOAD("default_permissions = ':danger-full-access'", "--approve-for-me"), "r /etc");
	ACCESS(LOAD("", "--approve-for-me", "-P", ":read-only"), "r /app");
}

static void a_trial_is_read_only_unless_told(void **state)
{
	struct config *config = LOAD("sandbox_mode = 'workspace-write'", "--trial");

	(void)state;
	assert_int_equal(config->approval, APPROVAL_NEVER);
	ACCESS(config, "r /app");
	ACCESS(LOAD("", "--trial"), "r /app");
	ACCESS(LOAD("", "--trial", "-c", "sandbox_mode=workspace-write"), "w /app");
	ACCESS(LOAD(CHOSEN EDIT, "--trial"), "w /app");
}

static void faulty_profiles_are_refused(void **state)
{
	(void)state;
	REFUSES("set default_permissions", EDIT);
	REFUSES("--permission-profile: the profile \"edi\" is neither", EDIT, "-P", "edi");
	REFUSES(":2: the profile \"b\" is neither", "[permissions.a]\nextends = 'b'", "-P", "a");
	REFUSES("extends itself", "[permissions.a]\nextends = 'b'\n[permissions.b]\nextends = 'a'",
		"-P", "a");
	REFUSES("cannot be extended", "[permissions.a]\nextends = ':danger-full-access'", "-P",
		"a");
	REFUSES(":3: permissions.p.filesystem.src: a path must start with", FILES("src = 'deny'"));
	REFUSES("a path must start with", FILES("':workspace_root' = 'deny'"));
	REFUSES("a glob can only deny", FILES("'/a/*.c' = 'write'"));
	REFUSES("must be relative", FILES("':workspace_roots' = { '../a' = 'write' }"));
	REFUSES("not closed", FILES("'/a{b' = 'deny'"));
	REFUSES("more than 256", FILES("'/{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d,e}' = 'deny'"));
	REFUSES("did you mean filesystem?", "[permissions.p.filesytem]", "-P", "p");
}

#define ONLINE "[sandbox_workspace_write]\nnetwork_access = true\n"
#define DOMAINS                                                                          \
	"[features.network_proxy]\nenabled = true\ndomains = { 'A.example.' = 'allow', " \
	"'b.example' = 'deny' }\n"

static void assert_network(struct config *config, enum network_mode mode, bool allows_a,
			   bool denies_b)
{
	assert_int_equal(config->network.mode, mode);
	assert_int_equal(domain_find(&config->network.allowed, "a.example") != NULL, allows_a);
	assert_int_equal(domain_find(&config->network.denied, "b.example") != NULL, denies_b);
	config_free(config);
}

static void domains_narrow_the_network_and_never_open_it(void **state)
{
	(void)state;
	assert_network(LOAD(ONLINE), NETWORK_OPEN, false, false);
	assert_network(LOAD(ONLINE, "-s", "read-only"), NETWORK_REVIEWED, false, false);
	assert_network(LOAD(ONLINE, "--block-net"), NETWORK_BLOCKED, false, false);
	assert_network(LOAD(ONLINE DOMAINS), NETWORK_REVIEWED, true, true);
	assert_network(LOAD(DOMAINS), NETWORK_REVIEWED, false, true);
	assert_network(LOAD("", "--allow-host", "*.example"), NETWORK_REVIEWED, true, false);
	assert_network(
		LOAD("features.network_proxy = true\n" CHOSEN EDIT
		     "[permissions.edit.network]\nenabled = true\ndomains.'a.example' = 'allow'"),
		NETWORK_REVIEWED, true, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(modes_set_what_is_writable),
		cmocka_unit_test(the_most_specific_path_wins_and_deny_wins_a_tie),
		cmocka_unit_test(globs_deny_in_every_root),
		cmocka_unit_test(a_child_overrides_its_parent),
		cmocka_unit_test(the_strongest_layer_chooses_between_mode_and_profile),
		cmocka_unit_test(a_trial_is_read_only_unless_told),
		cmocka_unit_test(faulty_profiles_are_refused),
		cmocka_unit_test(domains_narrow_the_network_and_never_open_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

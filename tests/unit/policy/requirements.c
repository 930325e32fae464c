/* Nothing redirects the administrator's file, so these tests mount an empty /etc of their own. */
#include "policy/domain.h"
#include "tests/unit/settings.h"

#include <sched.h>
#include <sys/mount.h>

static void map_self(const char *file, unsigned id)
{
	char *line = mem_printf("0 %u 1", id);

	settings_write(file, line);
	free(line);
}

static void require(const char *text)
{
	unsigned user = geteuid(), group = getegid();

	if (unshare(CLONE_NEWNS) < 0) {
		if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0) {
			print_message("this kernel gives no mount namespace\n");
			skip();
			return;
		}
		settings_write("/proc/self/setgroups", "deny");
		map_self("/proc/self/uid_map", user);
		map_self("/proc/self/gid_map", group);
	}
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("tmpfs", "/etc", "tmpfs", 0, NULL) < 0 || mkdir(CONFIG_ADMIN_FOLDER, 0755) < 0)
		abort();
	settings_write(CONFIG_REQUIREMENTS_FILE, text);
}

static void what_is_left_open_takes_an_allowed_value(void **state)
{
	struct config *config;

	(void)state;
	require("allowed_sandbox_modes = ['read-only']\nallowed_approval_policies = ['untrusted', "
		"'never']\n"
		"allowed_approvals_reviewers = ['auto_review']\nallowed_web_search_modes = "
		"[]\nmcp_servers = {}");
	config = LOAD("");
	assert_int_equal(config->mode, SANDBOX_READ_ONLY);
	assert_int_equal(config->approval, APPROVAL_NEVER);
	assert_int_equal(config->reviewer, REVIEWER_AUTO);
	assert_int_equal(config->web_search, WEB_SEARCH_DISABLED);
	config_free(config);
	REFUSES(":2: sandbox_mode \"workspace-write\" is not allowed: "
		"/etc/approvd/requirements.toml",
		"\nsandbox_mode = 'workspace-write'");
	REFUSES("--ask-for-approval: approval_policy \"on-request\" is not allowed", "", "-a",
		"on-request");
	REFUSES("--search", "", "--search");
	REFUSES("\"user\" is not allowed", "approvals_reviewer = 'user'");
	REFUSES("allowed_sandbox_modes", "", "--read-write", "/out");
	REFUSES("allowed_sandbox_modes", "", "-P", ":workspace");
}

static void running_with_no_sandbox_must_be_allowed_by_name(void **state)
{
	(void)state;
	require("guardian_extra_policy = 'x'");
	REFUSES("--yolo: running with no sandbox is not allowed", "", "--yolo");
	REFUSES("no sandbox", "", "-s", "danger-full-access", "-a", "never");
	config_free(LOAD("", "-s", "danger-full-access"));
	require("allowed_sandbox_modes = ['read-only', 'workspace-write']");
	REFUSES("allowed_sandbox_modes", "", "--yolo");
	REFUSES("--backend: running with no sandbox", "", "--backend", "external");
	REFUSES("allowed_sandbox_modes", "permissions.p.filesystem.':root' = 'write'", "-P", "p");
	require("allowed_sandbox_modes = ['workspace-write', 'danger-full-access']");
	config_free(LOAD("", "--yolo"));
}

static void the_policy_and_the_endpoint_are_pinned(void **state)
{
	struct config *config;

	(void)state;
	require("guardian_policy_config = 'theirs'\nguardian_extra_policy = 'more'\nendpoint = "
		"'https://org.example'");
	config = LOAD("endpoint_ca_file = 'mine.pem'\nallow_plain_http = "
		      "true\n[auto_review]\npolicy = 'mine'\nextra_policy = 'mine'",
		      "--endpoint", "https://mine.example");
	assert_string_equal(config->review.policy, "theirs");
	assert_string_equal(config->review.extra_policy, "more");
	assert_string_equal(config->endpoint, "https://org.example");
	assert_null(config->endpoint_ca_file);
	assert_false(config->allow_plain_http);
	config_free(config);
}

static void a_list_of_profiles_is_the_whole_choice(void **state)
{
	(void)state;
	require("default_permissions = 'org'\n[allowed_permission_profiles]\norg = "
		"true\n':read-only' = true\nmine = false\n"
		"[permissions.org]\nextends = ':workspace'\nfilesystem.'/data' = 'deny'");
	ACCESS(LOAD(""), "d /data", "w /app");
	ACCESS(LOAD("", "--approve-for-me"), "d /data");
	ACCESS(LOAD("sandbox_mode = 'danger-full-access'"), "d /data");
	ACCESS(LOAD("permissions.org.filesystem.'/data/a' = 'write'"), "d /data/a");
	ACCESS(LOAD("", "-s", "read-only"), "r /app");
	REFUSES("allowed_permission_profiles", "", "-s", "workspace-write");
	REFUSES("allowed_permission_profiles", "[permissions.mine]", "-P", "mine");
	REFUSES("allowed_permission_profiles", "", "--read", "/data/a");
	ACCESS(LOAD("", "--trial", "-P", ":workspace"), "r /data");
	REFUSES("allowed_permission_profiles", "", "--trial", "--managed", "-P", ":workspace");
}

static void denied_paths_and_hosts_cannot_be_reopened(void **state)
{
	struct config *config;

	(void)state;
	require("permissions.filesystem.deny_read = ['/data', "
		"'~/**/*.pem']\n[experimental_network]\n"
		"managed_allowed_domains_only = true\nallow_local_binding = false\ndenied_domains "
		"= ['b.example']");
	config = LOAD("sandbox_workspace_write.network_access = "
		      "true\nfeatures.network_proxy.allow_local_binding = true",
		      "--read-write", "/data/a", "--allow-host", "*");
	assert_int_equal(config->network.mode, NETWORK_REVIEWED);
	assert_int_equal(config->network.allowed.count, 0);
	assert_non_null(domain_find(&config->network.denied, "b.example"));
	assert_false(config->network.allow_local_binding);
	ACCESS(config, "d /data/a/b", "d /home/dev/a/b.pem", "w /app");
	REFUSES("no sandbox", "", "-s", "danger-full-access");
}

static void forced_rules_can_only_tighten(void **state)
{
	struct buf text = BUF_INIT;
	struct config *config;

	(void)state;
	require("[rules]\nprefix_rules = [\n{ pattern = [{ token = 'git' }, { any_of = ['push', "
		"'tag'] }, '-f'], decision = 'forbidden' }]");
	config = LOAD("");
	jsonx_dump_sorted(&text, config->forced_rules);
	assert_string_equal(text.data, "[{\"decision\":\"forbidden\",\"line\":3,\"pattern\":[["
				       "\"git\"],[\"push\",\"tag\"],[\"-f\"]]}]");
	config_free(config);
	buf_release(&text);
	require("[[rules.prefix_rules]]\npattern = ['rm']\ndecision = 'allow'");
	REFUSES("requirements.toml:3: rules.prefix_rules[0].decision must be one of", "");
	require("allowed_sandbox_mode = ['read-only']");
	REFUSES("did you mean allowed_sandbox_modes?", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_left_open_takes_an_allowed_value),
		cmocka_unit_test(running_with_no_sandbox_must_be_allowed_by_name),
		cmocka_unit_test(the_policy_and_the_endpoint_are_pinned),
		cmocka_unit_test(a_list_of_profiles_is_the_whole_choice),
		cmocka_unit_test(denied_paths_and_hosts_cannot_be_reopened),
		cmocka_unit_test(forced_rules_can_only_tighten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

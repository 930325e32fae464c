#include "tests/unit/settings.h"

#define GRANULAR                                                                    \
	"approval_policy = { granular = { sandbox_approval = true, rules = false, " \
	"mcp_elicitations = true"

static void defaults_ask_a_person_with_the_network_closed(void **state)
{
	struct config *config = LOAD("");

	(void)state;
	assert_int_equal(config->mode, SANDBOX_WORKSPACE_WRITE);
	assert_int_equal(config->approval, APPROVAL_ON_REQUEST);
	assert_int_equal(config->reviewer, REVIEWER_USER);
	assert_int_equal(config->network.mode, NETWORK_REVIEWED);
	assert_int_equal(config->web_search, WEB_SEARCH_CACHED);
	assert_int_equal(config->review.timeout_ms, 60000);
	assert_string_equal(config->rules_folder, "/tmp/rules");
	config_free(config);
}

static void flags_override_settings_which_override_the_file(void **state)
{
	struct config *config = LOAD(
		"sandbox_mode = 'danger-full-access'\napproval_policy = 'never'\n"
		"[auto_review]\nmodel = 'a'\ntimeout_ms = 5\npolicy = "
		"'kept'\n[sandbox]\nallow_ports = [1]",
		"-s", "read-only", "-c", "sandbox_mode=workspace-write", "-c",
		"auto_review.model=gpt-5.5 x", "-c", "auto_review.timeout_ms=7", "--allow-port",
		"2", "--allow-port", "1", "--relative-to", "/app", "--db", "a.db");

	(void)state;
	assert_int_equal(config->mode, SANDBOX_READ_ONLY);
	assert_int_equal(config->approval, APPROVAL_NEVER);
	assert_false(config->asks[CATEGORY_SANDBOX_APPROVAL]);
	assert_string_equal(config->review.model, "gpt-5.5 x");
	assert_string_equal(config->review.policy, "kept");
	assert_int_equal(config->review.timeout_ms, 7);
	assert_int_equal(config->network.allow_port_count, 2);
	assert_string_equal(config->db, "/app/a.db");
	config_free(config);
}

static void providers_and_the_server_are_typed(void **state)
{
	struct config *config =
		LOAD("[model_providers.a]\nbase_url = 'http://a'\nwire_api = 'chat'\nca_file = "
		     "'ca.pem'\n"
		     "http_headers = { X = 'y' }\n[model_providers.b]\ncommand = ['x', 'y']\n"
		     "[server]\ndb = 'postgresql:///x'\ntenants.red = '~/red.toml'\n"
		     "[auto_review]\nfallback = [{ model = 'm', model_provider = 'b' }]");

	(void)state;
	assert_int_equal(config_provider(config, "a")->wire_api, WIRE_CHAT);
	assert_string_equal(config_provider(config, "a")->ca_file, "/tmp/ca.pem");
	assert_string_equal(jsonx_get_text(config_provider(config, "a")->http_headers, "X"), "y");
	assert_int_equal(config_provider(config, "b")->wire_api, WIRE_COMMAND);
	assert_int_equal(config_provider(config, "b")->command.count, 2);
	assert_null(config_provider(config, "c"));
	assert_string_equal(config->db, "postgresql:///x");
	assert_string_equal(jsonx_get_text(config->server.tenants, "red"), "/home/dev/red.toml");
	assert_int_equal(json_array_size(config->review.fallback), 1);
	config_free(config);
}

static void codex_spellings_are_read_and_its_own_keys_ignored(void **state)
{
	struct config *config =
		LOAD("approval_policy = 'on-failure'\napprovals_reviewer = 'guardian_subagent'\n"
		     "network_access = true\nwhen = 2020-01-01\nprofile = 'safe'\n"
		     "features = {\n  web_search_request = true,\n  x = 1.5,\n}\n[audio]\nx = 1\n"
		     "[model_providers.unused]\nbase_url = 'YOUR_URL'\n"
		     "[profiles.safe]\nsandbox_mode = 'read-only'\n[profiles.old]\napproval_policy "
		     "= 'untrusted'");

	(void)state;
	assert_int_equal(config->approval, APPROVAL_ON_REQUEST);
	assert_int_equal(config->reviewer, REVIEWER_AUTO);
	assert_int_equal(config->web_search, WEB_SEARCH_LIVE);
	assert_int_equal(config->mode, SANDBOX_READ_ONLY);
	assert_int_equal(config->network.mode, NETWORK_REVIEWED);
	config_free(config);
}

static void granular_switches_each_category(void **state)
{
	struct config *config = LOAD(GRANULAR ", skill_approval = true } }");
	const bool expected[CATEGORY_COUNT] = { true, false, true, false, true };

	(void)state;
	assert_int_equal(config->approval, APPROVAL_GRANULAR);
	assert_memory_equal(config->asks, expected, sizeof(expected));
	config_free(config);
	config = LOAD(GRANULAR " } }", "-a", "never");
	assert_false(config->asks[CATEGORY_SANDBOX_APPROVAL]);
	config_free(config);
}

static void full_access_searches_live_unless_told_otherwise(void **state)
{
	struct config *live = LOAD("web_search = 'cached'", "--yolo"),
		      *off = LOAD("web_search = 'disabled'", "--yolo");
	struct config *flag = LOAD("web_search = 'disabled'", "--search");

	(void)state;
	assert_int_equal(live->web_search, WEB_SEARCH_LIVE);
	assert_int_equal(live->network.mode, NETWORK_OPEN);
	assert_int_equal(off->web_search, WEB_SEARCH_DISABLED);
	assert_int_equal(flag->web_search, WEB_SEARCH_LIVE);
	config_free(live);
	config_free(off);
	config_free(flag);
}

static void the_nearest_project_decides_trust(void **state)
{
	struct config *config = LOAD("[projects.'~/src/']\ntrust_level = 'untrusted'\n"
				     "[projects.'/home/dev/src/mine']\ntrust_level = 'trusted'");

	(void)state;
	assert_true(config_distrusts(config, "/home/dev/src"));
	assert_true(config_distrusts(config, "/home/dev/src/mine2/a"));
	assert_false(config_distrusts(config, "/home/dev/src/mine/a"));
	assert_false(config_distrusts(config, "/home/dev/src2"));
	config_free(config);
}

static void errors_name_the_place_and_the_fix(void **state)
{
	static const char *const cases[][2] = {
		{ "\nsandbox_mode = read-only", ":2: Error while parsing" },
		{ "[\n", ":1: Error while parsing" },
		{ "\xce\xb1 = \xce\xb1", ":1: Error while parsing" },
		{ "\n\nsandbox_mod = 'read-only'",
		  ":3: sandbox_mod is not a known key; did you mean sandbox_mode?" },
		{ "Approval-Policy = 'never'", "did you mean approval_policy?" },
		{ "[auto_review]\nsandbox_mode = 'read-only'",
		  ":2: auto_review.sandbox_mode has no effect there; move" },
		{ "[auto_reveiw]", "did you mean auto_review?" },
		{ "sandbox_mode = 'readonly'", "did you mean \"read-only\"?" },
		{ "[auto_review]\ntimeout_ms = '5'",
		  ":2: auto_review.timeout_ms must be a whole number from 1" },
		{ "[auto_review]\ntimeout_ms = 0", "must be a whole number from 1" },
		{ "[auto_review]\nfallback = [{ model_provider = 'a' }]",
		  "auto_review.fallback[0] needs model" },
		{ "model = \"a\\u0000b\"", "must be a string" },
		{ "[sandbox_workspace_write]\nnetwork_access = 'true'",
		  "true or false, without quotes" },
		{ "[sandbox_workspace_write]\nwritable_roots = '/a'", "must be a list" },
		{ "[sandbox_workspace_write]\nwritable_roots = [\n'/a',\n1]",
		  ":4: sandbox_workspace_write.writable_roots[1]" },
		{ "[server]\ncolour = 1", "server.colour is not a known key" },
		{ "endpoint = 'reviewer.example'", "https://" },
		{ "approval_policy = 'untrusted'", "write trust_level = \"untrusted\"" },
		{ "approval_policy = { granular = { rules = true } }", "needs sandbox_approval" },
		{ "model_providers.a.base_url = 'a'\nauto_review.model_provider = 'a'",
		  ":1: model_providers.a.base_url must be a URL" },
		{ "profile = 'none'", ":1: there is no [profiles.none]" },
		{ "features.network_proxy.domains = { '*' = 'deny' }", "a lone * can only allow" },
		{ "features.network_proxy.domains = { 'https://a.example' = 'allow' }",
		  "no scheme" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		REFUSES(cases[i][1], cases[i][0]);
	REFUSES("--sandbox: sandbox_mode must be one of", "", "-s", "wide");
	REFUSES("--allow-port: sandbox.allow_ports[0] must be a whole number", "", "--allow-port",
		"70000");
	REFUSES("-c: \"model\" is not key=value", "", "-c", "model");
	REFUSES("cannot be used with", "", "--approve-for-me", "-a", "never");
	REFUSES("cannot be used with", "", "--yolo", "-s", "read-only");
	REFUSES("/missing.toml", "", "--config", "/missing.toml");
}

static void size_and_depth_have_limits(void **state)
{
	struct buf text = BUF_INIT;

	(void)state;
	while (text.len < 4000)
		buf_add_text(&text, "a.");
	buf_add_text(&text, "a = 1");
	config_free(LOAD(text.data));
	buf_set_len(&text, 4000);
	while (text.len < 64000)
		buf_add_text(&text, "a.");
	REFUSES("more than 2048 dots", text.data);
	while (text.len <= CONFIG_MAX_BYTES)
		buf_add_text(&text, "a\n");
	REFUSES("1048576", text.data);
	buf_set_len(&text, 0);
	buf_add_text(&text, "a = ");
	while (text.len < 1000)
		buf_add_char(&text, '[');
	REFUSES("depth", text.data);
	buf_release(&text);
}

static void files_as_people_save_them_give_the_same_settings(void **state)
{
	struct config *plain =
		LOAD("sandbox_mode = 'read-only'\n[auto_review]\npolicy = \"\"\"\na\nb\"\"\"\n");
	struct config *saved =
		LOAD("\xef\xbb\xbfsandbox_mode = 'read-only'\r\n[auto_review]\r\npolicy = "
		     "\"\"\"\r\na\r\nb\"\"\"");

	(void)state;
	assert_string_equal(saved->review.policy, "a\nb");
	assert_true(json_equal(plain->json, saved->json));
	config_free(plain);
	config_free(saved);
}

/* One letter from each range that toml++'s table of spaces mishandles. */
static void letters_outside_ascii_are_not_spaces(void **state)
{
	struct config *config = LOAD("\u03b1 = 1\n[auto_review]\npolicy = \"\"\"\\\n \u00e9\\\n"
				     "\u0416\\\n\u3042\\\n\ufe70\"\"\"");

	(void)state;
	assert_string_equal(config->review.policy, "\u00e9\u0416\u3042\ufe70");
	config_free(config);
}

static void another_process_loads_the_same_hash(void **state)
{
	struct config_source source = {
		.file = "/dev/null", .db = "a.db", .approve_for_me = true, .block_net = true
	};
	struct strlist args = STRLIST_INIT;
	struct config *here, *there, *other = LOAD("", "--config", "/dev/null", "--db", "a.db");
	struct error err;

	(void)state;
	strlist_add(&source.overrides, "endpoint_ca_file=ca.pem");
	assert_int_equal(config_load(&here, &source, &err), 0);
	strlist_add(&args, "local");
	config_source_add_args(&source, &args);
	assert_int_equal(chdir("/"), 0);
	there = settings_load("", args.items);
	assert_string_equal(here->hash, there->hash);
	assert_string_not_equal(here->hash, other->hash);
	assert_int_equal(there->reviewer, REVIEWER_AUTO);
	config_free(here);
	config_free(there);
	config_free(other);
	strlist_release(&args);
	config_source_release(&source);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults_ask_a_person_with_the_network_closed),
		cmocka_unit_test(flags_override_settings_which_override_the_file),
		cmocka_unit_test(providers_and_the_server_are_typed),
		cmocka_unit_test(codex_spellings_are_read_and_its_own_keys_ignored),
		cmocka_unit_test(granular_switches_each_category),
		cmocka_unit_test(full_access_searches_live_unless_told_otherwise),
		cmocka_unit_test(the_nearest_project_decides_trust),
		cmocka_unit_test(errors_name_the_place_and_the_fix),
		cmocka_unit_test(size_and_depth_have_limits),
		cmocka_unit_test(files_as_people_save_them_give_the_same_settings),
		cmocka_unit_test(letters_outside_ascii_are_not_spaces),
		cmocka_unit_test(another_process_loads_the_same_hash),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "policy/mask/settings_scan.h"
#include "tests/unit/unit.h"

/* Each secret is between « and ». */
static void check(enum settings_style style, const char *marked)
{
	struct buf text = BUF_INIT, found = BUF_INIT;

	for (const char *at = marked; *at; at++)
		if (text_starts(at, "«") || text_starts(at, "»"))
			at++;
		else
			buf_add_char(&text, *at);
	bool *secret = settings_scan(text.data, text.len, style);
	for (size_t i = 0; i < text.len; i++)
		buf_printf(&found, "%s%c%s", secret[i] && (!i || !secret[i - 1]) ? "«" : "",
			   text.data[i], secret[i] && !secret[i + 1] ? "»" : "");
	assert_string_equal(found.data, marked);
	free(secret);
	buf_release(&text);
	buf_release(&found);
}

static void a_login_is_found_whatever_its_shape(void **state)
{
	static const char *const cases[] = {
		"machine token.example login me password «abc»\n",
		"default login a password\n «$x/y»\n",
		"machine a login me password \"«two words»\" account b",
		"//auth:8080/:_authToken=«a»\n_auth=«dTpw»\nalways-auth=true\nauth-type=legacy\n",
		"//r/:_password=\"«cHc=»\"\r\n//r/:username=me\n//s/:_authToken=${NPM_TOKEN}\n",
		"@my-token:registry=https://r.example/\ntokenHelper=/usr/bin/helper\n",
		"\"//r/:_authToken\" \"«word»\"\n",
		"npmAuthIdent: \"me:«pw»\"\nnpmAuthToken: «/x»\nnpmAlwaysAuth: true\n",
		"[pypi]\nusername = __token__\npassword = «two words #1»\n",
		"index-url = https://me:«p$a!s@s»@r.example/simple\nb = https://r:8080/a@b\n",
		"url = \"https://me:${PW}@r.example\"\n",
		"[registry]\ntoken = \"Bearer «x»\"\ncredential-provider = \"cargo:token\"\n",
		"a.example:\n    users:\n        secret:\n            oauth_token: «old»\n",
		"token: !!null «word»\njob_token:\nrefresh_token: >-\n  «folded»\nuser: me\n",
		"<password>«a&amp;b»</password><passphrase>\n <![CDATA[«<x>»]]></passphrase>",
		"<password>${env.PW}</password><privateKey>/home/me/key</privateKey>",
		"<name>Private-Token</name>\n<value>«word»</value>",
		"credentials \"app.terraform.io\" {\n  token = \"«a.atlasv1.b»\"\n}\n",
		"signing.password=«word»\nsystemProp.https.proxyPassword:«x»\n",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		check(SETTINGS_LOGINS, cases[i]);
}

static void other_settings_lose_their_secrets_and_nothing_else(void **state)
{
	static const struct {
		enum settings_style style;
		const char *text;
	} cases[] = {
		{ SETTINGS_SHELL, "export DEPLOY_TOKEN=«supersecret»; export A=b\n" },
		{ SETTINGS_SHELL,
		  "export DB_PASSWORD_PROD='«it'\\''s $x&y»' B_TOKEN=\"«a1\\\"b2c3»\"" },
		{ SETTINGS_SHELL, "setenv A_TOKEN «abcdefg»\nset -gx B_SECRET '«abcdefg»'\n" },
		{ SETTINGS_SHELL, ": ${A_TOKEN:-«Zq8vK2mW»}\nalias d='mysql -p«Zq8vK2mW»'\n" },
		{ SETTINGS_SHELL, "export GH=«ghp_R2d2C3poBb8Ig88K2soL337Chopper0000AP5»\n" },
		{ SETTINGS_SHELL, "export URL=postgres://me:«Zq8!vK2mW»@db/app\n" },
		{ SETTINGS_SHELL,
		  "A_TOKEN=$OTHER B_TOKEN=\"${OTHER}\" C_TOKEN=$(pass show work1)\n" },
		{ SETTINGS_SHELL, "A_TOKEN=`cat file1` B_TOKEN=~/keys/a C_TOKEN=\"pre_$USER\"\n" },
		{ SETTINGS_SHELL,
		  "TOKEN_FILE=token1.txt A_TOKEN= command1\nlocal token=current\n" },
		{ SETTINGS_SHELL,
		  "[ \"$A_TOKEN\" = \"\" ] && read -s password\nSTYLES[x-token]='fg=red1'" },
		{ SETTINGS_PLAIN,
		  "{\"apiKey\":\"«abcdefg»\",\"password\": \"«a b\\\"c»\",\"token\":null}" },
		{ SETTINGS_PLAIN,
		  "db:\n  password: «Xy7&Zq8 vK» # old\n  token: op://vault/item\n" },
		{ SETTINGS_PLAIN, "password «hunter»\npasswordeval \"gpg -d file1\"\n" },
		{ SETTINGS_PLAIN, "<add key=\"ClearTextPassword\" value=\"«hunter»\" />" },
		{ SETTINGS_PLAIN, "\textraheader = Authorization: Basic «dTpwYXNzd29yZA==»\n" },
		{ SETTINGS_PLAIN,
		  "PasswordAuthentication yes\npassword_store = gnome\nask_password = never" },
		{ SETTINGS_PLAIN,
		  "token_timeout = 300000\npassword = {{ lookup }}\ntoken: <your token>\n" },
		{ SETTINGS_PLAIN,
		  "# password: your own\nauth required pam_unix.so\nkey = ctrl+shift+a\n" },
		{ SETTINGS_PLAIN, "signingKey = 3AA5C34371567BD2\nkey = «3AA5C34371567BD2»\n" },
		{ SETTINGS_PLAIN, "user = \"me:«Hunter22»\"\nuser = www:www\nuser = me\n" },
		{ SETTINGS_PLAIN,
		  "message(CHECK_PASS \"done\")\n(setq my-token \"«Zq8vK2mW»\")\n" },
		{ SETTINGS_PLAIN,
		  "me sk-ecdsa-sha2-nistp256@openssh.com AAAA\nCookie management\n" },
		{ SETTINGS_SHELL, "alias token='gh auth token'\nalias secret=\"vault kv get\"\n"
				  "alias password='pwgen -s 20 1'\nalias token='echo $A_TOKEN'\n" },
		{ SETTINGS_SHELL, "alias token='echo -n \"«Zq8vK2mW»\" | xclip'\n"
				  "alias password=\"printf %s «hunter»\"\n"
				  "alias token='A_TOKEN=«Zq8vK2mW» deploy'\n" },
		{ SETTINGS_PLAIN, "{\"cookie\": \"^0.7.1\", \"token-types\": \"~6.1.10\",\n"
				  "\"x-htpasswd\": \"13.0.0-next-8.29\"}\n" },
		{ SETTINGS_PLAIN, "token: «1.2.3-Zq8vK2mW»\npassword: «1.2.3x»\n" },
		{ SETTINGS_PLAIN, "token: \"#d8dee9\"\npassword: \"«#d8dee9»\"\n" },
		{ SETTINGS_PLAIN, "secret = # none is set\nsecret = «#Zq8vK2mW»\n" },
		{ SETTINGS_PLAIN, "--authorization=no --verbose=yes\n--token=«Zq8vK2mW» --all\n" },
		{ SETTINGS_PLAIN,
		  "offer \"user= password= version=\"\nx password= «Zq8vK2mW7xLp=»\n" },
		{ SETTINGS_PLAIN, "\textraheader = \"AUTHORIZATION: basic «dTpwYXNzd29yZA==»\"\n"
				  "header = X-AUTH-TOKEN: Bearer «Zq8vK2mW»\n" },
		{ SETTINGS_PLAIN,
		  "a = https://«ghp_R2d2C3poBb8Ig88K2soL337Chopper0000AP5»:«x-oauth-basic»@h/\n"
		  "b = https://«Zq8vK2mW7xLp4Rt9Hd7Jw2Qe»:@h/\n"
		  "c = https://«Zq8vK2mW7xLp4Rt9Hd7Jw2Qe»:«x-oauth-basic»@h/\n"
		  "d = https://alice-at-123456789012:«Zq8vK2mW»@h/\n" },
		{ SETTINGS_CODE,
		  "token = self.token2\npassword = \"prompt_text\"\nkey = read(a1)\n" },
		{ SETTINGS_CODE,
		  "vim.env.API_KEY = \"«Zq8vK2mW»\"\nurl = 'https://user:pw@host'\n" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		check(cases[i].style, cases[i].text);
}

static void a_file_may_be_named_as_the_secret_that_it_is(void **state)
{
	(void)state;
	assert_int_equal(settings_style_of(".tracker_token", "abcdefg\n"), SETTINGS_VALUE);
	assert_int_equal(settings_style_of("api-key.txt", "Zq8vK2mW7xLp4Rt9=="), SETTINGS_VALUE);
	assert_int_equal(settings_style_of("token", "expires=never\n"), SETTINGS_PLAIN);
	assert_int_equal(settings_style_of("version", "abcdefg\n"), SETTINGS_PLAIN);
	assert_int_equal(settings_style_of("_wget", "#compdef wget\n"), SETTINGS_CODE);
	check(SETTINGS_VALUE, "«abcdefg»\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_login_is_found_whatever_its_shape),
		cmocka_unit_test(other_settings_lose_their_secrets_and_nothing_else),
		cmocka_unit_test(a_file_may_be_named_as_the_secret_that_it_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "policy/shell/script.h"
#include "tests/unit/unit.h"

enum { CASES = 3000 };

#define PICK(seed, texts) (texts)[(size_t)rand_r(seed) % COUNT_OF(texts)]

/* Nothing here can name a command: every generated word is an argument of the function p. */
static void add_word(struct buf *out, unsigned *seed)
{
	static const char *const fragments[] = {
		"a",
		"bc",
		"-x",
		"é",
		"=",
		"a#",
		"%",
		"1",
		"..",
		"/",
		"\\ ",
		"\\;",
		"\\\\",
		"\\$",
		"\\'",
		"\\\"",
		"\\\n",
		"\\#",
		"''",
		"\"\"",
		"'a b'",
		"'$v'",
		"'\\'",
		"'\"'",
		"';|&'",
		"'\n'",
		"\"a b\"",
		"\"'\"",
		"\"\\\"\"",
		"\"\\a\"",
		"\"\\$v\"",
		"\"a\\\nb\"",
		"\"(<>)\"",
		"\"$ \"",
		"$'\\n'",
		"$'\\x41\\101\\t'",
		"$'\\q\\\\'",
		"$'a\\0b'",
		"$\"a\"",
		"${v}",
		"\"$v\"",
		"${s}",
		"\"$s\"",
		"${e}",
		"\"$e\"",
		"\"<${s}>\"",
		"{",
		"}",
		",",
		"{a,b}",
		"{,}",
		"{1..3}",
		"{}",
		"{c..a}",
		"'{'",
		"\\,",
		"$(echo a  b)",
		"\"$(echo 'a  b')\"",
		"`echo a`",
		"\"`echo \\\"a b\\\"`\"",
		"$(printf '%s ' a b)",
		"\"$(cat <<'E'\n) $v '\nE\n)\"",
		"$(cat <<-E\n\ta $v \\$\n\tE\n)",
	};

	buf_add_char(out, ' ');
	for (int count = 1 + rand_r(seed) % 4; count > 0; count--)
		buf_add_text(out, PICK(seed, fragments));
}

static char *generate(unsigned *seed)
{
	static const char *const frames[][2] = {
		{ "", "" },
		{ "( ", " )" },
		{ "{ ", "; }" },
		{ "true && ", " </dev/null" },
		{ "if true; then ", "\nfi" },
		{ "for i in 1 2; do ", " $i; done" },
		{ "X=1 2>&1 ", " # p x" },
		{ "true | ", "" },
		{ "case a in (a|b) ", " ;; esac" },
	};
	const char *const *frame = PICK(seed, frames);
	struct buf text = BUF_INIT;

	buf_printf(&text, "v=x s=' y  z ' e=; %sp", frame[0]);
	for (int count = rand_r(seed) % 4; count >= 0; count--)
		add_word(&text, seed);
	buf_add_text(&text, frame[1]);
	return buf_take(&text);
}

/* What p would print; false if the reader does not claim to know. */
static bool predict(const char *text, struct buf *out)
{
	struct script script;
	bool known;

	script_init(&script, text, "/", NULL);
	if (script.error)
		fail_msg("%s: %s", script.error, text);
	known = !script.doubt || text_is(script.doubt, SCRIPT_AMBIGUOUS); /* but not to bash */
	for (const struct part *part = script.parts; part; part = part->next) {
		for (size_t i = 0; text_is(part_word(part, 0), "p") && i < part->words.count; i++) {
			known &= !part->words.items[i].flags;
			buf_printf(out, "[%s]", part_word(part, i));
		}
	}
	script_release(&script);
	return known;
}

static void run_bash(const struct buf *program, struct buf *output)
{
	FILE *in = tmpfile(), *out = tmpfile();
	struct error err;
	pid_t pid;

	assert_int_equal(buf_write_fd(program, fileno(in), "program", &err), 0);
	lseek(fileno(in), 0, SEEK_SET);
	if ((pid = fork()) == 0) {
		dup2(fileno(in), 0);
		dup2(fileno(out), 1);
		execlp("bash", "bash", "--norc", NULL);
		_exit(127);
	}
	assert_int_equal(waitpid(pid, NULL, 0), pid);
	lseek(fileno(out), 0, SEEK_SET);
	assert_int_equal(buf_read_fd(output, fileno(out), "output", 64 << 20, &err), 0);
	fclose(in);
	fclose(out);
}

static void words_agree_with_bash(void **state)
{
	struct buf program = BUF_INIT, output = BUF_INIT;
	struct strlist texts = STRLIST_INIT;
	size_t compared = 0, wrong = 0;
	unsigned seed = 1;
	const char *got;

	(void)state;
	buf_add_text(&program, "p() { printf '[%s]' p \"$@\"; }\n");
	for (size_t i = 0; i < CASES; i++) {
		strlist_take(&texts, generate(&seed));
		buf_add_text(&program, "eval ");
		text_quote_shell(&program, texts.items[i]);
		buf_add_text(&program, "; printf '\\0'\n");
	}
	run_bash(&program, &output);
	got = buf_text(&output);
	for (size_t i = 0; i < CASES; i++, got += strlen(got) + 1) {
		struct buf expected = BUF_INIT;

		assert_true(got < output.data + output.len);
		if (predict(texts.items[i], &expected) && ++compared &&
		    !text_is(buf_text(&expected), got) && wrong++ < 10)
			print_error("%s\n  bash: %s\n  ours: %s\n", texts.items[i], got,
				    buf_text(&expected));
		buf_release(&expected);
	}
	print_message("compared %zu of %d\n", compared, CASES);
	assert_int_equal(wrong, 0);
	assert_true(compared > CASES * 8 / 10);
	strlist_release(&texts);
	buf_release(&output);
	buf_release(&program);
}

static void assert_last_folder(const char *text, const char *folder, bool unsure)
{
	const struct part *part;
	struct script script;

	script_init(&script, text, "/w", NULL);
	for (part = script.parts; part->next;)
		part = part->next;
	assert_string_equal(part->cwd ? part->cwd : "unknown", folder);
	assert_int_equal(part->cwd_unsure, unsure);
	script_release(&script);
}

static void the_working_folder_is_followed(void **state)
{
	(void)state;
	assert_last_folder("cd /other && git push", "/other", false);
	assert_last_folder("cd a && cd ../b && git -C c push", "/w/b/c", false);
	assert_last_folder("cd a; git push", "/w/a", true);
	assert_last_folder("(cd a); cd b & env -C c true; git push", "/w", false);
	assert_last_folder("cd \"$X\" && git push", "unknown", false);
}

static void broken_syntax_is_an_error(void **state)
{
	static const char *const texts[] = { "echo 'a",
					     "echo \"a",
					     "echo `a",
					     "echo $(a",
					     "echo ${a",
					     "a &&",
					     "| a",
					     "a )",
					     "a >",
					     "if a; then b",
					     "for a in b; do c",
					     "case a in b) c",
					     "{ a",
					     "a ;; b",
					     "fi",
					     "echo $((1" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		struct script script;

		script_init(&script, texts[i], "/", NULL);
		if (!script.error)
			fail_msg("accepted: %s", texts[i]);
		script_release(&script);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(words_agree_with_bash),
		cmocka_unit_test(the_working_folder_is_followed),
		cmocka_unit_test(broken_syntax_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/*
 * Evidence is observed or marked unknown. Each generated command is a few steps that move about and
 * change files, then one that deletes, runs or copies something. Its evidence is taken, a real
 * shell runs it, and what was stated is compared with what happened. APPROVD_SEED gives other
 * commands.
 */
#include "sandbox/inspector/evidence/evidence.h"
#include "sandbox/plan/entries.h"
#include "tests/unit/unit.h"

#include <spawn.h>

/* No command climbs more than four folders, so none leaves top. */
#define APP "top/1/2/3/4/app"
#define PICK(site, choices) ((choices)[nrand48((site)->random) % (long)COUNT_OF(choices)])

struct site {
	char root[64];
	char *app;
	struct plan *plan;
	unsigned short random[3];
	unsigned marks; /* each file's content has a number of its own */
};

/* %F, %D and %S are a file, a folder and a script, %N is a new script, and %C a place outside. */
static const char *const files[] = { "a.txt", "d/a.txt", "e/b.txt", "to-a", "new", "../app/a.txt" };
static const char *const folders[] = { "d", "d", "e", "d/in", "to-in", "missing", "'[x]'", ".." };
static const char *const scripts[] = { "s.sh", "s.sh",    "t.sh",         "d/s.sh",
				       "to-s", "twin.sh", "to-in/../s.sh" };
static const char *const joints[] = { " && ", " && ", "; ", "; ", " || " };
static const char *const wrappers[] = {
	"%s", "%s", "%s", "(%s)", "{ %s; }", "if true; then %s; fi"
};

// clang-format off
static const char *const steps[] = {
	"cd %D", "cd %D", "cd %D", "cd -P %D", "(cd %D)", "cd %D 2> /dev/null", "V=%D; cd $V",
	"if test -f %F; then cd %D; fi", "true", "false", "ls > /dev/null", "V=%D", "V=%S",
	"echo more >> %F", "echo %N > %S", "echo %N | tee %S > /dev/null", "cp %S %S", "cp %F %D",
	"cp -r d/. %D", "mv %S %S", "mv %F %D", "mv d e", "mv e missing", "mkdir -p missing/x",
	"ln -sf t.sh %S", "ln -sfn e to-in", "ln -s d missing", "touch %D/new.txt", "chmod +x %S",
	"cp e/package.json %D", "sed -i s/mark/mark9/ %S",
};
static const char *const deletes[] = {
	"rm -rf %D/*", "rm -rf *", "rm -rf d", "rm -rf e missing", "rm -rf *.txt", "rm -f %F",
	"rm -f */*.txt", "rm -r to-in/", "rm -f \"$V\"", "find %D -name '*.txt' -delete",
	"find -L . -name in.txt -delete", "find -name a.txt -delete", "rm -f '[x]'/*.txt",
	"for f in *.txt; do rm \"$f\"; done",
};
static const char *const runs[] = {
	"sh %S", "sh %S", "sh -e %S", "sh < %S", "./%S", ". ./%S", "W=%S; sh $W", "env -C %D sh s.sh",
	"sh -c 'sh %S'", "sh outer.sh", "sh t*.sh", "make -s", "make -s -C %D",
};
static const char *const copies[] = {
	"cp %F %C", "cat %F > %C", "cat < %F | tee %C > /dev/null",
};
static const char *const package_runs[] = {
	"npm run go", "npm run -w d go", "npm run go --workspace=e-name", "npm --prefix e run go",
	"npm -s run go -- -w d", "npm run go -ws", "npm run --work=d go", "npm test -w ./e",
};
// clang-format on

/* The shell notes what each delete removes, as "TYPE SIZE PATH". */
static const char watch_deletes[] =
	"list() { command find \"$ROOT/top\" -printf '%y %s %p\\n' > \"$ROOT/$1\"; }\n"
	"watch() { list before; command \"$@\"; set -- $?; list after\n"
	"  awk 'NR == FNR { kept[$3]; next } !($3 in kept)' \"$ROOT/after\" \"$ROOT/before\" "
	">> \"$ROOT/removed\"; return $1; }\n"
	"rm() { watch rm \"$@\"; }; find() { watch find \"$@\"; }\n";

static void put(const struct site *site, const char *folder, const char *name, char *text)
{
	char *path = mem_printf("%s/%s/%s", site->app, folder, name);
	FILE *file = fopen(path, "we");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
	assert_int_equal(chmod(path, 0700), 0);
	free(path);
	free(text);
}

static char *new_script(struct site *site)
{
	return mem_printf("echo mark%u. >> %s/ran #", ++site->marks, site->root);
}

static void fill_folder(struct site *site, const char *folder)
{
	char *path = path_resolve(site->app, folder), *go = new_script(site),
	     *recipe = new_script(site);

	assert_int_equal(path_make_folders(path, ERROR_IGNORED), 0);
	put(site, folder, "s.sh", new_script(site));
	put(site, folder, "t.sh", new_script(site));
	put(site, folder, "outer.sh", mem_strdup("sh s.sh"));
	put(site, folder, "a.txt", mem_printf("text %u", ++site->marks));
	put(site, folder, "Makefile", mem_printf("all:\n\t%s\n", recipe));
	put(site, folder, "package.json",
	    mem_printf("{\"name\":\"%s-name\",\"scripts\":{\"go\":\"%s\",\"test\":\"%s\"}%s}",
		       path_name(path), go, go,
		       text_is(folder, ".") ? ",\"workspaces\":[\"d\",\"e\"]" : ""));
	free(recipe);
	free(go);
	free(path);
}

static void make_tree(struct site *site)
{
	assert_int_equal(chdir(site->root), 0);
	char *top = path_resolve(site->root, "top");
	path_remove_tree(top);
	free(top);
	unlink("ran");
	unlink("removed");
	unlink("copy");
	site->marks = 0;
	for (const char *const *name = (const char *const[]){ ".", "d", "d/in", "e", "[x]", NULL };
	     *name; name++)
		fill_folder(site, *name);
	put(site, "e", "b.txt", mem_strdup("b"));
	put(site, "d/in", "in.txt", mem_strdup("inner"));
	assert_true(chdir(site->app) == 0 && symlink("d/in", "to-in") == 0 &&
		    symlink("a.txt", "to-a") == 0 && symlink("s.sh", "to-s") == 0 &&
		    link("t.sh", "twin.sh") == 0);
}

static void add_form(struct site *site, struct buf *out, const char *form)
{
	for (const char *at = form; *at; at++) {
		if (*at != '%') {
			buf_add_char(out, *at);
		} else if (*++at == 'N') {
			char *text = new_script(site);

			text_quote_shell(out, text);
			free(text);
		} else if (*at == 'C') {
			buf_printf(out, "%s/copy", site->root);
		} else {
			buf_add_text(out, *at == 'F'   ? PICK(site, files)
					  : *at == 'D' ? PICK(site, folders)
						       : PICK(site, scripts));
		}
	}
}

static char *generate(struct site *site, const char *last)
{
	const char *wrapper = PICK(site, wrappers), *hole = strchr(wrapper, '%');
	struct buf text = BUF_INIT;

	buf_add(&text, wrapper, (size_t)(hole - wrapper));
	for (long left = nrand48(site->random) % 4; left > 0; left--) {
		add_form(site, &text, PICK(site, steps));
		buf_add_text(&text, PICK(site, joints));
	}
	add_form(site, &text, last);
	buf_add_text(&text, hole + 2);
	return buf_take(&text);
}

static void run(const char *shell, const char *command)
{
	char *text = mem_printf("exec < /dev/null > /dev/null 2>&1\n%s%s", watch_deletes, command);
	int status;
	pid_t pid;

	assert_int_equal(posix_spawnp(&pid, shell, NULL, NULL,
				      (char *[]){ (char *)shell, "-c", text, NULL }, environ),
			 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	free(text);
}

/* Each says whether the stated items fit what was noted, which is not empty. */

static bool deletes_fit(const json_t *items, const char *removed, bool exact)
{
	size_t lines = 0, explained = 0;

	for (size_t i = 0; i < json_array_size(items); i++) {
		const json_t *item = json_array_get(items, i);
		int64_t count = 0, bytes = 0, within = 0;

		lines = 0;
		for (const char *line = removed; *line; line = strchr(line, '\n') + 1, lines++) {
			char *path =
				mem_strndup(strchr(line, '/'), strcspn(strchr(line, '/'), "\n"));

			if (path_within(path, jsonx_get_text(item, "path"))) {
				within++;
				count += *line != 'd';
				bytes += *line == 'f' ? strtol(line + 2, NULL, 10) : 0;
			}
			free(path);
		}
		explained += (size_t)within;
		if (count > jsonx_get_int(item, "files") || bytes > jsonx_get_int(item, "bytes") ||
		    (exact && within && count != jsonx_get_int(item, "files")))
			return false;
	}
	return lines && explained >= lines;
}

static bool scripts_fit(const json_t *items, const char *ran, bool exact)
{
	struct buf stated = BUF_INIT;

	(void)exact;
	for (size_t i = 0; i < json_array_size(items); i++) {
		const char *mark = strstr(jsonx_get_text(json_array_get(items, i), "body"), "mark");

		if (mark)
			buf_printf(&stated, "%.*s\n", (int)strcspn(mark, " "), mark);
	}
	bool fit = text_is(buf_text(&stated), ran);
	buf_release(&stated);
	return fit;
}

static bool sends_fit(const json_t *items, const char *copy, bool exact)
{
	(void)exact;
	return text_is(jsonx_get_text(json_array_get(items, json_array_size(items) - 1), "body"),
		       copy);
}

struct property {
	const char *const *forms;
	size_t form_count;
	const char *key;  /* in the evidence */
	const char *note; /* the file that says what happened */
	bool (*fits)(const json_t *items, const char *noted, bool exact);
	size_t rounds;
};

static bool is_stated(const json_t *details, const char *key)
{
	const json_t *items = json_object_get(details, key);
	bool stated = text_is(key, "deletes") || !json_object_get(details, "unknown");

	for (size_t i = 0; i < json_array_size(items); i++)
		stated &= !json_object_get(json_array_get(items, i), "unknown") &&
			  !json_object_get(json_array_get(items, i), "more_paths");
	return stated;
}

static void check(struct site *site, struct property property)
{
	struct evidence_view view = { .plan = site->plan, .search_path = "/usr/bin:/bin" };
	char *note = path_resolve(site->root, property.note);
	size_t happened = 0, stated = 0;

	for (size_t round = 0; round < property.rounds; round++) {
		const char *form = property.forms[round % property.form_count];
		struct buf noted = BUF_INIT;
		struct inspection seen;

		make_tree(site);
		char *command = generate(site, form);
		evidence_gather(&seen, &(struct action){ .shell = command, .cwd = site->app }, NULL,
				PLACE_CONFINED, &view);
		run(nrand48(site->random) % 2 ? "bash" : "sh", command);
		if (buf_read_file(&noted, note, 1 << 20, ERROR_IGNORED) == 0 && noted.len) {
			happened++;
			stated += is_stated(seen.details, property.key);
			if (is_stated(seen.details, property.key) &&
			    !property.fits(json_object_get(seen.details, property.key), noted.data,
					   text_starts(form, "rm -rf")))
				fail_msg("%s\nstated: %s\nhappened: %s", command,
					 json_dumps(seen.details, 0), noted.data);
		}
		inspection_release(&seen);
		buf_release(&noted);
		free(command);
	}
	print_message("%zu commands, %zu with an effect, %zu of those not unknown\n",
		      property.rounds, happened, stated);
	assert_true(happened * 3 >= property.rounds && stated * 3 >= happened);
	free(note);
}

static void what_is_stated_of_a_delete_is_what_goes(void **state)
{
	check(*state, (struct property){ deletes, COUNT_OF(deletes), "deletes", "removed",
					 deletes_fit, 210 });
}

static void the_script_that_is_shown_is_the_one_that_runs(void **state)
{
	check(*state,
	      (struct property){ runs, COUNT_OF(runs), "scripts", "ran", scripts_fit, 260 });
}

static void the_package_script_that_is_shown_is_the_one_that_runs(void **state)
{
	check(*state, (struct property){ package_runs, COUNT_OF(package_runs), "scripts", "ran",
					 scripts_fit, 16 });
}

static void the_content_that_is_shown_is_what_is_copied(void **state)
{
	check(*state,
	      (struct property){ copies, COUNT_OF(copies), "sends", "copy", sends_fit, 90 });
}

static int set_up(void **state)
{
	struct site *site = *state = mem_alloc(sizeof(*site));
	const char *seed = getenv("APPROVD_SEED");

	site->random[1] = (unsigned short)(seed ? strtol(seed, NULL, 10) : 1);
	text_copy(site->root, sizeof(site->root), "/tmp/approvd-property-XXXXXX");
	if (!mkdtemp(site->root))
		return -1;
	site->app = path_resolve(site->root, APP);
	site->plan = mem_alloc(sizeof(*site->plan));
	entries_put(site->plan, "/", 0, PLAN_READ, ORIGIN_SYSTEM);
	entries_put(site->plan, site->app, 0, PLAN_WRITE, ORIGIN_SYSTEM);
	/* A cd with an unset variable goes home, so that is as deep. */
	char *home = path_resolve(site->app, "d");
	int rc = setenv("HOME", home, 1);
	free(home);
	return rc | setenv("ROOT", site->root, 1) | unsetenv("CDPATH") | unsetenv("V") |
	       unsetenv("MAKEFLAGS") | setenv("npm_config_offline", "true", 1) |
	       setenv("npm_config_update_notifier", "false", 1);
}

static int tear_down(void **state)
{
	struct site *site = *state;
	int rc = chdir("/");

	path_remove_tree(site->root);
	plan_free(site->plan);
	free(site->app);
	free(site);
	return rc;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_stated_of_a_delete_is_what_goes),
		cmocka_unit_test(the_script_that_is_shown_is_the_one_that_runs),
		cmocka_unit_test(the_package_script_that_is_shown_is_the_one_that_runs),
		cmocka_unit_test(the_content_that_is_shown_is_what_is_copied),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}

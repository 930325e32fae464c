/* Prints the microseconds of CPU time that masking a 2 KB record, and loading a file, take. */
#include "policy/mask.h"

#include "policy/config/config.h"

enum { ROUNDS = 5000, RECORD_BYTES = 2048 };

static double since_us(clock_t start)
{
	return (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / ROUNDS;
}

int main(int argc, char **argv)
{
	struct config_source source = { .file = argc > 1 ? argv[1] : "/dev/null" };
	struct buf text = BUF_INIT;
	struct config *config;
	struct error err;
	json_t *record;
	clock_t start;

	while (text.len < RECORD_BYTES)
		buf_add_text(
			&text,
			"The test in src/parser/reader_test.py fails: expected 3, got 4. Run "
			"`pytest -q --maxfail=1 tests/` and see https://docs.example/testing.\n");
	record = json_pack("{s{sssss[sss]}s[{ssss}]}", "action", "kind", "command", "cwd", "/app",
			   "command", "git", "push", "origin", "context", "role", "user", "text",
			   text.data);
	start = clock();
	for (int i = 0; i < ROUNDS; i++)
		json_decref(mask_json(record));
	printf("%f\n", since_us(start));
	json_decref(record);
	buf_release(&text);

	start = clock();
	for (int i = 0; i < ROUNDS; i++) {
		if (config_load(&config, &source, &err) < 0)
			return error_report(&err);
		config_free(config);
	}
	printf("%f\n", since_us(start));
	return 0;
}

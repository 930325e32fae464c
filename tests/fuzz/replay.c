/* Stands in for libFuzzer: feeds a target each file of its corpus, and seeded mutations of it. */
#include "tests/fuzz/target.h"

#include <glob.h>

enum { MUTATIONS = 200, SAMPLE_MAX_BYTES = 1 << 20 };

static void feed(const struct buf *sample, unsigned *seed, int edits)
{
	size_t len = sample->len;
	uint8_t *copy = mem_alloc(len);

	memcpy(copy, buf_text(sample), len);
	for (int i = 0; i < edits && len > 0; i++) {
		size_t at = (size_t)rand_r(seed) % len;
		int how = rand_r(seed) % 8;

		if (how == 0)
			len = at;
		else if (how < 4)
			copy[at] = (uint8_t)rand_r(seed);
		else
			copy[at] = copy[(size_t)rand_r(seed) % len];
	}
	LLVMFuzzerTestOneInput(copy, len);
	free(copy);
}

int main(int argc, char **argv)
{
	char *pattern = mem_printf("%s/*", argc > 1 ? argv[1] : ".");
	unsigned seed = 1;
	struct error err;
	glob_t files;

	if (glob(pattern, 0, NULL, &files) != 0) {
		fprintf(stderr, "no samples match %s\n", pattern);
		exit(1);
	}
	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct buf sample = BUF_INIT;

		if (buf_read_file(&sample, files.gl_pathv[i], SAMPLE_MAX_BYTES, &err) < 0) {
			fprintf(stderr, "%s\n", err.text);
			exit(1);
		}
		for (int round = 0; round <= MUTATIONS; round++)
			feed(&sample, &seed, round ? 1 + round % 4 : 0);
		buf_release(&sample);
	}
	globfree(&files);
	free(pattern);
	return 0;
}

/* bench-decide FOLDER COUNT: the median microseconds of a decision on real commands, with COUNT
 * rules. */
#include "tests/unit/policy/trial.h"

enum { ROUNDS = 5 };

static double now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void *one, const void *other)
{
	return (*(const double *)one > *(const double *)other) -
	       (*(const double *)one < *(const double *)other);
}

/* The rules start as the real commands do, so that look-ups go as deep as they can. */
static char *make_rules(int64_t count)
{
	static const char *const starts[] = { "'git'", "'git', 'diff'", "'go', 'test'", "'rg'",
					      "'sed', '-n'" };
	static const char *const decisions[] = { "allow", "prompt", "forbidden" };
	struct buf text = BUF_INIT;

	for (size_t i = 0; i < (size_t)count; i++)
		buf_printf(&text, "prefix_rule([%s, 'w%zu'], '%s')\n", starts[i % COUNT_OF(starts)],
			   i, decisions[i % COUNT_OF(decisions)]);
	return buf_take(&text);
}

int main(int argc, char **argv)
{
	struct judgement judgement;
	struct trial trial;
	struct error err;
	json_t *lines;
	double *times;
	int64_t count;
	char *rules;
	size_t total;

	if (argc != 3 || text_to_int(argv[2], 0, 1000000, &count, &err) < 0)
		return EXIT_ERROR;
	rules = make_rules(count);
	trial_init(&trial, "", rules);
	lines = trial_lines(argv[1], "commands.jsonl");
	total = ROUNDS * json_array_size(lines);
	times = mem_resize(NULL, total, sizeof(*times));
	for (size_t i = 0; i < total; i++) {
		struct record record;

		trial_record(
			&record,
			trial_command(jsonx_get_text(json_array_get(lines, i % (total / ROUNDS)),
						     "command"),
				      TRIAL_CWD));
		times[i] = -now_us();
		policy_judge(trial.policy, &record, &judgement);
		times[i] += now_us();
		record_release(&record);
	}
	qsort(times, total, sizeof(*times), compare);
	printf("%.2f\n", times[total / 2]);
	free(times);
	free(rules);
	json_decref(lines);
	trial_release(&trial);
	return 0;
}

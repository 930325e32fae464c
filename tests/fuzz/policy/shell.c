/* Any text is read without a fault; nothing is allowed unread; a forbidden first line always holds.
 */
#include "policy/rules/judge.h"
#include "policy/shell/script.h"
#include "tests/fuzz/target.h"
#include "tests/unit/policy/trial.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct trial trial;
	char *text = mem_strndup((const char *)data, size),
	     *behind = mem_printf("git push\n%s", text);
	struct strlist keys = STRLIST_INIT;
	struct judgement judgement;
	struct record record;
	struct script script;

	if (!trial.policy)
		trial_init(&trial, "",
			   "prefix_rule(['git', 'push'], 'forbidden')\nprefix_rule([['make', "
			   "'git', 'env']])");
	trial_record(&record, trial_command(*text ? text : " ", TRIAL_CWD));
	policy_judge(trial.policy, &record, &judgement);
	bool reusable = reuse_keys(trial.policy, &record, &keys);
	script_init_action(&script, &record.action, NULL);
	if (script.error && (trial_result(judgement) > TRIAL_REVIEW || reusable))
		abort();
	if (size < SCRIPT_MAX_BYTES / 8 &&
	    trial_result(trial_judge(&trial, trial_command(behind, TRIAL_CWD))) != TRIAL_FORBID)
		abort();
	script_release(&script);
	record_release(&record);
	strlist_release(&keys);
	free(behind);
	free(text);
	return 0;
}

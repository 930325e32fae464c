/*
 * The rule writer: a helper that lives for one "always" or "never". It parses the new rules with
 * the old, and can read and write only the folder of the user's rules.
 */
#pragma once

/* Its set-up message holds that folder. */
enum rule_writer_message {
	RULE_WRITER_ADD = 1, /* allow, and the heads that remember_rules() takes */
	RULE_WRITER_DONE,
};

/* Serves the supervisor on stdin. */
_Noreturn void rule_writer_serve(void);

/*
 * The pending-approval record. The launching side builds one as JSON; whoever judges it parses it
 * here. Each member is the JSON field of the same name, NULL or zero when it is absent.
 */
#pragma once

#include "policy/action.h"
#include "policy/decision.h"

enum { RECORD_MAX_BYTES = 8 << 20, RECORD_TERMINAL_INPUT_MAX_BYTES = 8000 };

enum category {
	CATEGORY_SANDBOX_APPROVAL,
	CATEGORY_RULES,
	CATEGORY_MCP_ELICITATIONS,
	CATEGORY_REQUEST_PERMISSIONS,
	CATEGORY_SKILL_APPROVAL,
	CATEGORY_COUNT,
};

/* Who settles what the rules leave open: "model", "model_then_person", "person" or "nobody". */
enum asking { ASK_MODEL, ASK_MODEL_THEN_PERSON, ASK_PERSON, ASK_NOBODY };

/* What the sender's own policy already holds against the action. It can only tighten. */
struct restriction {
	bool present;
	enum decision decision; /* never DECISION_ALLOW */
	const char *reason;
	const char *rule; /* file:line */
};

/*
 * What the rules heed in a record's evidence. Zero is the unsafe reading of each, and so is a key
 * with a value of the wrong type.
 */
struct record_facts {
	bool regular;            /* no "irregular": the disk is as the command suggests */
	const char *irregular;   /* otherwise why not, or NULL */
	bool unprotected;        /* no "protected": the path is no control file */
	bool trusted_executable; /* the running program is the one on the launcher's PATH */
	bool no_workspace_code;  /* no "workspace_code": none is known to leave the sandbox */
	bool only_signs;     /* a commit or a tag, with the key that the user has set for that */
	bool agent_asks;     /* like a restriction, it can only tighten */
	bool known;          /* no "unknown" list: nothing is missing from the evidence */
	bool before_push;    /* it lists the refs at a protected push URL of the repository */
	bool push_only_adds; /* each ref of the push is created or fast-forwarded */
	const json_t *secret_files; /* those that it names, which can only tighten */
	const json_t *sends;   /* the files that it sends; an approval is bound to their hashes */
	const json_t *scripts; /* what the command would run; an approval is bound to these */
	/* No JSON sets this: only a run's inspector can know that its deletes lose nothing. */
	bool deletes_are_free;
};

struct record {
	json_t *json; /* owned; everything else is borrowed from it */
	const char *id;
	const char *thread;
	const char *turn;
	struct action action;
	const char *justification;
	json_t *context;  /* checked entries */
	json_t *evidence; /* free-form, but for the facts */
	struct record_facts facts;
	const json_t *privileges; /* phrases that say what an allow gives */
	const json_t *workspace;  /* absolute paths */
	enum category category;
	bool shadow;
	enum asking ask;
	/* The action stays inside a sandbox, so only a forbidden or prompt rule can hold it. */
	bool confined;
	struct restriction restriction;
	const char *failure; /* why the sender could not make it whole, and so has refused it */
	/* Names one process tree, whose refusals enter the windows once per target. */
	const char *command_id;
	const char *machine;
	const char *repository;
	const char *agent;
	json_t *run; /* the run's "id", "mode" and "boundary", kept once for the audit */
};

/* The error names the field. On success the record holds a reference of its own to json. */
MUST_CHECK int record_init(struct record *record, json_t *json, struct error *err);
MUST_CHECK int record_parse(struct record *record, const char *bytes, size_t len,
			    struct error *err);
/* For json that differs from a checked record's only within its texts, such as a masked copy. */
void record_init_like(struct record *record, const struct record *original, json_t *json);
/*
 * A new shallow copy of a record's JSON, with the members of its "masked" in place of its own. Only
 * that may be shown or kept; rules and cache keys read the record itself.
 */
MUST_CHECK json_t *record_show(const json_t *json);
/* Takes evidence, in place of the record's own. */
void record_set_evidence(struct record *record, json_t *evidence);
void record_release(struct record *record);

/* As rules and restrictions spell a decision: "forbidden", "prompt" and "allow". */
extern const char *const record_decision_names[3];
/* The names that JSON uses, by value. */
extern const char *const record_category_names[CATEGORY_COUNT];
extern const char *const record_asking_names[4];

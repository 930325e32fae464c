#include "sandbox/supervisor/inspector_client.h"

#include "policy/base/program.h"
#include "sandbox/supervisor/command.h"

static char *const argv[] = { PROGRAM_SELF, "inspector", NULL };

static void describe(void *arg, struct message *setup)
{
	struct inspector_client *client = arg;

	buf_add(&setup->body, client->setup.body.data, client->setup.body.len);
	setup->fd_count = client->setup.fd_count;
	memcpy(setup->fds, client->setup.fds, sizeof(setup->fds));
	pthread_mutex_lock(&client->lock);
	message_add_text(setup, client->tenant_rules.data);
	pthread_mutex_unlock(&client->lock);
}

void inspector_client_init(struct inspector_client *client, struct terminal *terminal)
{
	pthread_mutex_init(&client->lock, NULL);
	client->helper = helper_new(&(struct helper_options){
		"inspector", argv, client->env.items, describe, client, .terminal = terminal });
}

void inspector_client_release(struct inspector_client *client)
{
	helper_free(client->helper);
	strlist_release(&client->env);
	message_release(&client->setup);
	buf_release(&client->tenant_rules);
}

int inspector_client_inspect(struct inspector_client *client, const json_t *action,
			     const struct command *command, enum inspection_place place,
			     struct inspection *inspection, struct error *err)
{
	struct message message = { .kind = INSPECT_ACTION };
	int rc = -1;

	*inspection = (struct inspection){ 0 };
	message_add_json(&message, action);
	message_add_text(&message, command ? command->executable : NULL);
	message_add_texts(&message, command ? command->variables.items : NULL);
	message_add_int(&message, place);
	if (helper_exchange(client->helper, &message, err) == 0) {
		inspection_take(&message, inspection);
		rc = message_check(&message, err);
	}
	if (rc < 0)
		inspection_release(inspection);
	message_release(&message);
	return rc;
}

int inspector_client_recheck(struct inspector_client *client, const json_t *action,
			     const struct inspection *before, struct error *err)
{
	struct message message = { .kind = INSPECT_AGAIN };

	message_add_json(&message, action);
	message_add_text(&message, NULL);
	message_add_texts(&message, NULL);
	message_add_int(&message, PLACE_ESCALATED);
	inspection_add(&message, before);
	int rc = helper_exchange(client->helper, &message, err);
	message_release(&message);
	return rc;
}

int inspector_client_inspect_lift(struct inspector_client *client, const json_t *action,
				  const char *payload, const struct inspection *before,
				  struct inspection *inspection, struct error *err)
{
	struct message message = { .kind = INSPECT_LIFT };

	message_add_json(&message, action);
	message_add_text(&message, payload);
	message_add_int(&message, before != NULL);
	if (before)
		inspection_add(&message, before);
	int rc = helper_exchange(client->helper, &message, err);
	if (rc == 0 && inspection) {
		inspection_take(&message, inspection);
		rc = message_check(&message, err);
	}
	message_release(&message);
	return rc;
}

char *inspector_client_phrase(struct inspector_client *client, const json_t *action,
			      const char *text)
{
	struct message message = { .kind = INSPECT_PHRASE };

	message_add_json(&message, action);
	message_add_text(&message, text);
	char *phrase = helper_exchange(client->helper, &message, ERROR_IGNORED) == 0
			       ? message_take_copy(&message)
			       : NULL;
	message_release(&message);
	return phrase;
}

char *inspector_client_find_ignored(struct inspector_client *client, const char *path)
{
	struct message message = { .kind = INSPECT_IGNORED };

	message_add_text(&message, path);
	char *ignored = helper_exchange(client->helper, &message, ERROR_IGNORED) == 0
				? message_take_copy(&message)
				: NULL;
	message_release(&message);
	return ignored;
}

int inspector_client_set_tenant_rules(struct inspector_client *client, const json_t *rules,
				      struct error *err)
{
	struct message message = { .kind = INSPECT_TENANT_RULES };

	pthread_mutex_lock(&client->lock);
	buf_set_len(&client->tenant_rules, 0);
	jsonx_dump(&client->tenant_rules, rules);
	pthread_mutex_unlock(&client->lock);
	message_add_text(&message, client->tenant_rules.data);
	int rc = client->setup.body.len ? helper_exchange(client->helper, &message, err) : 0;
	message_release(&message);
	return rc;
}

int inspector_client_judge(struct inspector_client *client, const json_t *subject,
			   const struct strlist *reviewed, struct exec_ruling *ruling,
			   struct error *err)
{
	struct message message = { .kind = reviewed ? INSPECT_EXEC : INSPECT_STEP };
	const size_t count = json_array_size(subject);

	*ruling = (struct exec_ruling){ 0 };
	message_add_json(&message, subject);
	message_add_texts(&message, reviewed ? reviewed->items : NULL);
	int rc = helper_exchange(client->helper, &message, err);
	if (rc == 0) {
		ruling->passes = message_take_flag(&message);
		ruling->index =
			(size_t)message_take_int(&message, 0, count ? (int64_t)count - 1 : 0);
		ruling->grants = message_take_json(&message);
		rc = message_check(&message, err);
	}
	if (rc < 0) {
		json_decref(ruling->grants);
		*ruling = (struct exec_ruling){ 0 };
	}
	message_release(&message);
	return rc;
}

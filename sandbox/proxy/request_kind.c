#include "sandbox/proxy/request_kind.h"

#include "sandbox/proxy/git_request.h"

#define GRAPHQL_PATHS "*/graphql */graphql/ */graphql.json */gql"
#define JSON_TYPES "application/json application/json;charset=utf-8"

static bool is_json_query(const char *body);

/* The POSTs that only read. An API may take any path as a file's name, so the type counts too. */
static const struct reading_post {
	const char *paths;               /* patterns */
	const char *types;               /* in lower case and without spaces */
	bool (*reads)(const char *body); /* given the whole body; NULL if any will do */
} reading_posts[] = {
	{ "*/git-upload-pack", "application/x-git-upload-pack-request", NULL },
	{ "*/objects/batch */locks/verify */info/lfs/verify", GIT_LFS_TYPES,
	  git_request_lfs_reads },
	{ "*/-/npm/v1/security/advisories/bulk */-/npm/v1/security/audits "
	  "*/-/npm/v1/security/audits/quick",
	  JSON_TYPES, NULL },
	{ GRAPHQL_PATHS, JSON_TYPES, is_json_query },
	{ GRAPHQL_PATHS, "application/graphql", graphql_is_query },
};

static const char reading_methods[] = "GET HEAD OPTIONS";

/* Names, in lower case and with "-" for "_", by which servers take another method or path. */
static const char override_headers[] = "*-method *method-override* x-original-ur* x-rewrite-url";
static const char override_parameters[] =
	"-method .method *httpmethod *http-method *method-override*";
/* Any other parameter with "method" in its name overrides if it has one of these values. */
static const char writing_methods[] = "post put patch delete merge";

/* What may come beside a query. Anything else may name a stored operation. */
static const char graphql_keys[] = "query variables operationName";

static bool is_json_query(const char *body)
{
	json_t *json = jsonx_parse_strict(body, strlen(body)), *value;
	const char *query = jsonx_get_text(json, "query"), *key;
	bool reads = query && graphql_is_query(query);

	json_object_foreach (json, key, value)
		reads = reads && text_list_has(graphql_keys, key);
	json_decref(json);
	return reads;
}

/* In place: to lower case, without spaces, and with "-" for "_". */
static char *fold(char *text)
{
	char *to = text;

	for (const char *at = text; *at; at++)
		if (!isspace((unsigned char)*at))
			*to++ = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
	*to = '\0';
	return text;
}

/* For the caller to free. A NUL, at which a server may or may not stop, reads as a backslash. */
static char *decode(const char *bytes, size_t len, bool is_form)
{
	struct buf text = BUF_INIT;
	char *copy = mem_strndup(bytes, len);

	for (char *at = copy; is_form && (at = strchr(at, '+'));)
		*at = ' ';
	url_add_decoded(&text, copy, len);
	free(copy);
	for (size_t i = 0; i < text.len; i++)
		if (!text.data[i])
			text.data[i] = '\\';
	return buf_take(&text);
}

bool request_kind_has_override(const struct strlist *headers)
{
	for (size_t i = 0; i < headers->count; i++)
		if (http_header_matches(headers->items[i], override_headers) &&
		    !http_header_matches(headers->items[i], "access-control-request-method"))
			return true;
	return false;
}

/* Changes both texts. */
static bool parameter_reads(char *name, char *value, bool to_graphql)
{
	if (text_is(name, "query") && graphql_is_query(value))
		return true;
	if (to_graphql)
		return !text_is(name, "query") && text_list_has(graphql_keys, name);
	fold(name);
	fold(value);
	if (text_is(name, "query"))
		return !strstr(value, "mutation") || !strchr(value, '{');
	return !text_list_matches(override_parameters, name) &&
	       !(strstr(name, "method") && text_list_has(writing_methods, value));
}

static bool parameters_read(const char *at, bool to_graphql)
{
	bool reads = true;

	while (reads && *at++) {
		size_t len = strcspn(at, "&;"), name_len = strcspn(at, "&;=");
		size_t skipped = name_len + (name_len < len);
		char *name = decode(at, name_len, true);
		char *value = decode(at + skipped, len - skipped, true);

		reads = !len || parameter_reads(name, value, to_graphql);
		free(name);
		free(value);
		at += len;
	}
	return reads;
}

static const struct reading_post *find_reading_post(const struct http_request *request)
{
	const char *header = http_headers_get(&request->headers, "Content-Type");
	const struct reading_post *found = NULL;

	if (!text_is(request->method, "POST") || !header)
		return NULL;
	char *path = decode(request->path.data, request->path.len, false);
	char *type = fold(mem_strdup(header));
	/* With any of these, a server may end the path elsewhere. */
	bool plain = !strpbrk(path, "?#;%\\\r\n") && !strstr(path, "/..");
	for (size_t i = 0; plain && !found && i < COUNT_OF(reading_posts); i++)
		if (text_list_matches(reading_posts[i].paths, request->path.data) &&
		    text_list_has(reading_posts[i].types, type))
			found = &reading_posts[i];
	free(path);
	free(type);
	return found;
}

size_t request_kind_body_bytes(const struct http_request *request)
{
	const struct reading_post *post = find_reading_post(request);

	return post && post->reads ? GRAPHQL_MAX_BYTES + 1 : PROXY_BODY_START_BYTES;
}

static bool post_reads(const struct http_request *request, const struct buf *content)
{
	const struct reading_post *post = find_reading_post(request);

	if (!post || !post->reads)
		return post;
	return request->body.state == BODY_DONE && content->len <= GRAPHQL_MAX_BYTES &&
	       !http_headers_get(&request->headers, "Content-Encoding") &&
	       text_is_utf8(buf_text(content), content->len) && post->reads(buf_text(content));
}

static bool get_reads(const struct http_request *request, const struct buf *content)
{
	const char *query = strchrnul(request->path.data, '?');
	char *path = fold(decode(request->path.data, (size_t)(query - request->path.data), false));
	bool reads = text_list_has(reading_methods, request->method) && !content->len &&
		     request->body.state == BODY_DONE &&
		     parameters_read(query, text_list_matches(GRAPHQL_PATHS, path));

	free(path);
	return reads;
}

enum request_kind request_kind_of(const struct http_request *request, const struct buf *content)
{
	if (request->websocket || request_kind_has_override(&request->headers))
		return REQUEST_WRITE;
	return get_reads(request, content) || post_reads(request, content) ? REQUEST_READ
									   : REQUEST_WRITE;
}

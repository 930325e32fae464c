#include "sandbox/proxy/git_request.h"

#include "sandbox/proxy/git_push.h"
#include "sandbox/proxy/request_kind.h"
#include "sandbox/proxy/swap.h"

#define SERVICE "git-receive-pack"
#define PUSH_TYPE "application/x-" SERVICE "-request"
#define LISTING_PATH "/info/refs?service=" SERVICE
#define BATCH_PATH "/info/lfs/objects/batch"

enum { OID_DIGITS = 64 };

/* Those that git sends by itself. */
static const char usual_headers[] = "user-agent accept accept-encoding accept-language pragma "
				    "cache-control git-protocol content-type content-length "
				    "connection";

static bool has_only(json_t *object, const char *keys)
{
	const char *key;
	json_t *value;

	json_object_foreach (object, key, value)
		if (!text_list_has(keys, key))
			return false;
	return json_is_object(object);
}

/* A server may take "Operation" for "operation", so no other key passes. */
static json_t *parse_batch(const char *body, const char *operation)
{
	json_t *json = jsonx_parse_strict(body, strlen(body));

	if (has_only(json, "operation objects transfers ref hash_algo") &&
	    text_is(jsonx_get_text(json, "operation"), operation))
		return json;
	json_decref(json);
	return NULL;
}

bool git_request_lfs_reads(const char *body)
{
	json_t *batch = parse_batch(body, "download"),
	       *json = jsonx_parse_strict(body, strlen(body));
	const bool reads =
		batch || has_only(json, "oid size") || has_only(json, "ref cursor limit");

	json_decref(batch);
	json_decref(json);
	return reads;
}

/* Whether a server can only take this much of the path as it stands. */
static bool is_plain(const struct http_request *request, size_t len)
{
	char *path = url_decode(request->path.data, len);
	const bool plain = path && !strpbrk(path, "?#;%\\\r\n") && !strstr(path, "/..") &&
			   !request_kind_has_override(&request->headers);

	free(path);
	return plain;
}

/* The repository is at the first len bytes of the path. */
static json_t *name_repository(const struct proxy_session *session, size_t len)
{
	const bool tls = session->client.tls;
	char host[HOST_PORT_TEXT_SIZE];

	host_port_format(&session->request.destination, tls ? HTTPS_PORT : HTTP_PORT, host);
	return json_pack("{so}", "url",
			 json_sprintf("%s://%s%.*s", tls ? "https" : "http", host, (int)len,
				      session->request.path.data));
}

/* With any other header it is a read like another, since the server may need that one. */
static json_t *read_listing(struct proxy_session *session, const struct strlist *decoys, size_t len)
{
	struct http_request *request = &session->request;
	struct strlist kept = STRLIST_INIT;
	bool usual = is_plain(request, len);

	for (size_t i = 0; usual && i < request->headers.count; i++) {
		const char *line = request->headers.items[i];
		const char *login = http_header_value(line, "Authorization");

		usual = login ? !kept.count && decoys->count == 1 &&
					swap_is_only(login, decoys->items[0])
			      : http_header_matches(line, usual_headers);
		if (login)
			strlist_add(&kept, line);
	}
	if (!usual) {
		strlist_release(&kept);
		return NULL;
	}
	strlist_add_all(&kept, (char *[]){ "User-Agent: git/2 (approvd)", "Accept: */*", NULL });
	if (session->content.len)
		strlist_add_all(
			&kept, (char *[]){ "Content-Type: " PUSH_TYPE, "Content-Length: 4", NULL });
	strlist_release(&request->headers);
	request->headers = kept;
	return name_repository(session, len);
}

/* A client may count its objects for long before the pack begins. */
static int read_refs(struct proxy_session *session, struct git_push *push)
{
	const struct buf *content = &session->content;
	ssize_t used;

	for (;;) {
		const bool whole = session->request.body.state == BODY_DONE;

		used = git_push_parse(push, buf_text(content), content->len, &session->err);
		if (used < 0)
			return -1;
		if (used && !push->has_pack && (size_t)used < content->len)
			return error_set(&session->err, "something follows the refs of the push");
		if (used && (push->has_pack || whole))
			return 0;
		if (whole)
			return error_set(&session->err, "the push ends within its refs");
		json_decref(push->json);
		push->json = NULL;
		if (exchange_read_ahead(session, content->len + 1) < 0)
			return -1;
	}
}

static int read_push(struct proxy_session *session, const struct strlist *decoys,
		     enum request_kind *kind, json_t **result)
{
	const struct http_request *request = &session->request;
	const char *encoding = http_headers_get(&request->headers, "Content-Encoding");
	const size_t len = request->path.len - strlen("/" SERVICE);
	struct git_push push = { .gzipped = encoding };

	if (!text_is(request->method, "POST") || !text_ends(request->path.data, "/" SERVICE) ||
	    !is_plain(request, request->path.len) ||
	    !text_is(http_headers_get(&request->headers, "Content-Type"), PUSH_TYPE) ||
	    (encoding && !text_list_has("gzip x-gzip", encoding)))
		return error_set(&session->err, "it looks like a push, but its method, path or "
						"headers are not those of git's protocol");
	const int rc = read_refs(session, &push);
	if (rc == 0 && json_array_size(json_object_get(push.json, "refs"))) {
		*result = name_repository(session, len);
		json_object_update(*result, push.json);
	} else if (rc == 0 && text_is(session->content.data, "0000")) {
		/* git's probe, to learn of a 401 before it sends a large pack */
		*kind = REQUEST_READ;
		*result = request->chunked ? NULL : read_listing(session, decoys, len);
	}
	json_decref(push.json);
	return rc;
}

static bool is_oid(const char *text, const char *ends)
{
	return text && strspn(text, "0123456789abcdef") == OID_DIGITS &&
	       strchr(ends, text[OID_DIGITS]);
}

/* What is no plain batch stays a write like another. */
static int read_batch(struct proxy_session *session, json_t **push)
{
	const struct http_request *request = &session->request;

	if (request->body.state != BODY_DONE || !is_plain(request, request->path.len) ||
	    http_headers_get(&request->headers, "Content-Encoding") ||
	    !text_is_utf8(buf_text(&session->content), session->content.len))
		return 0;
	json_t *batch = parse_batch(buf_text(&session->content), "upload");
	json_t *objects = json_object_get(batch, "objects"), *object;
	bool plain = json_array_size(objects);
	size_t i;

	json_array_foreach (objects, i, object)
		plain = plain && has_only(object, "oid size") &&
			is_oid(jsonx_get_text(object, "oid"), "") &&
			json_is_integer(json_object_get(object, "size"));
	const bool fits = json_array_size(objects) <= GIT_LFS_MAX_OBJECTS;
	if (plain && fits) {
		*push = name_repository(session, request->path.len - strlen(BATCH_PATH));
		json_object_set(*push, "lfs_objects", objects);
	}
	json_decref(batch);
	return fits ? 0
		    : error_set(&session->err, "the LFS batch has more than %d objects",
				GIT_LFS_MAX_OBJECTS);
}

/* With a credential, only below the repository. A store elsewhere has paths of its own. */
static json_t *read_upload(const struct proxy_session *session, bool lends)
{
	static const char *const folders[] = { "/info/lfs/objects/", "/gitlab-lfs/objects/" };
	const struct http_request *request = &session->request;
	const char *path = request->path.data, *oid = NULL;
	const bool puts = text_is(request->method, "PUT");
	json_t *push = NULL;

	for (size_t i = 0; lends && puts && !push && i < COUNT_OF(folders); i++) {
		const char *folder = strstr(path, folders[i]);

		oid = folder ? folder + strlen(folders[i]) : NULL;
		if (is_oid(oid, "/") &&
		    !oid[OID_DIGITS + strspn(oid + OID_DIGITS, "/0123456789")] &&
		    is_plain(request, request->path.len))
			push = name_repository(session, (size_t)(folder - path));
	}
	if (!lends && (puts || text_ends(path, "/verify")))
		for (oid = path; !push && (oid = strchr(oid, '/'));)
			push = is_oid(++oid, "/?") ? json_object() : NULL;
	if (push)
		json_object_set_new(push, "lfs_objects",
				    json_pack("[{ss%}]", "oid", oid, (size_t)OID_DIGITS));
	return push;
}

/* In any spelling that a server might take for one. */
static bool looks_like_push(const struct http_request *request)
{
	struct buf path = BUF_INIT;
	bool found = false;

	url_add_decoded(&path, request->path.data, strcspn(request->path.data, "?"));
	for (const char *at = buf_text(&path); !found && (at = strcasestr(at, "/" SERVICE)); at++)
		found = strchr("/;?# \t\r\n", at[strlen("/" SERVICE)]);
	for (size_t i = 0; i < request->headers.count; i++)
		found |= http_header_value(request->headers.items[i], "Content-Type") &&
			 strcasestr(request->headers.items[i], SERVICE);
	buf_release(&path);
	return found;
}

int git_request_read(struct proxy_session *session, const struct strlist *decoys,
		     enum request_kind *kind, json_t **push)
{
	const struct http_request *request = &session->request;

	if (*kind == REQUEST_READ) {
		if (text_is(request->method, "GET") && !request->chunked &&
		    text_ends(request->path.data, LISTING_PATH))
			*push = read_listing(session, decoys,
					     request->path.len - strlen(LISTING_PATH));
		return 0;
	}
	if (looks_like_push(request))
		return read_push(session, decoys, kind, push);
	if (text_is(request->method, "POST") && text_ends(request->path.data, BATCH_PATH))
		return read_batch(session, push);
	*push = read_upload(session, decoys->count);
	return 0;
}

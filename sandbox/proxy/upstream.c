#include "sandbox/proxy/upstream.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "sandbox/proxy/dial.h"
#include "sandbox/proxy/http.h"
#include "sandbox/proxy/socks.h"

#include <nettle/base64.h>

enum { HTTP_PROXY_PORT = 80, SOCKS_PORT = 1080 };

static const char *const for_tunnels[] = { "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY",
					   NULL };
static const char *const for_requests[] = { "http_proxy",  "HTTP_PROXY",  "all_proxy", "ALL_PROXY",
					    "https_proxy", "HTTPS_PROXY", NULL };
static const char *const for_exceptions[] = { "no_proxy", "NO_PROXY", NULL };

/* The value of the first that is set, or "". */
static const char *first_set(const char *const *variables, const char **name)
{
	for (; *variables; variables++) {
		const char *value = getenv(*variables);

		*name = *variables;
		if (value && *value)
			return value;
	}
	return "";
}

static void read_login(struct upstream *upstream, const struct url *url)
{
	struct buf *headers = &upstream->headers;
	size_t size;
	char *login;

	url_add_decoded(&upstream->user, url->user.text, url->user.len);
	url_add_decoded(&upstream->password, url->password.text, url->password.len);
	login = mem_printf("%s:%s", buf_text(&upstream->user), buf_text(&upstream->password));
	size = BASE64_ENCODE_RAW_LENGTH(strlen(login));
	buf_add_text(headers, "Proxy-Authorization: Basic ");
	base64_encode_raw(buf_reserve(headers, size), strlen(login), (const uint8_t *)login);
	buf_set_len(headers, headers->len + size);
	buf_add_text(headers, "\r\n");
	free(login);
}

static void read_upstream(struct upstream *upstream, const char *const *variables)
{
	const char *text = first_set(variables, &upstream->variable);
	struct error may_quote_a_password;
	struct url url;
	bool socks;

	if (!*text)
		return;
	upstream->kind = UPSTREAM_UNUSABLE;
	/* With an "@" further on, what was read as the host is the start of a login. */
	if (url_parse(&url, text, strlen(text), &may_quote_a_password) < 0 ||
	    (url.rest.text && strchr(url.rest.text, '@')))
		return;
	socks = url_has_scheme(&url, "socks5") || url_has_scheme(&url, "socks5h");
	if (url.user.text)
		read_login(upstream, &url);
	if ((socks ? upstream->user.len <= UINT8_MAX && upstream->password.len <= UINT8_MAX
		   : !url.scheme.text || url_has_scheme(&url, "http")) &&
	    host_port_from_url(&upstream->target, &url, socks ? SOCKS_PORT : HTTP_PROXY_PORT,
			       &may_quote_a_password) == 0)
		upstream->kind = socks ? UPSTREAM_SOCKS : UPSTREAM_HTTP;
}

void upstreams_init(struct upstreams *upstreams)
{
	const char *name;

	*upstreams =
		(struct upstreams){ .exceptions = mem_strdup(first_set(for_exceptions, &name)) };
	read_upstream(&upstreams->tunnels, for_tunnels);
	read_upstream(&upstreams->requests, for_requests);
}

static void release(struct upstream *upstream)
{
	buf_release(&upstream->user);
	buf_release(&upstream->password);
	buf_release(&upstream->headers);
}

void upstreams_release(struct upstreams *upstreams)
{
	release(&upstreams->tunnels);
	release(&upstreams->requests);
	free(upstreams->exceptions);
}

/* A name with its subdomains, an address or a range of them; the first two may have a port. */
static bool is_exception(char *entry, const struct host_port *target)
{
	char *slash = strchr(entry, '/');
	struct host_port named = { .port = target->port };
	union address address, network;
	struct error unusable;
	size_t len;

	if (text_is(entry, "*"))
		return true;
	entry += strspn(entry, "*.");
	if (slash)
		*slash = '\0';
	if (domain_normalize(entry, named.host, &unusable) < 0 &&
	    host_port_parse(&named, entry, strlen(entry), target->port, &unusable) < 0)
		return false;
	if (slash)
		return target_address(target, &address) && target_address(&named, &network) &&
		       address_within(&address, &network, (unsigned)strtoul(slash + 1, NULL, 10));
	if (named.port != target->port || !text_ends(target->host, named.host))
		return false;
	len = strlen(target->host) - strlen(named.host);
	return len == 0 || target->host[len - 1] == '.';
}

const struct upstream *upstreams_choose(const struct upstreams *upstreams,
					const struct host_port *target, bool tunnel)
{
	const struct upstream *upstream = tunnel ? &upstreams->tunnels : &upstreams->requests;
	bool direct = upstream->kind == UPSTREAM_NONE;
	char *list = mem_printf("localhost,127.0.0.0/8,::1,%s", upstreams->exceptions),
	     *rest = list;

	while (rest && !direct)
		direct = is_exception(strsep(&rest, ", "), target);
	free(list);
	return direct ? NULL : upstream;
}

int upstream_connect(const struct upstream *upstream, struct stream *stream, struct error *err)
{
	struct addresses addresses;

	if (upstream->kind == UPSTREAM_UNUSABLE)
		return error_set(err, "%s is not an http:// or socks5:// URL", upstream->variable);
	if (dial_resolve(&addresses, &upstream->target, stream->stop, STREAM_TIMEOUT_MS, err) < 0 ||
	    dial_connect(stream, &addresses, (struct socket_maker){ 0 }, err) < 0)
		return error_wrap(err, "the proxy in %s", upstream->variable);
	return 0;
}

/* Sends the message, empties it, and reads the answer. */
static int exchange(struct stream *stream, struct buf *message, stream_parser *parser, void *answer,
		    struct error *err)
{
	int rc = stream_write(stream, message->data, message->len, err);

	buf_release(message);
	return rc < 0 ? -1 : stream_parse(stream, parser, answer, err);
}

static int tunnel_http(const struct upstream *upstream, struct stream *stream,
		       const struct host_port *target, struct error *err)
{
	struct buf message = BUF_INIT;
	char host[HOST_PORT_TEXT_SIZE];
	int status;

	host_port_format(target, 0, host);
	buf_printf(&message, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", host, host,
		   buf_text(&upstream->headers));
	if (exchange(stream, &message, http_parse_status, &status, err) < 0)
		return -1;
	return status / 100 == 2 ? 0 : error_set(err, "it answered %d", status);
}

static int tunnel_socks(const struct upstream *upstream, struct stream *stream,
			const struct host_port *target, struct error *err)
{
	struct socks_message request = { SOCKS_CONNECT, *target }, reply;
	struct buf message = BUF_INIT;
	uint8_t answer, methods = upstream->user.len ? 2 : 1;

	buf_add(&message, (uint8_t[]){ SOCKS_VERSION, methods, SOCKS_NO_LOGIN, SOCKS_LOGIN },
		2U + methods);
	if (exchange(stream, &message, socks_parse_pair, &answer, err) < 0)
		return -1;
	if (answer == SOCKS_LOGIN) {
		buf_printf(&message, "%c%c%s%c%s", SOCKS_LOGIN_VERSION, (int)upstream->user.len,
			   buf_text(&upstream->user), (int)upstream->password.len,
			   buf_text(&upstream->password));
		if (exchange(stream, &message, socks_parse_pair, &answer, err) < 0)
			return -1;
	}
	if (answer)
		return error_set(err, "it refused the login");
	socks_add_message(&message, &request);
	if (exchange(stream, &message, socks_parse_message, &reply, err) < 0)
		return -1;
	return reply.code == SOCKS_GRANTED ? 0 : error_set(err, "it answered %d", reply.code);
}

int upstream_tunnel(const struct upstream *upstream, struct stream *stream,
		    const struct host_port *target, struct error *err)
{
	if ((upstream->kind == UPSTREAM_SOCKS ? tunnel_socks : tunnel_http)(upstream, stream,
									    target, err) < 0)
		return error_wrap(err, "the proxy in %s", upstream->variable);
	return 0;
}

#include "sandbox/supervisor/network/upstream_env.h"

#include "policy/base/mem.h"
#include "policy/base/text.h"
#include "sandbox/supervisor/network/ip_address.h"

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

/* A name with its subdomains, an address or a range of them; the first two may have a port. */
static bool is_exception(char *entry, const struct host_port *destination)
{
	char *slash = strchr(entry, '/');
	struct host_port named = { .port = destination->port };
	union ip_address address, network;
	struct error unusable;
	size_t len;

	if (text_is(entry, "*"))
		return true;
	entry += strspn(entry, "*.");
	if (slash)
		*slash = '\0';
	if (domain_normalize(entry, named.host, &unusable) < 0 &&
	    host_port_parse(&named, entry, strlen(entry), destination->port, &unusable) < 0)
		return false;
	if (slash)
		return ip_address_parse(&address, destination) &&
		       ip_address_parse(&network, &named) &&
		       ip_address_within(&address, &network,
					 (unsigned)strtoul(slash + 1, NULL, 10));
	if (named.port != destination->port || !text_ends(destination->host, named.host))
		return false;
	len = strlen(destination->host) - strlen(named.host);
	return len == 0 || destination->host[len - 1] == '.';
}

static bool is_direct(const struct host_port *destination)
{
	const char *name;
	char *list = mem_printf("localhost,127.0.0.0/8,::1,%s", first_set(for_exceptions, &name));
	bool direct = false;

	for (char *rest = list; rest && !direct;)
		direct = is_exception(strsep(&rest, ", "), destination);
	free(list);
	return direct;
}

static bool read_url(struct upstream_env *upstream, const char *text)
{
	struct error may_quote_a_password;
	struct url url;
	bool socks;

	/* With an "@" further on, what was read as the host is the start of a login. */
	if (url_parse(&url, text, strlen(text), &may_quote_a_password) < 0 ||
	    (url.rest.text && strchr(url.rest.text, '@')))
		return false;
	socks = url_has_scheme(&url, "socks5") || url_has_scheme(&url, "socks5h");
	upstream->kind = socks ? UPSTREAM_SOCKS : UPSTREAM_HTTP;
	upstream->has_login = url.user.text;
	url_add_decoded(&upstream->user, url.user.text, url.user.len);
	url_add_decoded(&upstream->password, url.password.text, url.password.len);
	return (socks ? upstream->user.len <= UINT8_MAX && upstream->password.len <= UINT8_MAX
		      : !url.scheme.text || url_has_scheme(&url, "http")) &&
	       host_port_from_url(&upstream->server, &url, socks ? SOCKS_PORT : HTTP_PROXY_PORT,
				  &may_quote_a_password) == 0;
}

int upstream_env_init(struct upstream_env *upstream, const struct proxy_request *request,
		      struct error *err)
{
	const char *name, *url = first_set(request->tunnel ? for_tunnels : for_requests, &name);

	*upstream = (struct upstream_env){ 0 };
	if (!*url || is_direct(&request->destination))
		return 0;
	upstream->variable = name;
	if (!read_url(upstream, url))
		return error_set(err, "%s is not an http:// or socks5:// URL", name);
	return 0;
}

void upstream_env_release(struct upstream_env *upstream)
{
	buf_release(&upstream->user);
	buf_release(&upstream->password);
}

/* Which addresses are private, and which hosts are reached through the host's own proxy. */
#include "sandbox/supervisor/network/tcp_connect.h"

#include <arpa/inet.h>

enum { HTTP_PROXY_PORT = 80, SOCKS_PORT = 1080 };

struct ip_range {
	uint8_t start[16];
	unsigned bits;
	size_t four_at; /* if not 0, the IPv4 address that starts at this byte decides */
};

static const struct ip_range private_four[] = {
	{ { 0 }, 8, 0 },          { { 10 }, 8, 0 },        { { 100, 64 }, 10, 0 },
	{ { 127 }, 8, 0 },        { { 169, 254 }, 16, 0 }, { { 172, 16 }, 12, 0 },
	{ { 192, 0, 0 }, 24, 0 }, { { 192, 168 }, 16, 0 }, { { 198, 18 }, 15, 0 },
	{ { 224 }, 3, 0 },
};

static const struct ip_range private_six[] = {
	{ { 0 }, 96, 0 },                         /* unspecified, loopback, IPv4-compatible */
	{ { [10] = 0xff, 0xff }, 96, 12 },        /* IPv4-mapped */
	{ { 0, 0x64, 0xff, 0x9b }, 96, 12 },      /* NAT64 */
	{ { 0, 0x64, 0xff, 0x9b, 0, 1 }, 48, 0 }, /* local NAT64 */
	{ { 0x20, 0x02 }, 16, 2 },                /* 6to4 */
	{ { 0xfc }, 6, 0 }, /* unique local, link-local, site-local, multicast */
};

static bool shares_bits(const uint8_t *a, const uint8_t *b, unsigned bits)
{
	return memcmp(a, b, bits / 8) == 0 &&
	       (bits % 8 == 0 || (a[bits / 8] ^ b[bits / 8]) >> (8 - bits % 8) == 0);
}

static bool in_ranges(const uint8_t *bytes, const struct ip_range *ranges, size_t count)
{
	for (const struct ip_range *range = ranges; range < ranges + count; range++)
		if (shares_bits(bytes, range->start, range->bits))
			return !range->four_at || in_ranges(bytes + range->four_at, private_four,
							    COUNT_OF(private_four));
	return false;
}

static const uint8_t *bytes_of(const union ip_address *address)
{
	return address->any.sa_family == AF_INET ? (const uint8_t *)&address->four.sin_addr
						 : address->six.sin6_addr.s6_addr;
}

bool ip_address_is_private(const union ip_address *address)
{
	if (address->any.sa_family == AF_INET)
		return in_ranges(bytes_of(address), private_four, COUNT_OF(private_four));
	return in_ranges(bytes_of(address), private_six, COUNT_OF(private_six));
}

/* Whether the address's first bits are those of prefix. */
static bool ip_address_within(const union ip_address *address, const union ip_address *prefix,
			      unsigned bits)
{
	return address->any.sa_family == prefix->any.sa_family &&
	       bits <= (address->any.sa_family == AF_INET ? 32U : 128U) &&
	       shares_bits(bytes_of(address), bytes_of(prefix), bits);
}

bool ip_address_parse(union ip_address *address, const struct host_port *host_port)
{
	uint16_t port = htons((uint16_t)host_port->port);

	*address = (union ip_address){ .six = { .sin6_family = AF_INET6, .sin6_port = port } };
	if (inet_pton(AF_INET6, host_port->host, &address->six.sin6_addr) == 1)
		return true;
	address->four.sin_family = AF_INET;
	return inet_pton(AF_INET, host_port->host, &address->four.sin_addr) == 1;
}

bool ip_host_is_private(const struct host_port *host_port)
{
	union ip_address address;

	if (ip_address_parse(&address, host_port))
		return ip_address_is_private(&address);
	return text_is(host_port->host, "localhost") || text_ends(host_port->host, ".localhost");
}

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
	size_t len = strlen(destination->host) - strlen(named.host);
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

	/* With an "@" further on, what was read as the host is the start of a login. */
	if (url_parse(&url, text, strlen(text), &may_quote_a_password) < 0 ||
	    (url.rest.text && strchr(url.rest.text, '@')))
		return false;
	bool socks = url_has_scheme(&url, "socks5") || url_has_scheme(&url, "socks5h");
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

/* Which addresses are private, and which hosts are reached through the host's own proxy. */
#include "sandbox/connector/tcp_connect.h"

#include <arpa/inet.h>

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

static bool is_exception(const struct upstream_exception *entry,
			 const struct host_port *destination)
{
	const struct host_port *named = &entry->named;
	union ip_address address, network;

	if (entry->is_range)
		return ip_address_parse(&address, destination) &&
		       ip_address_parse(&network, named) &&
		       ip_address_within(&address, &network, entry->bits);
	if ((!entry->any_port && named->port != destination->port) ||
	    !text_ends(destination->host, named->host))
		return false;
	size_t len = strlen(destination->host) - strlen(named->host);
	return len == 0 || destination->host[len - 1] == '.';
}

const struct upstream *destination_upstream(const struct upstream_env *env,
					    const struct proxy_request *request)
{
	static const struct upstream direct = { 0 };

	for (size_t i = 0; i < env->exception_count; i++)
		if (is_exception(&env->exceptions[i], &request->destination))
			return &direct;
	return request->tunnel ? &env->for_tunnels : &env->for_requests;
}

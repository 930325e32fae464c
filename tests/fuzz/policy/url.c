/* A URL's parts cover its text, and its host and port read the same once they are written out. */
#include "policy/domain.h"
#include "tests/fuzz/target.h"

static void hold(bool property)
{
	if (!property)
		abort();
}

static void check_parts(const struct url *url, const char *text, size_t len)
{
	size_t before = (url->scheme.text ? url->scheme.len + 3 : 0) +
			(url->user.text ? url->user.len + 1 : 0) +
			(url->password.text ? url->password.len + 1 : 0);
	const char *end = url->rest.text ? url->rest.text : text + len;

	hold(url->host.text == text + before && end + url->rest.len == text + len);
	hold((url->host.text + url->host.len == end) == (url->port == 0));
	hold(url->port >= 0 && url->port <= UINT16_MAX);
}

static void check_host(const struct url *url)
{
	char text[HOST_PORT_TEXT_SIZE];
	struct host_port first, again;
	struct error err;

	if (host_port_from_url(&first, url, 80, &err) < 0)
		return;
	hold(!strpbrk(first.host, "/\\?#@[] "));
	host_port_format(&first, 0, text);
	hold(host_port_parse(&again, text, strlen(text), 0, &err) == 0);
	hold(strcmp(first.host, again.host) == 0 && first.port == again.port);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *bytes = (const char *)data;
	char *text = mem_strndup(bytes, size), *shown = url_without_login(text);
	struct error err;
	struct url url;

	if (url_parse(&url, bytes, size, &err) == 0) {
		check_parts(&url, bytes, size);
		check_host(&url);
	}
	if (url_parse(&url, shown, strlen(shown), &err) == 0)
		hold(!url.scheme.text || !url.user.text);
	free(url_decode(bytes, size));
	free(shown);
	free(text);
	return 0;
}

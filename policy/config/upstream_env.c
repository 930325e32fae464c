#include "policy/config/upstream_env.h"

enum { HTTP_PROXY_PORT = 80, SOCKS_PORT = 1080 };

static const char *const for_tunnels[] = { "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY",
					   NULL };
static const char *const for_requests[] = { "http_proxy",  "HTTP_PROXY",  "all_proxy", "ALL_PROXY",
					    "https_proxy", "HTTPS_PROXY", NULL };
static const char *const for_exceptions[] = { "no_proxy", "NO_PROXY", NULL };

/* The value of the first that is set, or "". *name is then its name, or NULL. */
static const char *first_set(const char *const *variables, const char **name)
{
	for (; (*name = *variables); variables++) {
		const char *value = getenv(*variables);

		if (value && *value)
			return value;
	}
	return "";
}

/* False if it names nothing. */
static bool read_exception(struct upstream_exception *exception, char *entry)
{
	char *slash = strchr(entry, '/');

	*exception = (struct upstream_exception){ .is_range = slash };
	entry += strspn(entry, "*.");
	if (slash) {
		*slash = '\0';
		exception->bits = (unsigned)strtoul(slash + 1, NULL, 10);
	}
	exception->any_port = domain_normalize(entry, exception->named.host, ERROR_IGNORED) == 0;
	return exception->any_port ||
	       host_port_parse(&exception->named, entry, strlen(entry), 0, ERROR_IGNORED) == 0;
}

/* False if every host is one. */
static bool read_exceptions(struct upstream_env *env)
{
	const char *name;
	char *list = mem_printf("localhost,127.0.0.0/8,::1,%s", first_set(for_exceptions, &name));
	size_t capacity = 0;
	bool all = false;

	for (char *rest = list; rest;) {
		char *entry = strsep(&rest, ", ");

		all |= text_is(entry, "*");
		env->exceptions = mem_grow(env->exceptions, env->exception_count, &capacity,
					   sizeof(*env->exceptions));
		if (read_exception(&env->exceptions[env->exception_count], entry))
			env->exception_count++;
	}
	free(list);
	return !all;
}

static enum upstream_kind read_url(struct upstream *upstream, const char *text)
{
	struct url url;

	/* With an "@" further on, what was read as the host is the start of a login. */
	if (url_parse(&url, text, strlen(text), ERROR_IGNORED) < 0 ||
	    (url.rest.text && strchr(url.rest.text, '@')))
		return UPSTREAM_NONE;
	bool socks = url_has_scheme(&url, "socks5") || url_has_scheme(&url, "socks5h");
	upstream->has_login = url.user.text;
	url_add_decoded(&upstream->user, url.user.text, url.user.len);
	url_add_decoded(&upstream->password, url.password.text, url.password.len);
	if (host_port_from_url(&upstream->server, &url, socks ? SOCKS_PORT : HTTP_PROXY_PORT,
			       ERROR_IGNORED) < 0)
		return UPSTREAM_NONE;
	if (socks && upstream->user.len <= UINT8_MAX && upstream->password.len <= UINT8_MAX)
		return UPSTREAM_SOCKS;
	return !url.scheme.text || url_has_scheme(&url, "http") ? UPSTREAM_HTTP : UPSTREAM_NONE;
}

static void read_upstream(struct upstream *upstream, const char *const *variables)
{
	const char *url = first_set(variables, &upstream->variable);

	if (upstream->variable)
		upstream->kind = read_url(upstream, url);
}

void upstream_env_pass_on(struct strlist *variables)
{
	const char *const *const lists[] = { for_tunnels, for_requests, for_exceptions };

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		const char *name, *value = first_set(lists[i], &name);

		if (name)
			strlist_take(variables, mem_printf("%s=%s", name, value));
	}
}

void upstream_env_init(struct upstream_env *env)
{
	*env = (struct upstream_env){ 0 };
	if (!read_exceptions(env))
		return;
	read_upstream(&env->for_tunnels, for_tunnels);
	read_upstream(&env->for_requests, for_requests);
}

static void release_upstream(struct upstream *upstream)
{
	buf_release(&upstream->user);
	buf_release(&upstream->password);
}

void upstream_env_release(struct upstream_env *env)
{
	release_upstream(&env->for_tunnels);
	release_upstream(&env->for_requests);
	free(env->exceptions);
}

#include "cli/roce_options.h"

#include <ctype.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "cli/command.h"
#include "wire/ip_address.h"

static bool is_ip(const struct ifaddrs *entry)
{
	return entry->ifa_addr && entry->ifa_netmask &&
	       (entry->ifa_addr->sa_family == AF_INET ||
		entry->ifa_addr->sa_family == AF_INET6);
}

static struct ip_subnet subnet_of_entry(const struct ifaddrs *entry)
{
	struct gid address = ip_address_gid(entry->ifa_addr);
	struct gid mask = ip_address_gid(entry->ifa_netmask);
	uint32_t prefix = gid_is_ipv4(&address) ? GID_IPV4_PREFIX : 0;

	for (size_t i = prefix / 8; i < sizeof(mask); i++)
		prefix += __builtin_popcount(mask.raw[i]);
	return ip_subnet_of(&address, prefix);
}

/* How well an interface's address fits the value of --roce. 0 is not at all. */
static int rank(const struct ifaddrs *entry, const char *wanted)
{
	struct gid own = ip_address_gid(entry->ifa_addr), address;
	struct ip_subnet subnet = subnet_of_entry(entry);

	if (ip_address_parse(wanted, &address))
		return 2 * gid_equal(&own, &address) +
		       ((entry->ifa_flags & IFF_LOOPBACK) &&
			gid_is_ipv4(&own) &&
			ip_subnet_contains(&subnet, &address));
	if (strcmp(entry->ifa_name, wanted) != 0)
		return 0;
	if (gid_is_ipv4(&own))
		return 3;
	return IN6_IS_ADDR_LINKLOCAL((struct in6_addr *)&own) ? 1 : 2;
}

static int report_choices(const struct ifaddrs *all, const char *wanted)
{
	char choices[CHOICES_SIZE] = "", name[IF_NAMESIZE + 1];
	const char *cause = if_nametoindex(wanted)
				    ? "has no IP address"
				    : "is not an address or interface of this "
				      "machine";

	for (; all; all = all->ifa_next) {
		struct gid address;

		if (!is_ip(all))
			continue;
		address = ip_address_gid(all->ifa_addr);
		snprintf(name, sizeof(name), "%s ", all->ifa_name);
		choices_add(choices, name, ip_address_format(&address).text);
	}
	return refuse(EXIT_FAILURE, "--roce: '%s' %s. There are: %s", wanted,
		      cause, *choices ? choices : "none");
}

static void take_entry(const struct ifaddrs *entry, const char *wanted,
		       struct roce_settings *settings)
{
	char name[IF_NAMESIZE] = "";

	if (!ip_address_parse(wanted, &settings->address))
		settings->address = ip_address_gid(entry->ifa_addr);
	/* "eth0:1" is a label on eth0. */
	settings->interface_index = if_nametoindex(entry->ifa_name);
	if_indextoname(settings->interface_index, name);
	memcpy(settings->interface, name, sizeof(settings->interface));
	settings->subnets[0] = subnet_of_entry(entry);
}

static int find_interface(const char *wanted, struct roce_settings *settings)
{
	const struct ifaddrs *best = NULL;
	int best_rank = 0, status = 0;
	struct ifaddrs *all;

	if (getifaddrs(&all))
		return refuse(EXIT_FAILURE, "cannot list the interfaces: %m");
	for (const struct ifaddrs *entry = all; entry;
	     entry = entry->ifa_next) {
		if (is_ip(entry) && rank(entry, wanted) > best_rank) {
			best = entry;
			best_rank = rank(entry, wanted);
		}
	}
	if (best)
		take_entry(best, wanted, settings);
	if (!settings->interface_index)
		status = report_choices(all, wanted);
	freeifaddrs(all);
	return status;
}

static bool parse_subnet(const char *text, struct ip_subnet *subnet)
{
	const char *slash = strchrnul(text, '/');
	unsigned long prefix = GID_BITS;
	char part[INET6_ADDRSTRLEN], *end;
	struct gid address;

	if (slash - text >= (ptrdiff_t)sizeof(part))
		return false;
	snprintf(part, sizeof(part), "%.*s", (int)(slash - text), text);
	if (!ip_address_parse(part, &address))
		return false;
	if (*slash) {
		prefix = strtoul(slash + 1, &end, 10);
		if (!isdigit((unsigned char)slash[1]) || *end ||
		    prefix > GID_BITS)
			return false;
		prefix += strchr(part, ':') ? 0 : GID_IPV4_PREFIX;
	}
	*subnet = ip_subnet_of(&address, prefix);
	return prefix <= GID_BITS;
}

static int allow(const char *text, struct roce_settings *settings)
{
	bool v4 = gid_is_ipv4(&settings->address);
	struct ip_subnet subnet;

	if (!parse_subnet(text, &subnet))
		return refuse(EXIT_USAGE,
			      "--allow takes a subnet such as 10.1.0.0/16 or "
			      "2001:db8::/32, or one address, not '%s'",
			      text);
	if (gid_is_ipv4(&subnet.address) != v4)
		return refuse(EXIT_USAGE,
			      "--allow %s: the address of --roce is %s, so "
			      "give an %s subnet",
			      text, ip_address_format(&settings->address).text,
			      v4 ? "IPv4" : "IPv6");
	if (settings->subnet_count == ROCE_MAX_SUBNETS)
		return refuse(EXIT_USAGE, "give --allow %d times at the most",
			      ROCE_MAX_SUBNETS);
	settings->subnets[settings->subnet_count++] = subnet;
	return 0;
}

int roce_options_read(const struct arguments *arguments,
		      struct roce_settings *settings)
{
	const char *wanted = arguments->option[OPTION_ROCE];
	int status;

	*settings = (struct roce_settings){ 0 };
	if (!wanted)
		return arguments->option[OPTION_ALLOW]
			       ? refuse(EXIT_USAGE, "--allow goes with --roce")
			       : 0;
	status = find_interface(wanted, settings);
	for (unsigned int i = 0; !status && i < arguments->given_count; i++)
		if (arguments->given[i].id == OPTION_ALLOW)
			status = allow(arguments->given[i].value, settings);
	/* Without --allow, the first is the interface's own. */
	settings->subnet_count = MAX(settings->subnet_count, 1);
	return status;
}

size_t roce_options_write(const struct roce_settings *settings,
			  struct roce_words *words)
{
	const size_t size = sizeof(words->word[0]);
	uint32_t mapped = gid_is_ipv4(&settings->address) ? GID_IPV4_PREFIX : 0;

	if (!settings->interface_index)
		return 0;
	snprintf(words->word[0], size, "--roce=%s",
		 ip_address_format(&settings->address).text);
	for (uint32_t i = 0; i < settings->subnet_count; i++)
		snprintf(words->word[1 + i], size, "--allow=%s/%u",
			 ip_address_format(&settings->subnets[i].address).text,
			 settings->subnets[i].prefix - mapped);
	return 1 + settings->subnet_count;
}

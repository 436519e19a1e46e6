/*
 * Calls that look up a host. The fabric's hosts come first, as if they were in
 * /etc/hosts. libc then gets the address as text, and builds the result.
 */
#include "preload/host_calls.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "fabric/client.h"
#include "mgmt/cm/addresses.h"
#include "preload/interpose.h"

#define LOOPBACK_NETWORK (INADDR_LOOPBACK & IN_CLASSA_NET)

/* A look-up is no reason to complain of a fabric that has gone. */
const struct fabric *running_fabric(void)
{
	static bool was_found;
	const char *directory = getenv(ENV_FABRIC_DIRECTORY);
	const struct attachment *attachment;
	int saved_errno = errno;

	if (!load_relaxed(&was_found) &&
	    (!directory || access(directory, F_OK))) {
		errno = saved_errno;
		return NULL;
	}
	attachment = fabric_attachment();
	store_relaxed(&was_found, true);
	return attachment ? attachment->fabric : NULL;
}

/* `name`, or its address in `text` if the fabric has it. */
static const char *translate(const char *name, char text[INET_ADDRSTRLEN])
{
	const struct fabric *fabric;
	struct address_owner owner;
	struct in_addr address;

	if (!name || !name_is_valid(name) || !strcasecmp(name, "localhost") ||
	    inet_pton(AF_INET, name, &address))
		return name;
	fabric = running_fabric();
	if (!fabric || !address_find_name(fabric, name, &owner))
		return name;
	address.s_addr = htonl(address_of(fabric, owner));
	return inet_ntop(AF_INET, &address, text, INET_ADDRSTRLEN);
}

bool find_owner(const void *bytes, struct address_owner *owner)
{
	const struct fabric *fabric;
	uint32_t ipv4;

	memcpy(&ipv4, bytes, sizeof(ipv4));
	ipv4 = ntohl(ipv4);
	if ((ipv4 & IN_CLASSA_NET) != LOOPBACK_NETWORK ||
	    (ipv4 & IN_CLASSB_NET) == LOOPBACK_NETWORK)
		return false;
	fabric = running_fabric();
	return fabric && address_find(fabric, ipv4, owner);
}

/* The machine's own addresses, 127.0.0.1 among them, keep their names. */
static bool find_name(const void *bytes, char name[ADDRESS_NAME_SIZE])
{
	struct address_owner owner;

	if (!find_owner(bytes, &owner))
		return false;
	address_name(fabric_attachment()->fabric, owner, name);
	return true;
}

WRAP(int, getaddrinfo, const char *name, const char *service,
     const struct addrinfo *hints, struct addrinfo **result)
{
	char text[INET_ADDRSTRLEN], *canonical;
	struct addrinfo numeric = { 0 };
	int err;

	if ((hints && hints->ai_flags & AI_NUMERICHOST) ||
	    translate(name, text) == name)
		return NEXT(getaddrinfo)(name, service, hints, result);
	if (hints)
		numeric = *hints;
	/* The address is on the loopback interface, which this disregards. */
	numeric.ai_flags &= ~AI_ADDRCONFIG;
	err = NEXT(getaddrinfo)(text, service, &numeric, result);
	canonical = !err && (*result)->ai_canonname ? strdup(name) : NULL;
	if (canonical) {
		free((*result)->ai_canonname);
		(*result)->ai_canonname = canonical;
	}
	return err;
}

WRAP(int, getnameinfo, const struct sockaddr *address, socklen_t size,
     char *host, socklen_t host_size, char *service, socklen_t service_size,
     int flags)
{
	const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
	char name[ADDRESS_NAME_SIZE];

	if (!host || !host_size || flags & NI_NUMERICHOST || !address ||
	    size < sizeof(*ipv4) || address->sa_family != AF_INET ||
	    !find_name(&ipv4->sin_addr, name))
		return NEXT(getnameinfo)(address, size, host, host_size,
					 service, service_size, flags);
	if (strlen(name) >= host_size)
		return EAI_OVERFLOW;
	memcpy(host, name, strlen(name) + 1);
	return NEXT(getnameinfo)(address, size, NULL, 0, service, service_size,
				 flags & ~NI_NAMEREQD);
}

/* What a struct hostent points to. */
struct host_record {
	char *addresses[2];
	struct in_addr address;
	char name[ADDRESS_NAME_SIZE];
};

/* Answer as the _r functions do. */
static int give_entry(const char *name, const void *address,
		      struct hostent *entry, char *buffer, size_t size,
		      struct hostent **result, int *error)
{
	size_t padding = -(uintptr_t)buffer % _Alignof(struct host_record);
	struct host_record *record = (struct host_record *)(buffer + padding);

	if (size < padding + sizeof(*record)) {
		*result = NULL;
		*error = NETDB_INTERNAL;
		return errno = ERANGE;
	}
	*record = (struct host_record){ { (char *)&record->address } };
	memcpy(&record->address, address, sizeof(record->address));
	memcpy(record->name, name, strnlen(name, sizeof(record->name) - 1));
	*entry = (struct hostent){ record->name, &record->addresses[1], AF_INET,
				   sizeof(record->address), record->addresses };
	*result = entry;
	return 0;
}

static struct hostent *static_entry(const char *name, const void *address)
{
	static struct host_record record;
	static struct hostent entry;
	struct hostent *result;

	give_entry(name, address, &entry, (char *)&record, sizeof(record),
		   &result, &h_errno);
	return result;
}

static bool find_address(const char *name, int family, struct in_addr *address)
{
	char text[INET_ADDRSTRLEN];

	return family == AF_INET && translate(name, text) != name &&
	       inet_pton(AF_INET, text, address);
}

WRAP(struct hostent *, gethostbyname, const char *name)
{
	struct in_addr address;

	return find_address(name, AF_INET, &address)
		       ? static_entry(name, &address)
		       : NEXT(gethostbyname)(name);
}

WRAP(struct hostent *, gethostbyname2, const char *name, int family)
{
	struct in_addr address;

	return find_address(name, family, &address)
		       ? static_entry(name, &address)
		       : NEXT(gethostbyname2)(name, family);
}

WRAP(struct hostent *, gethostbyaddr, const void *address, socklen_t size,
     int family)
{
	char name[ADDRESS_NAME_SIZE];

	return family == AF_INET && size == sizeof(struct in_addr) &&
			       find_name(address, name)
		       ? static_entry(name, address)
		       : NEXT(gethostbyaddr)(address, size, family);
}

#define RESULT_PARAMETERS                                                      \
	struct hostent *entry, char *buffer, size_t room,                      \
		struct hostent **result, int *error
#define RESULT_ARGUMENTS entry, buffer, room, result, error

WRAP(int, gethostbyname_r, const char *name, RESULT_PARAMETERS)
{
	struct in_addr address;

	return find_address(name, AF_INET, &address)
		       ? give_entry(name, &address, RESULT_ARGUMENTS)
		       : NEXT(gethostbyname_r)(name, RESULT_ARGUMENTS);
}

WRAP(int, gethostbyname2_r, const char *name, int family, RESULT_PARAMETERS)
{
	struct in_addr address;

	return find_address(name, family, &address)
		       ? give_entry(name, &address, RESULT_ARGUMENTS)
		       : NEXT(gethostbyname2_r)(name, family, RESULT_ARGUMENTS);
}

WRAP(int, gethostbyaddr_r, const void *address, socklen_t size, int family,
     RESULT_PARAMETERS)
{
	char name[ADDRESS_NAME_SIZE];

	return family == AF_INET && size == sizeof(struct in_addr) &&
			       find_name(address, name)
		       ? give_entry(name, address, RESULT_ARGUMENTS)
		       : NEXT(gethostbyaddr_r)(address, size, family,
					       RESULT_ARGUMENTS);
}

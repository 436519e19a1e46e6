#include "cli/ethernet/match_text.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "steering/rss.h"

#define WIDEST_FIELD 16

enum notation {
	/* A bit of `has`. */
	FLAG,
	DECIMAL,
	HEX,
	MAC,
	IP,
	PROTOCOL,
};

struct field {
	const char *name;
	enum notation notation;
	uint8_t offset;
	uint8_t size;
	/*
	 * For a flag, its bit; for a number, how many bits it has if not all.
	 */
	uint8_t bits;
};

#define AT(type, member) offsetof(type, member), sizeof(((type *)0)->member)
#define LAYER(member) AT(struct layer_fields, member)
#define TUNNEL(member) AT(struct tunnel_fields, member)

/* Flags that another field implies are left out. Each list ends in NULL. */
static const struct field layer_fields[] = {
	{ "dst_mac", MAC, LAYER(dest_mac) },
	{ "src_mac", MAC, LAYER(source_mac) },
	{ "vlan", DECIMAL, LAYER(vlan) },
	{ "ethertype", HEX, LAYER(ethertype) },
	{ "mpls", HEX, LAYER(mpls) },
	{ "ipv4", FLAG, LAYER(has), HAS_IPV4 },
	{ "ipv6", FLAG, LAYER(has), HAS_IPV6 },
	{ "src_ip", IP, LAYER(source_ip) },
	{ "dst_ip", IP, LAYER(dest_ip) },
	{ "tos", HEX, LAYER(traffic_class) },
	{ "flow_label", HEX, LAYER(flow_label), 20 },
	{ "protocol", PROTOCOL, LAYER(protocol) },
	{ "src_port", DECIMAL, LAYER(source_port) },
	{ "dst_port", DECIMAL, LAYER(dest_port) },
	{ NULL },
};

static const struct field tunnel_fields[] = {
	{ "vni", DECIMAL, TUNNEL(vni), 24 },
	{ "gre_protocol", HEX, TUNNEL(gre_protocol) },
	{ "gre_key", HEX, TUNNEL(gre_key) },
	{ "mpls", HEX, TUNNEL(mpls) },
	{ NULL },
};

static const char *const protocol_names[UINT8_MAX + 1] = {
	[IPPROTO_ICMP] = "icmp",     [IPPROTO_TCP] = "tcp",
	[IPPROTO_UDP] = "udp",	     [IPPROTO_GRE] = "gre",
	[IPPROTO_ICMPV6] = "icmpv6",
};

static uint32_t number_at(const uint8_t *bytes, size_t size)
{
	uint32_t number = 0;

	for (size_t i = 0; i < size; i++)
		number = number << 8 | bytes[i];
	return number;
}

/* How many ones the mask starts with, or -1 if it has others. */
static int prefix_length(const uint8_t *mask, size_t size)
{
	int length = 0;

	for (int bit = 0; bit < 8 * (int)size; bit++)
		if ((mask[bit / 8] & 0x80 >> bit % 8) && length++ != bit)
			return -1;
	return length;
}

static void print_address(FILE *out, const uint8_t *bytes, size_t size)
{
	char text[INET6_ADDRSTRLEN];

	if (size != MAC_SIZE)
		fputs(inet_ntop(size == sizeof(in_addr_t) ? AF_INET : AF_INET6,
				bytes, text, sizeof(text)),
		      out);
	for (size_t i = 0; size == MAC_SIZE && i < size; i++)
		fprintf(out, i ? ":%02x" : "%02x", bytes[i]);
}

static void print_masked_address(FILE *out, const uint8_t *value,
				 const uint8_t *mask, size_t size)
{
	int prefix = prefix_length(mask, size);

	print_address(out, value, size);
	if (prefix == 8 * (int)size)
		return;
	fputc('/', out);
	if (prefix > 0 && size != MAC_SIZE)
		fprintf(out, "%d", prefix);
	else
		print_address(out, mask, size);
}

static void print_number(FILE *out, const struct field *field, uint32_t value,
			 uint32_t mask)
{
	unsigned int bits = field->bits ?: 8 * field->size;
	bool whole = mask == (1ULL << bits) - 1;

	if (field->notation == PROTOCOL && whole && protocol_names[value]) {
		fprintf(out, " %s", protocol_names[value]);
		return;
	}
	if (field->notation == HEX)
		fprintf(out, " %s 0x%0*x", field->name, (int)bits / 4, value);
	else
		fprintf(out, " %s %u", field->name, value);
	if (!whole)
		fprintf(out, "/%#x", mask);
}

static void print_fields(FILE *out, const struct field *field,
			 const void *values, const void *masks, bool ipv4)
{
	static const uint8_t unmasked[WIDEST_FIELD];

	for (; field->name; field++) {
		const uint8_t *value = (const uint8_t *)values + field->offset;
		const uint8_t *mask = (const uint8_t *)masks + field->offset;
		size_t size = field->notation == IP && ipv4 ? sizeof(in_addr_t)
							    : field->size;

		if (!memcmp(mask, unmasked, size))
			continue;
		if (field->notation == FLAG) {
			if (*value & *mask & field->bits)
				fprintf(out, " %s", field->name);
		} else if (field->notation == MAC || field->notation == IP) {
			fprintf(out, " %s ", field->name);
			print_masked_address(out, value, mask, size);
		} else {
			print_number(out, field, number_at(value, size),
				     number_at(mask, size));
		}
	}
}

static void print_layer(FILE *out, const union flow_key *value,
			const union flow_key *mask, unsigned int layer)
{
	static const struct layer_fields unmasked;

	if (layer == LAYER_INNER &&
	    memcmp(&mask->layers[layer], &unmasked, sizeof(unmasked)))
		fputs(" inner", out);
	print_fields(out, layer_fields, &value->layers[layer],
		     &mask->layers[layer], value->layers[layer].has & HAS_IPV4);
}

json_t *match_text(const union flow_key *value, const union flow_key *mask)
{
	json_t *result = NULL;
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	print_layer(out, value, mask, LAYER_OUTER);
	print_fields(out, tunnel_fields, &value->tunnel, &mask->tunnel, false);
	print_layer(out, value, mask, LAYER_INNER);
	if (!fclose(out))
		result = json_string(length ? text + 1 : "any");
	free(text);
	return result;
}

static const struct hash_field {
	const char *name;
	uint32_t bit;
	uint8_t offset;
	uint8_t size;
} hash_fields[] = {
	{ "inner", IBV_RX_HASH_INNER },
	{ "src_ipv4", IBV_RX_HASH_SRC_IPV4, LAYER(source_ip) },
	{ "dst_ipv4", IBV_RX_HASH_DST_IPV4, LAYER(dest_ip) },
	{ "src_ipv6", IBV_RX_HASH_SRC_IPV6, LAYER(source_ip) },
	{ "dst_ipv6", IBV_RX_HASH_DST_IPV6, LAYER(dest_ip) },
	{ "src_port_tcp", IBV_RX_HASH_SRC_PORT_TCP, LAYER(source_port) },
	{ "dst_port_tcp", IBV_RX_HASH_DST_PORT_TCP, LAYER(dest_port) },
	{ "src_port_udp", IBV_RX_HASH_SRC_PORT_UDP, LAYER(source_port) },
	{ "dst_port_udp", IBV_RX_HASH_DST_PORT_UDP, LAYER(dest_port) },
};

json_t *hash_field_names(uint32_t fields)
{
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(hash_fields); i++)
		if (fields & hash_fields[i].bit)
			json_array_append_new(names,
					      json_string(hash_fields[i].name));
	return names;
}

json_t *hashed_text(const union flow_key *key, uint32_t fields)
{
	union flow_key mask = { 0 };
	uint8_t *layer = (uint8_t *)&mask.layers[rss_layer(fields)];

	if (!(fields & ~IBV_RX_HASH_INNER))
		return json_string("nothing");
	for (size_t i = 0; i < ARRAY_SIZE(hash_fields); i++)
		if (fields & hash_fields[i].bit)
			memset(layer + hash_fields[i].offset, UINT8_MAX,
			       hash_fields[i].size);
	return match_text(key, &mask);
}

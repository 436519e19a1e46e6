/*
 * Send one access-register MAD as mstflint does, with no help from softhca's
 * own tables, and print the status and the register in hexadecimal.
 *
 * usage: access_register smp|vendor LID METHOD REGISTER FIRST_EIGHT_BYTES
 */
#include <endian.h>
#include <err.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VENDOR_CLASS 0x0a
#define ACCESS_REGISTER 0xff52
#define TIMEOUT_MILLISECONDS 5000

struct tlvs {
	__be16 operation_type_and_words;
	uint8_t status;
	uint8_t reserved;
	__be16 register_id;
	uint8_t response_and_method;
	uint8_t class;
	uint8_t transaction[8];
	__be16 register_type_and_words;
	uint8_t reserved2[2];
	uint8_t reg[];
};

static void exchange(int port, void *umad, int class, int lid)
{
	struct umad_hdr *header = umad_get_mad(umad);
	int length = sizeof(struct umad_packet);
	int agent = umad_register(port, class, 1, 0, NULL);

	if (agent < 0)
		errx(1, "cannot register: %s", strerror(-agent));
	*header = (struct umad_hdr){
		.base_version = 1,
		.mgmt_class = class,
		.class_version = 1,
		.method = UMAD_METHOD_SET,
		.tid = htobe64(1),
		.attr_id = htobe16(ACCESS_REGISTER),
	};
	umad_set_addr(umad, lid, class == VENDOR_CLASS, 0, UMAD_QKEY);
	if (umad_send(port, agent, umad, length, TIMEOUT_MILLISECONDS, 0) ||
	    umad_recv(port, umad, &length, 2 * TIMEOUT_MILLISECONDS) < 0 ||
	    umad_status(umad))
		errx(1, "no response");
	if (header->status)
		errx(1, "MAD status %#x", be16toh(header->status));
}

int main(int argc, char **argv)
{
	struct tlvs *tlvs;
	__be64 first_bytes;
	bool is_smp;
	size_t size;
	void *umad;
	int port;

	if (argc != 6)
		errx(2, "five arguments are needed");
	port = umad_open_port(NULL, 0);
	if (port < 0)
		errx(1, "cannot open a port: %s", strerror(-port));
	umad = calloc(1, umad_size() + sizeof(struct umad_packet));
	if (!umad)
		err(1, "calloc");
	is_smp = !strcmp(argv[1], "smp");
	size = is_smp ? 44 : 204;
	tlvs = (void *)((char *)umad_get_mad(umad) + (is_smp ? 64 : 32));
	*tlvs = (struct tlvs){
		.operation_type_and_words = htobe16(1 << 11 | 4),
		.register_id = htobe16(strtoul(argv[4], NULL, 0)),
		.response_and_method = strtoul(argv[3], NULL, 0),
		.class = 1,
		.register_type_and_words = htobe16(3 << 11 | (1 + size / 4)),
	};
	first_bytes = htobe64(strtoull(argv[5], NULL, 16));
	memcpy(tlvs->reg, &first_bytes, sizeof(first_bytes));

	exchange(port, umad, is_smp ? UMAD_CLASS_SUBN_LID_ROUTED : VENDOR_CLASS,
		 strtol(argv[2], NULL, 0));
	if (!(tlvs->response_and_method & 0x80))
		errx(1, "the operation TLV is not a response");
	printf("%u ", tlvs->status);
	for (size_t i = 0; i < size; i++)
		printf("%02x", tlvs->reg[i]);
	putchar('\n');
	free(umad);
	umad_close_port(port);
	return 0;
}

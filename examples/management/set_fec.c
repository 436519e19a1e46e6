/*
 * Choose a link's FEC mode, and list the ports that use it, with libibumad.
 *
 *     softhca run -- set_fec LID PORT none|firecode|rs|ll-rs
 *
 * It enables that mode alone in the port's PortInfoExtended, has the link train
 * again, and asks the SA for the PortInfoExtendedRecords with that mode active.
 */
#include <endian.h>
#include <err.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sm.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TIMEOUT_MS 1000
#define RETRIES 2
#define MAD_SIZE 256
#define TABLE_ROOM (4 << 20)

/* Bytes of PortInfo. The extended speed is a bit for each of FDR to NDR. */
#define PORT_INFO_STATE 32
#define PORT_INFO_PHYSICAL_STATE 33
#define PORT_INFO_EXTENDED_SPEED 62
#define PHYSICAL_STATE_POLLING 2

#define COMPONENT_FEC_ACTIVE (1 << 4)

static const char *const modes[] = { "none", "firecode", "rs", "ll-rs" };

struct port_info_extended {
	__be32 capability_mask;
	__be16 fec_active;
	/* FDR, EDR, HDR and NDR. Bit n stands for modes[n]. */
	struct {
		__be16 supported;
		__be16 enabled;
	} fec[4];
	uint8_t reserved[42];
};

struct port_info_extended_record {
	__be16 lid;
	uint8_t port;
	uint8_t options;
	struct port_info_extended info;
};

static int device;
/* libibumad's header, and then the MAD. */
static void *buffer;

/*
 * Send the MAD in the buffer, and leave its response there. Gives its length.
 */
static int transact(int agent, int lid, int qpn)
{
	struct umad_hdr *header = umad_get_mad(buffer);
	int length = TABLE_ROOM;
	static uint32_t tid;

	header->base_version = UMAD_BASE_VERSION;
	header->tid = htobe64(++tid);
	umad_set_addr(buffer, lid, qpn, 0, qpn ? (int)UMAD_QKEY : 0);
	if (umad_send(device, agent, buffer, MAD_SIZE, TIMEOUT_MS, RETRIES) ||
	    umad_recv(device, buffer, &length, 2 * TIMEOUT_MS * RETRIES) < 0 ||
	    umad_status(buffer))
		errx(1, "LID %d does not answer", lid);
	if (header->status)
		errx(1, "LID %d refuses attribute 0x%x with status 0x%04x", lid,
		     be16toh(header->attr_id), be16toh(header->status));
	return length;
}

/* `data` is sent, and replaced with what comes back. */
static void smp(int agent, int lid, int port, int method, int attribute,
		void *data)
{
	struct umad_smp *mad = umad_get_mad(buffer);

	*mad = (struct umad_smp){ .mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
				  .class_version = 1,
				  .method = method,
				  .attr_id = htobe16(attribute),
				  .attr_mod = htobe32(port) };
	memcpy(mad->data, data, sizeof(mad->data));
	transact(agent, lid, 0);
	memcpy(data, mad->data, sizeof(mad->data));
}

static void set_mode(int lid, int port, int mode)
{
	int agent =
		umad_register(device, UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, NULL);
	struct port_info_extended extended = { 0 };
	uint8_t info[UMAD_LEN_SMP_DATA] = { 0 };
	int speed;

	smp(agent, lid, port, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO, info);
	speed = ffs(info[PORT_INFO_EXTENDED_SPEED] >> 4) - 1;
	if (speed < 0)
		errx(1, "a link below FDR has no FEC");

	/* The other speeds' masks are 0, which leaves them as they are. */
	extended.fec[speed].enabled = htobe16(1 << mode);
	smp(agent, lid, port, UMAD_METHOD_SET, UMAD_SM_ATTR_PORT_INFO_EXT,
	    &extended);

	info[PORT_INFO_STATE] &= 0xf0;
	info[PORT_INFO_PHYSICAL_STATE] = PHYSICAL_STATE_POLLING << 4;
	smp(agent, lid, port, UMAD_METHOD_SET, UMAD_SM_ATTR_PORT_INFO, info);
}

static void list_ports(int sm_lid, int mode)
{
	int agent =
		umad_register(device, UMAD_CLASS_SUBN_ADM,
			      UMAD_SA_CLASS_VERSION, UMAD_RMPP_VERSION, NULL);
	struct port_info_extended_record record = { .info.fec_active =
							    htobe16(mode) };
	struct umad_sa_packet *mad = umad_get_mad(buffer);
	size_t length, stride;

	*mad = (struct umad_sa_packet){
		.mad_hdr = { .mgmt_class = UMAD_CLASS_SUBN_ADM,
			     .class_version = UMAD_SA_CLASS_VERSION,
			     .method = UMAD_SA_METHOD_GET_TABLE,
			     .attr_id =
				     htobe16(UMAD_SA_ATTR_PORT_INFO_EXT_REC) },
		.comp_mask = htobe64(COMPONENT_FEC_ACTIVE),
	};
	memcpy(mad->data, &record, sizeof(record));
	length = transact(agent, sm_lid, 1);
	stride = be16toh(mad->attr_offset) * 8;
	for (size_t at = offsetof(struct umad_sa_packet, data);
	     stride && at + stride <= length; at += stride) {
		memcpy(&record, (char *)mad + at, sizeof(record));
		/* A switch's port 0 has no link. */
		if (record.port)
			printf("LID %u port %u: %s\n", be16toh(record.lid),
			       record.port, modes[mode]);
	}
}

int main(int argc, char **argv)
{
	umad_port_t own;
	int mode = 3;

	while (argc == 4 && mode >= 0 && strcmp(argv[3], modes[mode]))
		mode--;
	if (argc != 4 || mode < 0)
		errx(2, "usage: set_fec LID PORT none|firecode|rs|ll-rs");
	device = umad_open_port(NULL, 0);
	if (device < 0 || umad_get_port(NULL, 0, &own))
		errx(1, "there is no InfiniBand port");
	buffer = umad_alloc(1, umad_size() + TABLE_ROOM);
	if (!buffer)
		errx(1, "out of memory");

	set_mode((int)strtol(argv[1], NULL, 0), (int)strtol(argv[2], NULL, 0),
		 mode);
	list_ports((int)own.sm_lid, mode);

	umad_free(buffer);
	umad_release_port(&own);
	return umad_close_port(device);
}

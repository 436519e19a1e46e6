#include "cli/ethernet/capture_file.h"

#include <inttypes.h>
#include <pcap/pcap.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"

bool capture_file_open(struct capture_file *file, const char *path)
{
	FILE *stream = strcmp(path, "-") ? fopen(path, "re") : stdin;
	char error[PCAP_ERRBUF_SIZE];
	int link_type;

	*file = (struct capture_file){ .path = path };
	if (!stream)
		return refuse(false, "cannot open %s: %m", path);
	file->pcap = pcap_fopen_offline_with_tstamp_precision(
		stream, PCAP_TSTAMP_PRECISION_NANO, error);
	if (!file->pcap) {
		fclose(stream);
		return refuse(false, "cannot read %s as pcap or pcapng: %s",
			      path, error);
	}
	link_type = pcap_datalink(file->pcap);
	if (link_type == DLT_EN10MB)
		return true;
	capture_file_close(file);
	return refuse(false, "the link type of %s is %s, not Ethernet", path,
		      pcap_datalink_val_to_description_or_dlt(link_type));
}

int capture_file_next(struct capture_file *file)
{
	struct pcap_pkthdr *header;
	int result = pcap_next_ex(file->pcap, &header, &file->bytes);

	if (result == PCAP_ERROR_BREAK)
		return 0;
	file->number++;
	if (result != 1)
		return refuse(-1, "%s is damaged at frame %" PRIu64 ": %s",
			      file->path, file->number,
			      pcap_geterr(file->pcap));
	file->length = header->caplen;
	/* At the precision asked for, `tv_usec` holds nanoseconds. */
	file->nanoseconds = header->ts.tv_sec * SECOND + header->ts.tv_usec;
	return 1;
}

void capture_file_close(struct capture_file *file)
{
	pcap_close(file->pcap);
	file->pcap = NULL;
}

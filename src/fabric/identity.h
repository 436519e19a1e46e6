/* What every simulated adapter says that it is: a ConnectX-5. */
#pragma once

#define IDENTITY_IEEE_VENDOR 0x02c9
#define IDENTITY_PCI_VENDOR 0x15b3
#define IDENTITY_PCI_DEVICE 0x1017
#define IDENTITY_HARDWARE_REVISION 0
#define IDENTITY_FIRMWARE_MAJOR 16
#define IDENTITY_FIRMWARE_MINOR 35
#define IDENTITY_FIRMWARE_PATCH 3006
/* The arguments for printf(). */
#define IDENTITY_FIRMWARE_FORMAT                                               \
	"%d.%d.%04d", IDENTITY_FIRMWARE_MAJOR, IDENTITY_FIRMWARE_MINOR,        \
		IDENTITY_FIRMWARE_PATCH
#define IDENTITY_BOARD "SOFTHCA0000001"

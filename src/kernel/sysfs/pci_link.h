/*
 * On Linux an adapter is a link into its PCI function's directory. UCX follows
 * it, and on finding a ConnectX there rings doorbells itself, which is much
 * slower here than its verbs transports. So realpath(3) leads there only when
 * ENV_PCI_LINKS is set.
 */
#pragma once

#include "kernel/sysfs/tree.h"

/* Move `node` to where realpath(3) says that it is. */
void sysfs_follow_pci_link(struct sysfs_node *node);

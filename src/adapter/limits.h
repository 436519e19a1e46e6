/*
 * A ConnectX-5's limits. Counts of objects hold for each opening of a device.
 */
#pragma once

#define MAX_QPS (1U << 18)
#define MAX_WQS (1U << 16)
#define MAX_INDIRECTION_TABLES (1U << 16)
#define MAX_TSO_SIZE (1U << 18)
#define MAX_CQS (1U << 24)
#define MAX_MRS (1U << 24)
#define MAX_MWS (1U << 24)
#define MAX_XRCDS (1U << 24)
#define MAX_DEVICE_MEMORY (128U << 10)
/* In microseconds. */
#define MAX_MODERATION_PERIOD 4095
#define MAX_PDS (1U << 24)
#define MAX_SRQS (1U << 23)
#define MAX_AHS 0x7fffffffU
#define MAX_QUEUE_ENTRIES 32768
#define MAX_CQ_ENTRIES (1U << 22)
#define MAX_SGES 30
#define MAX_SRQ_SGES 31
#define MAX_SEND_WQE_SIZE 1024
#define MAX_RECEIVE_WQE_SIZE 512
#define MAX_MESSAGE_SIZE (1U << 30)
/* READs and atomics that one QP has under way, in either direction. */
#define MAX_FETCHES 16
#define MAX_QPS_PER_GROUP 240
#define ACK_DELAY 16
#define COMPLETION_VECTORS 16
/* Timestamps are CLOCK_MONOTONIC, so a cycle is a nanosecond. */
#define CLOCK_KHZ 1000000

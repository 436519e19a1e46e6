/*
 * One thread carries frames from the device to the switch, and one the other
 * way, because no call waits on both a descriptor and a futex.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/log.h"
#include "cli/background.h"
#include "cli/command.h"
#include "cli/ethernet/ethernet_port.h"
#include "link/pump.h"
#include "link/transit.h"

#define TUN_PATH "/dev/net/tun"
#define IDLE_TICK (20 * MILLISECOND)
#define FULL_RING_PAUSE_US 100

static struct {
	int device;
	/* Guards the rest, and all of link/. */
	pthread_mutex_t lock;
	struct pump pump;
	bool device_gone;
} tap = { .lock = PTHREAD_MUTEX_INITIALIZER };

static int attach_device(const char *name, short flags)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI | flags };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	return ioctl(tap.device, TUNSETIFF, &request) ? errno : 0;
}

static bool open_device(const char *name)
{
	int err;

	/* TUNSETIFF would create a device that does not exist. */
	if (strlen(name) >= IFNAMSIZ || !if_nametoindex(name))
		return refuse(false,
			      "there is no device '%s': make it with "
			      "`ip tuntap add %s mode tap`",
			      name, name);
	tap.device = open(TUN_PATH, O_RDWR | O_CLOEXEC);
	if (tap.device < 0)
		return refuse(false, "cannot open " TUN_PATH ": %m");
	err = attach_device(name, 0);
	if (err == EINVAL)
		err = attach_device(name, IFF_MULTI_QUEUE);
	if (err == EINVAL)
		return refuse(false, "%s is not a TAP device", name);
	return !err ||
	       refuse(false, "cannot attach to %s: %s", name, strerror(err));
}

static void write_frame(const uint8_t *frame, uint32_t length)
{
	/* A device that is down loses the frame, as a cable would. */
	(void)!write(tap.device, frame, length);
}

static bool join_switch(const struct arguments *arguments)
{
	struct request request = { .type = REQUEST_SERVE_ONLY };
	struct target target;
	struct reply reply;
	uint32_t place;
	int err;

	tap.pump.take = write_frame;
	if (!ethernet_attach(&target, arguments) ||
	    !open_device(arguments->operands[0]) || !pump_start(&tap.pump))
		return false;
	close(target.socket);
	err = endpoint_claim(RESOURCE_TAP, &place);
	if (err == -ENOMEM)
		return refuse(false, "a fabric has %u TAP devices at the most",
			      STEERING_TAPS - 1);
	if (!err)
		err = endpoint_call(&request, NULL, &reply, NULL);
	return !err ||
	       refuse(false, "cannot join the switch: %s", strerror(-err));
}

static void switch_frame(const uint8_t *bytes, uint32_t length)
{
	struct frame frame;

	frame_set(&frame, bytes, length);
	pthread_mutex_lock(&tap.lock);
	pump_pass(&tap.pump);
	frames_switch(&tap.pump.source, &frame);
	while (frames_flush(&tap.pump.source, true) ||
	       !transit_admits(tap.pump.source.qpn)) {
		pthread_mutex_unlock(&tap.lock);
		usleep(FULL_RING_PAUSE_US);
		pthread_mutex_lock(&tap.lock);
		pump_pass(&tap.pump);
	}
	pthread_mutex_unlock(&tap.lock);
}

static void *carry_from_device(void *unused)
{
	/* With a byte to spare, a frame that is too long still looks so. */
	uint8_t bytes[FRAME_MAX + 1];
	ssize_t length;

	while ((length = read(tap.device, bytes, sizeof(bytes))) >= 0)
		switch_frame(bytes, length);
	pthread_mutex_lock(&tap.lock);
	tap.device_gone = true;
	pthread_mutex_unlock(&tap.lock);
	return NULL;
}

/* It returns with the lock held, so that the other thread does no more. */
static void carry_to_device(void)
{
	for (;;) {
		bool worked;

		pump_announce_sleep();
		pthread_mutex_lock(&tap.lock);
		worked = pump_pass(&tap.pump);
		if (endpoint.daemon_lost || tap.device_gone)
			return;
		pthread_mutex_unlock(&tap.lock);
		pump_sleep(worked ? 0 : IDLE_TICK);
	}
}

static int serve(const struct arguments *arguments)
{
	pthread_t thread;
	int err;

	if (!join_switch(arguments))
		return EXIT_FAILURE;
	err = pthread_create(&thread, NULL, carry_from_device, NULL);
	if (err)
		return refuse(EXIT_FAILURE, "cannot start a thread: %s",
			      strerror(err));
	printf("%s is on the Ethernet switch, served by process %d\n",
	       arguments->operands[0], getpid());
	fflush(stdout);
	background_ready();
	carry_to_device();
	return EXIT_SUCCESS;
}

static int run_tap(const struct arguments *arguments)
{
	if (!arguments->operands[0] || arguments->operands[1])
		return refuse(EXIT_USAGE,
			      "`tap` needs the name of one TAP device");
	if (arguments->option[OPTION_FOREGROUND])
		return serve(arguments);
	/* A member's mappings do not survive a fork, so the child joins. */
	return background_start(serve, arguments);
}

const struct command tap_command = {
	.name = "tap",
	.usage = "[OPTION]... NAME",
	.summary = "Join an existing TAP device to the Ethernet switch",
	.options = TAKES(FABRIC) | TAKES(FOREGROUND),
	.operands = OPERANDS_WORDS,
	.run = run_tap,
};

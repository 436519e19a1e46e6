softhca(1)

# NAME

softhca - an mlx5-compatible RDMA adapter and its fabric, in user space

# SYNOPSIS

*softhca run* [*--fabric* _NAME_ | *--private*] [*--topology* _FILE_] [*--adapters* _N_] [*--sm* _WHICH_] [*--roce* _ADDRESS_ [*--allow* _CIDR_]...] [*--host* _HOST_] [*--mpi*] [*--ucx-mlx5*] [*--no-direct*] [*--no-inline*] [*--quiet*] [*--log* _FILE_] [*--check* [*--ignore* _KINDS_]] [*--fault* _FAULT_]... [*--time-scale* _FACTOR_] [*--capture* _FILE_] [*--*] _COMMAND_...

*softhca up* [*--fabric* _NAME_] [*--topology* _FILE_] [*--adapters* _N_] [*--sm* _WHICH_] [*--roce* _ADDRESS_ [*--allow* _CIDR_]...] [*--foreground*]

*softhca down* [*--fabric* _NAME_]

*softhca status* [*--fabric* _NAME_] [*--all*] [*--json*]

*softhca top* [*--fabric* _NAME_] [*--port* _PORT_|_NODE_] [*--all*] [*--interval* _SECONDS_] [*--count* _N_] [*--json*]

*softhca graph* [*--fabric* _NAME_] [*--write* _FILE_] [*--format* _FORMAT_] [*--route* _FROM_,_TO_] [*--interval* _SECONDS_]

*softhca env* [*--fabric* _NAME_] [*--host* _HOST_] [*--mpi*] [*--ucx-mlx5*] [*--no-direct*] [*--no-inline*] [*--quiet*] [*--log* _FILE_]

*softhca doctor*

*softhca link* [*--fabric* _NAME_] [*--json*] _PORT_|_NODE_ [*up* | *down* | *reset* | *unplug* | *plug* [_PORT_] | *set* _KEY_=_VALUE_...]

*softhca route* [*--fabric* _NAME_] _PORT_|_LID_ _PORT_|_LID_

*softhca topology* [*--fabric* _NAME_]

*softhca fault* [*--fabric* _NAME_] *add* _FAULT_ [*--port* _PORT_] [*--qp* _N_] [*--opcode* _OP_] [*--probability* _P_] [*--after* _N_] [*--count* _N_] [*--seed* _S_] | *list* | *clear*

*softhca capture* [*--fabric* _NAME_] *-w* _FILE_ [*--port* _PORT_] [*--count* _N_]

*softhca counter* [*--fabric* _NAME_] *get* [*--json*] _PORT_ [_COUNTER_] | *set* _PORT_ _COUNTER_ _VALUE_

*softhca reg* [*--fabric* _NAME_] *PPCNT* _PORT_ *--group* _N_ [*--json*] [*--clear*]

*softhca sysfs* [*--fabric* _NAME_] [*--host* _HOST_] _DIRECTORY_

*softhca flows* [*--fabric* _NAME_] [*--json*] [*--explain* _FILE_ [*--port* _PORT_]]

*softhca replay* [*--fabric* _NAME_] [*--port* _PORT_] [*--timed*] [*--loop* _N_] _FILE_

*softhca tap* [*--fabric* _NAME_] [*--foreground*] _DEVICE_

# DESCRIPTION

softhca runs unmodified RDMA programs, and the unmodified rdma-core, with no
root, kernel module or hardware. A preloaded library plays the kernel and the
adapter. One daemon for each fabric keeps its hosts, ports and routes.

Without *--topology*, a fabric has one InfiniBand switch, one Ethernet switch
and up to 254 hosts. Each host has *mlx5_0* (InfiniBand) and *mlx5_1*
(Ethernet), with one active port of 100 Gb/s each. The default host is *node0*,
at 127.0.0.1. Others are plugged in on first use, and get 127.1.0.1, 127.1.0.2
and so on.

For rdma_cm, a host's name leads to its Ethernet adapter, and _HOST_*-ib0* to its
InfiniBand one. On every host 127.0.0.1 means that host, so others reach *node0*
at 127.1.0.0. *status* lists these addresses, and who listens on them.

A _PORT_ is _NODE_/_NUMBER_. A _NODE_ is a device of this host, _HOST_/_DEVICE_,
a GUID that starts with 0x, or a description that only one node has.

A fabric belongs to one user. Its programs trust each other with their memory.

# COMMANDS

*run*
	Execute _COMMAND_ on a fabric. The process, its exit status, signals and
	descriptors are _COMMAND_'s own. A fabric that is not running is started,
	and ends two seconds after its last _COMMAND_, and the last process with
	an open device, have gone. Static and setuid programs do not load the
	library, and get a message that says so.

*up*
	Start a fabric that stays until *down*, or make a running one stay.

*down*
	End a fabric, and return once it has gone. Programs still on it get
	*IBV_EVENT_DEVICE_FATAL*. It is not an error if none is running.

*status*
	Show the daemon's pid, the links that are down or noisy, and each host's
	address, ports, traffic and processes with an open device.

*top*
	Watch ports, QPs and steering rules, with their rates, errors and
	processes. *Tab* chooses a table, the arrow and page keys scroll it, *s*
	changes the order, *a* shows all ports, *Space* pauses and *q* quits.
	Without a terminal, or with *--json*, it prints one report.

*graph*
	Draw the fabric on standard output, or in the file given to *--write*.
	Cables are blue by their load, red with errors, and black unless ACTIVE.

*env*
	Print shell commands that put all later programs on a running fabric.
	They do not keep the fabric running, so use *up* first.

*doctor*
	Try what softhca needs of this machine: its library, shared memory, direct
	access, a fabric, rdma-core and its mlx5 provider. Each lack comes with
	its remedy. It fails only for one that keeps programs from running.

*link*
	Show or change the link of a port, or those of all ports of a node, and
	return once the fabric has settled. *down* disables the port, *up*
	enables both ends, and *reset* trains the link again. *unplug* pulls the
	cable, and *plug* puts it back or into the free port named.

*link* _PORT_ *set*
	For both ends: *speed*=SDR to NDR, *width*=1x, 2x, 4x, 8x or 12x,
	*fec*=none, firecode, rs, ll-rs or auto, and *ber*, a bit error rate from
	0 to 0.5. For this end: *lid*, *lmc*, *guid*, and *mad-loss*, the share of
	arriving management packets that are lost, of all attributes or of
	*mad-attribute*.

*route*
	Show the cables that data takes between two adapter ports. It fails if
	the forwarding tables do not lead there.

*topology*
	Print the InfiniBand nodes and cables in a form that *--topology* reads.

*fault add* *drop* | *corrupt* | *duplicate* | *reorder* [_N_] | *delay* _TIME_ | *rate* _RATE_
	Do that to the packets of a running fabric. _N_ packets overtake one that
	is reordered. _TIME_ is such as *500us*, and _RATE_ such as *100mbit*. A
	rule replaces one of its kind that chooses the same packets.

*fault add* *completion* _STATUS_ | *event* _EVENT_ | *fatal* | *verb* _VERB_ [_ERRNO_]
	Fail a work request, raise an async event, fail the device, or fail a call.
	The names are those of libibverbs, such as *RETRY_EXC_ERR*, *PORT_ERR* and
	*reg_mr*. Without *--count* or *--probability*, that happens once.

*fault list*, *fault clear*
	Show the rules and their hits; remove them all.

*capture*
	Write a running fabric's packets as pcapng, until a signal or the end of
	the fabric. Then say how many were written, and how many dropped.

*counter get*, *counter set*
	Show one or all of a port's counters; set one, up to 2^63 - 1. A
	_COUNTER_ is named as in sysfs or as by *perfquery*(8).

*reg PPCNT*
	Show one group of a port's PPCNT register, by the register's field names.

*sysfs*
	Copy a host's sysfs tree to _DIRECTORY_/class, and refresh it twice a
	second until killed. This is for programs that bypass libc.

*flows*
	Show the steering rules with their hits, the RSS tables with each queue's
	share, and dropped frames by reason.

*replay*
	Deliver every frame of a pcap or pcapng file, or of standard input for
	*-*, to an Ethernet port, whatever its addresses. It waits for room, and
	ends when the adapter has taken every frame.

*tap*
	Join an existing TAP device to the Ethernet switch, and return. Frames
	are carried until the fabric or the device ends. It does not keep the
	fabric running.

# OPTIONS

*--fabric* _NAME_
	The fabric. The default is that of the enclosing *run* or *env*, or else
	*default*. A name has 1 to 63 letters, digits, dots, underscores and
	dashes, and does not start with a dot or a dash.

*--private*
	Use a new fabric, which ends as soon as _COMMAND_ and the last process
	with an open device have gone.

*--topology* _FILE_ | *fat-tree:*_HOSTS_ | *torus:*_XxYxZ_
	Make the fabric from the output of *ibnetdiscover*(8) or an ibsim net
	file, or generate one with the hosts *node0001*, *node0002* and so on.
	In a file, adapters described as "HOST DEVICE" make up that host, and any
	other is a host named by its GUID. The first adapter's host is the
	default, and no host can be added. It is an error if a fabric in use has
	another topology or *--sm*.

*--adapters* _N_
	Give each generated host 1 to 16 adapters. The default is 1.

*--sm* *builtin* | *none*
	With *none*, InfiniBand ports wait in INIT for a subnet manager such as
	*opensm*(8).

*--host* _HOST_
	The simulated host, named by the same rule as a fabric. The default is
	that of the enclosing *run* or *env*, or else *node0*. Each process
	replaces *%r* by its own rank: the first that is set of
	*OMPI_COMM_WORLD_RANK*, *PMIX_RANK*, *PMI_RANK* and *SLURM_PROCID*, or 0.
	The hosts of a topology also go by their numbers, from 0.

*--mpi*
	For a launcher such as *mpirun*: put each rank on its own host, and its
	traffic on the fabric. The default of *--host* becomes *node%r*, or *%r* on
	a topology. Variables of Open MPI and UCX are set, unless they are set
	already. *softhca env --mpi* lists them.

*--ucx-mlx5*
	Let UCX use *rc_mlx5* and *ud_mlx5*, which ring doorbells themselves.
	They are slower here than *rc_verbs* and *ud_verbs*.

*--roce* _ADDRESS_|_INTERFACE_
	Attach *mlx5_1* of the default host to an IPv4 or IPv6 address of this
	machine, and speak RoCEv2 on its UDP port 4791. The address becomes GID 3,
	and the port's MTU follows the interface. With *--mpi*, ranks stay on the
	default host and UCX uses this port.

*--allow* _CIDR_
	Talk to this subnet, in place of the interface's own. It may be given 32
	times. RoCE has no authentication, so allow only machines that you trust.

*--no-direct*
	Give peers no access to the program's memory, so that all data goes
	through shared buffers.

*--no-inline*
	Drive the adapter from its own thread only, and never from the program's
	calls. This is slower.

*--quiet*
	Do not explain failures on standard error. Findings of *--check*, and
	softhca's own trouble, are still printed.

*--log* _FILE_
	Also append each message to _FILE_, as one JSON object a line.

*--check*
	Report bugs that hardware hides, in _COMMAND_ and all that it starts, and
	hold send completions back until the program waits for them. *run* stays
	as _COMMAND_'s parent and passes signals on. It overrides *--no-inline*.

*--ignore* _KINDS_
	The findings not to report, separated by commas: *buffer*, *memory*,
	*cq*, *leak*, *memlock*, *hardware* and *privilege*.

*--foreground*
	Serve in this process, until *down*, SIGTERM, SIGINT or SIGHUP. It prints
	one line when ready. With it, *up* fails if the fabric is running.

*--all*
	Show idle hosts too when there are more than 32. JSON always has them.
	For *top*, show idle ports too.

*--interval* _SECONDS_
	From 0.01 to 3600. For *top*, the time between reports, which is 1 by
	default. With it, *graph* draws what happens in that time, and not the
	counters' totals.

*--format* *svg* | *dot*
	The default follows the file's name, and is otherwise *svg*, for which
	Graphviz's *dot*(1) must be installed.

*--route* _FROM_,_TO_
	Highlight the route between two adapters, each a _PORT_ or a LID.

*--json*
	Print JSON.

*--probability* _P_
	The share that a rule hits: above 0, and at most 1, which is the default.

*--seed* _S_
	The whole number that decides which are hit. The default is 1.

*--qp* _N_
	Only packets from or to this QP, or only its requests.

*--opcode* _OP_[,_OP_]...
	Only *send*, *write*, *read*, *atomic*, *compare_swap*, *fetch_add*,
	*read_response*, *atomic_response*, *ack*, *nak*, *frame*, *mad* or *recv*.
	A rule hits the last two only when they are named.

*--after* _N_
	Let the first _N_ that a rule chooses pass.

*--count* _N_
	Stop after _N_ hits of a rule, or _N_ captured packets. *top* prints _N_
	reports as text, and for 0 goes on until the fabric ends.

*--fault* _FAULT_
	A rule as for *fault add*, in one argument, which lasts as long as
	_COMMAND_. It may be repeated.

*--time-scale* _FACTOR_
	Multiply RC's acknowledgement and RNR timers, and those of rdma_cm, by
	0.000001 to 1000.

*--capture* _FILE_
	Capture the whole fabric for as long as _COMMAND_ runs. *run* stays as its
	parent, as for *--check*.

*-w*, *--write* _FILE_
	Where *capture* or *graph* writes. *-* is standard output.

*--group* _N_
	0x20 for the InfiniBand port counters, 0x12 for the physical layer, or 0
	for IEEE 802.3.

*--clear*
	Clear the group's counters once they are read.

*--explain* _FILE_
	Say for each frame of a capture which rule takes it, the hashed fields,
	the hash and the queue. Nothing is delivered or counted.

*--port* _PORT_
	For *replay* and *flows --explain*, the Ethernet port; the default is
	*mlx5_1/1*. For *fault*, *capture* and *top*, only what passes this port;
	the default is the whole fabric.

*--timed*
	Keep the gaps between the capture's frames.

*--loop* _N_
	Play the capture _N_ times, or for ever if _N_ is 0.

*-h*, *--help*, *--version*
	Print the help or the version.

# ENVIRONMENT

*SOFTHCA_RUNTIME_DIR*
	Where fabrics live. It is made if missing. It must be the user's own
	directory, with mode 0700, and not a symbolic link.

*SOFTHCA_FABRIC_DIR*, *SOFTHCA_HOST*, *SOFTHCA_NO_DIRECT*, *SOFTHCA_NO_INLINE*
	Set by *run* and *env*, and read by the library and by nested commands.
	The last two are on unless empty or 0.

*SOFTHCA_QUIET*, *SOFTHCA_LOG*, *SOFTHCA_CHECK*, *SOFTHCA_CHECK_IGNORE*
	Carry *--quiet*, *--log*, *--check* and *--ignore* to the library.
	*SOFTHCA_CHECK=1* reports findings and leaves the exit status alone.

*SOFTHCA_TIME_SCALE_PPM*, *SOFTHCA_PCI_LINKS*
	Carry *--time-scale*, in millionths, and *--ucx-mlx5* to the library.

*UCX_FENCE_MODE*, *UCX_WARN_UNUSED_ENV_VARS*
	Unless they are set, *run* and *env* make them *weak* and *n*. UCX's
	strong fence needs DEVX, and older UCX lacks the first variable.

*LD_PRELOAD*
	*run* and *env* put the library first, behind only a sanitizer's runtime
	that is listed first, and keep the other entries. The library's path can
	hold no space or colon.

# FILES

_/dev/shm/softhca-UID/NAME_
	A fabric's directory, unless *SOFTHCA_RUNTIME_DIR* is set. The daemon
	removes it when it ends. After a daemon is killed, the next *run*, *up*
	or *down* for that fabric does.

_share/doc/softhca/_
	The guides and examples, under the installation's prefix.

_libsofthca.so_
	Looked for beside the command, then in _softhca/_ of the installation's
	library directory.

# EXIT STATUS

*0*
	Success. Once _COMMAND_ runs, the status is its own.

*1*
	A failure, such as a fabric that is not running, or a daemon that has not
	answered in five seconds.

*2*
	Wrong usage.

*3*
	_COMMAND_ succeeded, and *--check* found something.

*126*, *127*
	_COMMAND_ cannot be executed; it was not found.

# EXAMPLES

Measure latency between two hosts, from two terminals:

```
softhca run --host a -- ib_send_lat
softhca run --host b -- ib_send_lat a
```

Run a test suite on a fabric of its own:

```
softhca run --private -- make check
```

Put a shell on a fabric that loses one packet in a hundred:

```
softhca up --fabric lossy
eval "$(softhca env --fabric lossy)"
softhca fault add drop --probability 0.01
```

# SEE ALSO

*ibv_devinfo*(1), *ibv_rc_pingpong*(1), *ld.so*(8)

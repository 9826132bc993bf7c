# Known error messages, with what each means and what to do about it. The first entry that matches a line wins, so
# specific entries come before general ones. Each has sample lines in test/fixtures/known_errors.tsv.
#
#   id            the entry's name.
#   signs         texts that identify the message. The pieces between " ... " must occur in one line, in that order and
#                 case. A piece that ends in a digit does not match before another digit. The first piece has at least
#                 4 characters. No sign may match a line of a healthy run.
#   host_after    optional: texts that directly precede the host's name. Otherwise the line's prefix gives the host.
#   device_after  optional: the same for the device. "hca " is always tried.
#   blames        host: the machine that printed the line, or that it names. path: either end, or what lies between.
#                 peer: an echo of a failure elsewhere, shown only if nothing better is found. job: the command, the
#                 environment or the build.
#   action        retest, configure, reboot or repair.
#   survivable    optional: true if the job can go on, perhaps slower. Otherwise the message means that a run failed.
#   meaning       printed after the host and the device; it starts in lower case and has no final full stop.
#   check         a shell command that shows the cause.
#   source        where the wording of the signs was confirmed. Shakedown's own messages are not cited.
#
# vendor_codes explains the mlx5 syndromes that are printed as "vendor err 129" or "syndrom 0x81".
errors:
  # Retries. They quote the text of a failure, so they come before it.
  - id: verbs_retried
    signs: ["Call to ibv_modify_qp failed ... retrying"]
    device_after: ["on dev "]
    blames: path
    action: retest
    survivable: true
    meaning: "NCCL had to repeat the set-up of a connection, most often because the address of the peer was slow to
      resolve"
    check: "ip neigh; show_gids"
    source: "NCCL, src/misc/ibvwrap.cc"
  - id: verbs_failover
    signs: ["NCCL INFO ... Got completion with error (devIndex=", "NCCL INFO ... Work completion error on recovery CQ"]
    blames: path
    action: repair
    survivable: true
    meaning: "a transfer failed on one adapter, and NCCL tried to carry on with another"
    check: "ibstat; dmesg -T | grep -i mlx5"
    source: "NCCL, src/transport/net_ib/p2p_resiliency.cc and p2p_resiliency_recovery.cc"

  # Completion statuses of verbs, as NCCL, perftest, UCX and rdma_matrix print them.
  - id: retry_exceeded
    signs: ["Got completion ... status=12", "Got completion ... with error 12", "IBV_WC_RETRY_EXC_ERR",
            "transport retry counter exceeded", "Failed status 12:", "(synd 0x15 vend"]
    blames: path
    action: repair
    meaning: "the adapter got no answer from its peer. On RoCE check the GID index first; otherwise a link, a route or
      the peer is down"
    check: "show_gids; ibstat"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c"
  - id: receiver_not_ready
    signs: ["Got completion ... status=13", "Got completion ... with error 13", "Got completion ... (13) opcode=",
            "Failed status-RNR retry counter exceeded", "a message failed: RNR retry counter exceeded",
            "Failed status 13:", "(synd 0x16 vend"]
    blames: path
    action: retest
    meaning: "the peer answered but had no receive buffer ready, so its process has stalled or fallen far behind"
    check: "rdma statistic"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c"
  - id: local_protection
    signs: ["Got completion ... status=4", "Got completion ... with error 4", "Got completion ... (4) opcode=",
            "Failed status-local protection error", "a message failed: local protection error", "Failed status 4:",
            "(synd 0x4 vend"]
    blames: host
    action: configure
    meaning: "the adapter was denied access to local memory. With GPU memory the usual cause is that ACS or the IOMMU
      blocks GPUDirect"
    check: "sudo lspci -vvv | grep ACSCtl; cat /proc/cmdline"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c; NVIDIA/nccl issue 928"
  - id: local_length
    signs: ["Got completion ... status=1", "Got completion ... with error 1", "Got completion ... (1) opcode=",
            "Failed status-local length error", "a message failed: local length error", "Failed status 1:",
            "(synd 0x1 vend"]
    blames: job
    action: configure
    meaning: "a message was larger than its receive buffer or than the port allows. The two ends probably differ in
      sizes or settings"
    check: "env | grep ^NCCL_; ibv_devinfo -v | grep max_msg_sz"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c"
  - id: local_operation
    signs: ["Got completion ... status=2", "Got completion ... with error 2", "Got completion ... (2) opcode=",
            "Failed status-local QP operation error", "a message failed: local QP operation error", "Failed status 2:",
            "(synd 0x2 vend", "Got completion ... status=6", "Got completion ... with error 6",
            "Got completion ... (6) opcode=", "Failed status-memory management operation error",
            "a message failed: memory management operation error", "Failed status 6:", "(synd 0x6 vend"]
    blames: host
    action: retest
    meaning: "the adapter rejected a request from its own host, which points at the driver, the firmware or the program"
    check: "dmesg -T | grep -i mlx5; ibv_devinfo | grep fw_ver"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c"
  - id: bad_response
    signs: ["Got completion ... status=7", "Got completion ... with error 7", "Got completion ... (7) opcode=",
            "Failed status-bad response error", "a message failed: bad response error", "Failed status 7:",
            "(synd 0x10 vend"]
    blames: path
    action: retest
    meaning: "the peer's answer did not fit the request. Compare the firmware of the two adapters"
    check: "ibv_devinfo | grep fw_ver"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c"
  - id: local_access
    signs: ["Got completion ... status=8", "Got completion ... with error 8", "Got completion ... (8) opcode=",
            "Failed status-local access error", "a message failed: local access error", "Failed status 8:",
            "(synd 0x11 vend"]
    blames: host
    action: retest
    meaning: "an incoming write was aimed at memory that this host had not opened to it"
    check: "dmesg -T | grep -i mlx5"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c"
  - id: remote_invalid_request
    signs: ["Got completion ... status=9", "Got completion ... with error 9", "Got completion ... (9) opcode=",
            "Failed status-remote invalid request error", "a message failed: remote invalid request error",
            "Failed status 9:", "(synd 0x12 vend"]
    blames: path
    action: configure
    meaning: "the peer rejected a request as invalid. The two ends may differ in MTU, message size or settings"
    check: "ibv_devinfo | grep active_mtu; env | grep ^NCCL_"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c"
  - id: remote_access
    signs: ["Got completion ... status=10", "Got completion ... with error 10", "Got completion ... (10) opcode=",
            "Failed status-remote access error", "a message failed: remote access error", "Failed status 10:",
            "(synd 0x13 vend"]
    blames: path
    action: retest
    meaning: "the peer refused access to its memory. It may have freed the buffer while exiting, or GPUDirect is broken
      there"
    check: "dmesg -T | grep -i mlx5; sudo lspci -vvv | grep ACSCtl"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c"
  - id: remote_operation
    signs: ["Got completion ... status=11", "Got completion ... with error 11", "Got completion ... (11) opcode=",
            "Failed status-remote operation error", "a message failed: remote operation error", "Failed status 11:",
            "(synd 0x14 vend"]
    blames: path
    action: configure
    meaning: "the peer's adapter took the request but could not carry it out. With GPU memory check ACS and the IOMMU on
      the peer"
    check: "sudo lspci -vvv | grep ACSCtl; dmesg -T | grep -i mlx5"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c"
  - id: remote_abort
    signs: ["Got completion ... status=16", "Got completion ... with error 16", "Got completion ... (16) opcode=",
            "Failed status-aborted error", "a message failed: aborted error", "Failed status 16:", "(synd 0x22 vend"]
    blames: peer
    action: retest
    meaning: "the peer broke off a transfer, so look for the cause in its log"
    check: "dmesg -T | grep -i mlx5"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c"
  - id: response_timeout
    signs: ["Got completion ... status=20", "Got completion ... with error 20", "Got completion ... (20) opcode=",
            "Failed status-response timeout error", "a message failed: response timeout error", "Failed status 20:"]
    blames: path
    action: retest
    meaning: "a request timed out while it waited for its response"
    check: "ibstat; rdma statistic"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src"
  - id: adapter_failed
    signs: ["Got completion ... status=19", "Got completion ... with error 19", "Got completion ... (19) opcode=",
            "Failed status-fatal error", "a message failed: fatal error", "Failed status 19:",
            "Got completion ... status=21", "Got completion ... with error 21", "Got completion ... (21) opcode=",
            "Failed status-general error", "a message failed: general error", "Failed status 21:"]
    blames: host
    action: reboot
    meaning: "the adapter failed a transfer with a fatal or unclassified error. The kernel log should say more"
    check: "dmesg -T | grep -i mlx5"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src"
  - id: reliable_datagram
    signs: ["Got completion ... status=3", "Got completion ... with error 3", "Got completion ... (3) opcode=",
            "Failed status-local EE context operation error", "a message failed: local EE context operation error",
            "Failed status 3:", "Got completion ... status=14", "Got completion ... with error 14",
            "Got completion ... (14) opcode=", "Failed status-local RDD violation error",
            "a message failed: local RDD violation error", "Failed status 14:", "Got completion ... status=15",
            "Got completion ... with error 15", "Got completion ... (15) opcode=",
            "Failed status-remote invalid RD request", "a message failed: remote invalid RD request",
            "Failed status 15:", "Got completion ... status=17", "Got completion ... with error 17",
            "Got completion ... (17) opcode=", "Failed status-invalid EE context number",
            "a message failed: invalid EE context number", "Failed status 17:", "Got completion ... status=18",
            "Got completion ... with error 18", "Got completion ... (18) opcode=",
            "Failed status-invalid EE context state", "a message failed: invalid EE context state", "Failed status 18:"]
    blames: host
    action: retest
    meaning: "the status belongs to reliable datagrams, which these programs do not use, so suspect the driver or the
      firmware"
    check: "dmesg -T | grep -i mlx5; ibv_devinfo | grep fw_ver"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src"
  - id: flushed
    signs: ["Got completion ... status=5", "Got completion ... with error 5", "Got completion ... (5) opcode=",
            "Failed status-Work Request Flushed Error", "a message failed: Work Request Flushed Error",
            "Failed status 5:", "(synd 0x5 vend"]
    blames: peer
    action: retest
    meaning: "a transfer was discarded because its connection had already failed. The first error, here or on the peer,
      is the cause"
    check: "ibstat; dmesg -T | grep -i mlx5"
    source: "rdma-core, enum_strs.c; NCCL, net_ib; perftest, src; UCX, ib_mlx5_log.c"

  # Setting up verbs, and events of the adapter.
  - id: memlock
    signs: ["Call to ibv_reg_ ... Cannot allocate memory", "Call to ibv_create_ ... Cannot allocate memory",
            "the memlock limit of ... is too low. Set memlock"]
    blames: host
    action: configure
    meaning: "memory could not be pinned for the adapter, nearly always because the memlock limit is too low. Make it
      unlimited for the job, also under slurmd and in containers. A pod needs the capability IPC_LOCK"
    check: "ulimit -l"
    source: "NCCL user guide, Troubleshooting; NCCL, src/misc/ibvwrap.cc"
  - id: memlock_warning
    signs: ["libibverbs: Warning: RLIMIT_MEMLOCK is"]
    blames: host
    action: configure
    survivable: true
    meaning: "the memlock limit is so low that RDMA can pin almost no memory. Make it unlimited"
    check: "ulimit -l"
    source: "rdma-core, libibverbs/init.c"
  - id: peer_memory
    signs: ["Call to ibv_reg_mr ... Bad address", "Call to ibv_reg_mr ... Invalid argument",
            "Call to ibv_reg_dmabuf_mr failed", "GPU memory cannot be registered ("]
    blames: host
    action: configure
    meaning: "the adapter could not register a buffer, most likely one on the GPU. That needs the module nvidia_peermem,
      or dma-buf with the open NVIDIA driver"
    check: "lsmod | grep peermem; cat /proc/driver/nvidia/version"
    source: "NCCL user guide, Troubleshooting; NCCL, src/misc/ibvwrap.cc"
  - id: verbs_resources
    signs: ["Call to ibv_reg_mr ... failed", "Call to ibv_create_ ... failed", "Couldn't allocate MR",
            "Couldn't create CQ", "Unable to create QP.", "cannot register memory: ", "cannot create a queue pair: ",
            "cannot create a completion queue: ", "NET/OFI Unable to register memory"]
    blames: host
    action: configure
    meaning: "the adapter could not register memory or create a queue. Check the memlock limit first and, for GPU
      memory, the module nvidia_peermem"
    check: "ulimit -l; lsmod | grep peermem"
    source: "NCCL user guide, Troubleshooting; perftest, src; aws-ofi-nccl, nccl_ofi_sendrecv.cpp"
  - id: rdma_peer_unreachable
    signs: ["Call to ibv_modify_qp failed ... Connection timed out",
            "Call to ibv_modify_qp failed ... Network is unreachable", "Failed to modify QP ... to RTR"]
    device_after: ["on dev "]
    blames: path
    action: configure
    meaning: "the adapter found no way to its peer's address. Check the GID index, the routes, and whether the two rails
      are connected"
    check: "show_gids; ip route"
    source: "NCCL, src/misc/ibvwrap.cc; perftest, perftest_resources.c"
  - id: gid_index
    signs: ["Call to ibv_modify_qp failed", "the port has no GID at index", "the port has no GID; give"]
    device_after: ["on dev "]
    blames: host
    action: configure
    meaning: "a connection could not be set up. On RoCE the GID index is usually wrong or its address is gone; with NCCL
      2.21 or later leave NCCL_IB_GID_INDEX unset"
    check: "show_gids; env | grep ^NCCL_"
    source: "NCCL user guide, Troubleshooting; NCCL, src/misc/ibvwrap.cc"
  - id: mixed_link_types
    signs: ["NET/IB ... Try selecting NICs of only one link type"]
    blames: job
    action: configure
    meaning: "NCCL tried to pair an InfiniBand adapter with a RoCE one. Name adapters of one kind in NCCL_IB_HCA"
    check: "ibv_devinfo | grep -E 'hca_id|link_layer'"
    source: "NCCL, src/transport/net_ib/connect.cc"
  - id: port_lost_unnamed
    signs: ["NET/IB : Got async event : port error"]
    blames: host
    action: repair
    survivable: true
    meaning: "a port lost its link during the run. If it happens again, reseat or replace the cable"
    check: "ibstat; grep . /sys/class/infiniband/*/ports/*/counters/link_downed"
    source: "NCCL, net_ib; rdma-core, enum_strs.c"
  - id: port_lost
    signs: ["NET/IB : ... Got ... async ... event ... port error"]
    device_after: ["NET/IB : "]
    blames: host
    action: repair
    survivable: true
    meaning: "a port lost its link during the run. If it happens again, reseat or replace the cable"
    check: "ibstat; grep . /sys/class/infiniband/*/ports/*/counters/link_downed"
    source: "NCCL, net_ib; rdma-core, enum_strs.c"
  - id: adapter_fatal_event
    signs: ["NET/IB : ... async fatal event: "]
    device_after: ["NET/IB : "]
    blames: host
    action: reboot
    meaning: "the adapter reported a fatal fault of the whole device. If it returns after a reboot, update the firmware
      or replace the adapter"
    check: "dmesg -T | grep -i mlx5"
    source: "NCCL, net_ib; rdma-core, enum_strs.c"
  - id: queue_fatal_event
    signs: ["NET/IB : ... async fatal event on "]
    device_after: ["NET/IB : "]
    blames: path
    action: retest
    meaning: "the adapter shut down one of its queues after an invalid request or access, which may have come from the
      peer"
    check: "dmesg -T | grep -i mlx5"
    source: "NCCL, net_ib; rdma-core, enum_strs.c"
  - id: no_gpudirect
    signs: ["NET/IB : GPU Direct RDMA Disabled for HCA"]
    blames: host
    action: configure
    survivable: true
    meaning: "GPUDirect RDMA is off, so data takes a slower way through host memory. Load nvidia_peermem, or use the
      open NVIDIA driver for dma-buf"
    check: "lsmod | grep peermem; cat /proc/driver/nvidia/version"
    source: "NCCL, src/graph/topo.cc; NCCL user guide, Troubleshooting"

  - id: nccl_needs_mlx5
    signs: ["NCCL 2.28.7 ... found RDMA adapters, and before any connection ... killed by signal 11",
            "NCCL 2.28.9 ... found RDMA adapters, and before any connection ... killed by signal 11"]
    blames: job
    action: configure
    meaning: "this release of NCCL crashes if it finds RDMA adapters and cannot use libmlx5.so with them. Set
      NCCL_GIN_TYPE=0, install libmlx5.so for NVIDIA's adapters, or use NCCL 2.29.2 or later"
    check: "ldconfig -p | grep libmlx5"
    source: "NCCL, src/plugin/net.cc"

  # perftest's start-up.
  - id: no_rdma_device
    signs: ["Unable to find the Infiniband/RoCE device", " Did not detect devices",
            "libibverbs cannot open the device. Install"]
    blames: host
    action: configure
    meaning: "the RDMA device is missing or cannot be opened. Check its name, its driver and the access to
      /dev/infiniband"
    check: "ibv_devinfo; ls -l /dev/infiniband"
    source: "perftest, src"
  - id: port_not_active
    signs: [" Port number ... state is Down", " Port number ... state is Init", " Port number ... state is Armed",
            "the port is not active; is the subnet manager"]
    blames: host
    action: repair
    meaning: "the port is not active. If it is down check the cable; if it is initializing check the subnet manager"
    check: "ibstat; sminfo"
    source: "perftest, src"
  - id: perftest_port_taken
    signs: ["Couldn't listen to port "]
    blames: job
    action: configure
    meaning: "perftest's server could not open its TCP port. An earlier server probably still holds it"
    check: "ss -ltnp"
    source: "perftest, src"
  - id: perftest_no_server
    signs: ["Couldn't connect to ... :18515", "Unable to open file descriptor for socket connection"]
    blames: job
    action: retest
    meaning: "perftest's client did not reach a server. Start the server first, on the same port, and check the
      firewall"
    check: "pgrep -a ib_; ss -ltnp"
    source: "perftest, src"
  - id: perftest_exchange
    signs: ["Failed to exchange data between server and clients", "Failed to exchange negotiation parameters",
            "ethernet_read_keys: Couldn't read remote address"]
    blames: peer
    action: retest
    meaning: "the other end of perftest left, or runs with another version or other options"
    check: "ib_write_bw --version"
    source: "perftest, src"

  # libfabric, its NCCL plugin, and UCX.
  - id: ofi_over_tcp
    signs: ["NET/OFI Selected Provider is tcp", "NET/OFI Selected provider is tcp",
            "NET/OFI Selected Provider is sockets", "NET/OFI Selected provider is sockets"]
    blames: host
    action: configure
    survivable: true
    meaning: "libfabric fell back to TCP, which is far slower than RDMA. Check FI_PROVIDER, and that the job can see the
      adapters"
    check: "fi_info -l; env | grep ^FI_"
    source: "aws-ofi-nccl, src"
  - id: ofi_unused
    signs: ["NET/OFI No eligible providers were found", "NET/OFI aws-ofi-nccl initialization failed",
            "NET/OFI Unable to find a protocol that worked"]
    blames: host
    action: configure
    survivable: true
    meaning: "the libfabric plugin did not start, so NCCL uses another transport. That is harmless on InfiniBand or
      RoCE, but on EFA it means slow TCP"
    check: "fi_info -p efa; ls -l /dev/infiniband"
    source: "aws-ofi-nccl, src"
  - id: ofi_no_gpudirect
    signs: ["NET/OFI GDR disabled on GDR-supported instance type"]
    blames: host
    action: configure
    survivable: true
    meaning: "the libfabric plugin found GPUDirect off on a machine that should have it, and refused to use EFA"
    check: "fi_info -p efa -c FI_HMEM; lsmod | grep -E 'efa|peermem'"
    source: "aws-ofi-nccl, src/platform-aws.cpp"
  - id: efa_no_answer
    signs: ["NET/OFI ... Unresponsive receiver", "NET/OFI ... Unreachable remote"]
    blames: path
    action: configure
    meaning: "the EFA adapter got no answer. Either the peer has died, or the security group does not allow all traffic
      among its members"
    check: "fi_info -p efa; rdma statistic"
    source: "aws-ofi-nccl, src; libfabric, prov/efa/src"
  - id: ofi_completion
    signs: ["NET/OFI ... completed with error"]
    blames: path
    action: retest
    meaning: "a libfabric transfer failed. The first such line among all hosts is nearest to the cause"
    check: "rdma statistic; dmesg -T | tail -n 50"
    source: "aws-ofi-nccl, src"
  - id: efa_fork
    signs: ["the Libfabric EFA provider is operating in"]
    blames: job
    action: configure
    meaning: "the program forked while EFA was not prepared for it. Set FI_EFA_FORK_SAFE=1"
    check: "env | grep FORK_SAFE; uname -r"
    source: "libfabric, prov/efa/src"
  - id: ucx_no_transport
    signs: ["UCX  ERROR ... no active messages transport to"]
    blames: job
    action: configure
    meaning: "UCX has no transport between two ranks. Check UCX_TLS and UCX_NET_DEVICES, or let MPI use TCP"
    check: "ucx_info -d; env | grep ^UCX_"
    source: "NCCL user guide, Troubleshooting"

  # CUDA and the driver, as nccl-tests, NCCL, PyTorch and Shakedown print them.
  - id: fabric_manager
    signs: ["failure ... 'system not yet initialized", "failed: system not yet initialized",
            "CUDA error: system not yet initialized", "Error 802: system not yet initialized", "Cuda failure 802",
            "cudaErrorSystemNotReady", "CUDA_ERROR_SYSTEM_NOT_READY"]
    blames: host
    action: configure
    meaning: "the fabric manager is not running, or has not finished setting up the NVSwitches. Start it, in the same
      version as the driver"
    check: "systemctl status nvidia-fabricmanager"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: driver_mismatch
    signs: ["failure ... 'system has unsupported display driver", "failed: system has unsupported display driver",
            "CUDA error: system has unsupported display driver", "Error 803: system has unsupported display driver",
            "Cuda failure 803", "cudaErrorSystemDriverMismatch", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"]
    blames: host
    action: configure
    meaning: "libcuda does not match the loaded driver. Reboot if the driver was just updated; otherwise take the stray
      libcuda off the library path"
    check: "cat /proc/driver/nvidia/version; ldconfig -p | grep libcuda"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: forward_compatibility
    signs: ["failure ... 'forward compatibility was attempted", "failed: forward compatibility was attempted",
            "CUDA error: forward compatibility was attempted", "Error 804: forward compatibility was attempted",
            "Cuda failure 804", "cudaErrorCompatNotSupportedOnDevice", "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE"]
    blames: host
    action: configure
    meaning: "libcuda is newer than the loaded driver, and this GPU does not allow that. Remove cuda-compat or update
      the driver"
    check: "cat /proc/driver/nvidia/version; ldconfig -p | grep libcuda"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: driver_too_old
    signs: ["failure ... 'CUDA driver version is insufficient", "failed: CUDA driver version is insufficient",
            "CUDA error: CUDA driver version is insufficient", "Cuda failure 35", "cudaErrorInsufficientDriver"]
    blames: host
    action: configure
    meaning: "the driver is missing, or too old for the program's version of CUDA"
    check: "nvidia-smi"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: stub_library
    signs: ["failure ... 'CUDA driver is a stub library", "failed: CUDA driver is a stub library",
            "CUDA error: CUDA driver is a stub library", "Cuda failure 34", "cudaErrorStubLibrary"]
    blames: job
    action: configure
    meaning: "the program loaded the stub of libcuda, which serves only for linking. Take the stubs folder out of
      LD_LIBRARY_PATH"
    check: "printenv LD_LIBRARY_PATH"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: no_gpu
    signs: ["failure ... 'no CUDA-capable device is detected", "failed: no CUDA-capable device is detected",
            "CUDA error: no CUDA-capable device is detected", "Cuda failure 100", "cudaErrorNoDevice"]
    blames: host
    action: configure
    meaning: "the process sees no GPU. Check the driver, and that the job or the container was given GPUs"
    check: "nvidia-smi -L; printenv CUDA_VISIBLE_DEVICES"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: too_few_gpus
    signs: ["failure ... 'invalid device ordinal", "failed: invalid device ordinal",
            "CUDA error: invalid device ordinal", "Error 101: invalid device ordinal", "Cuda failure 101",
            "(cudaErrorInvalidDevice)", "CUDA_ERROR_INVALID_DEVICE", "Invalid number of GPUs: ... requested but only"]
    blames: host
    action: configure
    meaning: "a rank asked for a GPU that it cannot see. Either the host has lost one, or it was given more ranks than
      GPUs"
    check: "nvidia-smi -L; printenv CUDA_VISIBLE_DEVICES"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h; nccl-tests, util.cu"
  - id: gpu_busy
    signs: ["failure ... 'CUDA-capable device(s) is/are busy", "failed: CUDA-capable device(s) is/are busy",
            "CUDA error: CUDA-capable device(s) is/are busy", "Cuda failure 46", "cudaErrorDevicesUnavailable",
            "CUDA_ERROR_DEVICE_UNAVAILABLE"]
    blames: host
    action: configure
    meaning: "the GPU takes no new process. Another one holds it in exclusive mode, or it needs a reset"
    check: "nvidia-smi; nvidia-smi -q -d COMPUTE"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: gpu_out_of_memory
    signs: ["Cuda failure 'out of memory'", "Test CUDA failure ... 'out of memory'", "cuda ... failed: out of memory",
            "CUDA error: out of memory", "Cuda failure 2", "cudaErrorMemoryAllocation",
            "OutOfMemoryError: CUDA out of memory", "RuntimeError: CUDA out of memory",
            "ncclMemAlloc of ... failed with ... free:"]
    blames: job
    action: configure
    meaning: "the GPU ran out of memory. Use smaller sizes, or end the other processes that hold it"
    check: "nvidia-smi"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: cuda_initialization
    signs: ["Cuda failure 'initialization error'", "Test CUDA failure ... 'initialization error'",
            "cuda ... failed: initialization error", "CUDA error: initialization error", "Cuda failure 3",
            "cudaErrorInitializationError"]
    blames: host
    action: retest
    meaning: "CUDA could not start. Either the driver is in a bad state, or the process was forked after it had used
      CUDA"
    check: "nvidia-smi; dmesg -T | grep NVRM"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: wrong_architecture
    signs: ["failure ... 'no kernel image is available", "failed: no kernel image is available",
            "CUDA error: no kernel image is available", "Cuda failure 209", "cudaErrorNoKernelImageForDevice",
            "CUDA_ERROR_NO_BINARY_FOR_GPU", "failure ... 'the provided PTX was compiled",
            "failed: the provided PTX was compiled", "CUDA error: the provided PTX was compiled", "Cuda failure 222",
            "cudaErrorUnsupportedPtxVersion"]
    blames: job
    action: configure
    meaning: "the program or one of its libraries holds no code that this GPU and driver can run. Build it for this
      architecture"
    check: "nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: uncorrectable_ecc
    signs: ["failure ... 'uncorrectable ECC error", "failed: uncorrectable ECC error",
            "CUDA error: uncorrectable ECC error", "Cuda failure 214", "cudaErrorECCUncorrectable",
            "CUDA_ERROR_ECC_UNCORRECTABLE"]
    blames: host
    action: reboot
    meaning: "the GPU's memory had an error that could not be corrected. A reset remaps the row; replace the GPU if that
      fails or the error returns"
    check: "nvidia-smi -q -d ECC,ROW_REMAPPER; dmesg -T | grep -i xid"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: uncorrectable_nvlink
    signs: ["failure ... 'uncorrectable NVLink error", "failed: uncorrectable NVLink error",
            "CUDA error: uncorrectable NVLink error", "Cuda failure 220", "cudaErrorNvlinkUncorrectable",
            "CUDA_ERROR_NVLINK_UNCORRECTABLE"]
    blames: host
    action: repair
    meaning: "an NVLink had an error that could not be corrected. Its counters show which link it was"
    check: "nvidia-smi nvlink -e; dmesg -T | grep -i xid"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: contained_error
    signs: ["failure ... 'Invalid access of peer GPU memory", "failed: Invalid access of peer GPU memory",
            "CUDA error: Invalid access of peer GPU memory", "Cuda failure 226", "cudaErrorContained",
            "CUDA_ERROR_CONTAINED"]
    blames: host
    action: retest
    meaning: "the GPU stopped a kernel after a hardware error or a bad access to another GPU's memory. The Xid in the
      kernel log tells which"
    check: "dmesg -T | grep -i xid; nvidia-smi nvlink -e"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: kernel_fault
    signs: ["failure ... 'unspecified launch failure", "failed: unspecified launch failure",
            "CUDA error: unspecified launch failure", "Cuda failure 719", "cudaErrorLaunchFailure",
            "CUDA_ERROR_LAUNCH_FAILED", "failure ... 'an illegal memory access was encountered",
            "failed: an illegal memory access was encountered", "CUDA error: an illegal memory access was encountered",
            "Cuda failure 700", "cudaErrorIllegalAddress", "CUDA_ERROR_ILLEGAL_ADDRESS"]
    blames: host
    action: retest
    meaning: "a kernel crashed on the GPU. Suspect the GPU if it is always the same one, and the program if it is not"
    check: "dmesg -T | grep -i xid"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: cuda_unknown
    signs: ["Cuda failure 'unknown error'", "Test CUDA failure ... 'unknown error'", "cuda ... failed: unknown error",
            "CUDA error: unknown error", "Error 999: unknown error", "Cuda failure 999", "cudaErrorUnknown",
            "CUDA_ERROR_UNKNOWN"]
    blames: host
    action: reboot
    meaning: "the driver failed without giving a reason. Often a GPU has crashed earlier, or the module nvidia_uvm is
      not working"
    check: "dmesg -T | grep NVRM; lsmod | grep nvidia_uvm"
    source: "CUDA runtime, cudaGetErrorString and cuda.h; NCCL, cudawrap.h"
  - id: nvml_mismatch
    signs: ["NVML: Driver/library version mismatch", "failed: Driver/library version mismatch",
            "NVML_ERROR_LIB_RM_VERSION_MISMATCH"]
    blames: host
    action: reboot
    meaning: "the driver's files were updated while the old module stayed loaded"
    check: "cat /proc/driver/nvidia/version; modinfo -F version nvidia"
    source: "NVML, nvml.h; NCCL, nvmlwrap.cc; NVIDIA/deepops issue 1186"
  - id: gpu_lost
    signs: ["NVRM: ... has fallen off the bus", "device handle for GPU ... GPU is lost", "failed: GPU is lost",
            "NVML_ERROR_GPU_IS_LOST"]
    blames: host
    action: reboot
    meaning: "a GPU has dropped off the PCIe bus. Power-cycle the host; if it happens again, reseat or replace the GPU"
    check: "dmesg -T | grep -i xid; lspci -d 10de:"
    source: "NVML, nvml.h; published output of nvidia-smi and of NVIDIA's kernel module"

  # NCCL's start-up.
  - id: nvls_skipped
    signs: ["Failed to bind NVLink SHARP ... Proceeding without NVLS"]
    blames: host
    action: reboot
    survivable: true
    meaning: "NVLink SHARP could not be set up, so NCCL went on without it. The fabric manager or an NVSwitch is in a
      bad state"
    check: "systemctl status nvidia-fabricmanager; nvidia-smi -q | grep -A4 Fabric"
    source: "NCCL 2.27, src/transport/nvls.cc"
  - id: nvls_failed
    signs: ["Failed to bind NVLink SHARP (NVLS) Multicast memory", "transport/nvls.cc ... NCCL WARN Cuda failure"]
    blames: host
    action: reboot
    meaning: "NVLink SHARP could not be set up, usually because the fabric manager or an NVSwitch is in a bad state.
      NCCL_NVLS_ENABLE=0 avoids it at a cost in speed"
    check: "systemctl status nvidia-fabricmanager; nvidia-smi -q | grep -A4 Fabric"
    source: "NCCL, src/transport/nvls.cc"
  - id: imex
    signs: ["MNNVL (cliqueSize ... is available but not"]
    blames: host
    action: configure
    meaning: "NVLink between hosts is present but unusable. The IMEX service is down, or the job has no IMEX channel"
    check: "nvidia-imex-ctl -N; ls -l /dev/nvidia-caps-imex-channels"
    source: "NCCL, src/mnnvl.cc"
  - id: cumem_host
    signs: ["alloc.h ... NCCL WARN Cuda failure 1 'invalid argument'"]
    blames: host
    action: configure
    meaning: "CUDA refused an allocation, often of host memory in a container or virtual machine without NUMA. Add the
      capability SYS_NICE, or set NCCL_CUMEM_HOST_ENABLE=0"
    check: "numactl --show"
    source: "NCCL user guide, Troubleshooting; NCCL, cudawrap.h"
  - id: open_files
    signs: ["NCCL WARN ... Too many open files", "Call to ... failed ... Too many open files",
            "[Errno 24] Too many open files"]
    blames: host
    action: configure
    meaning: "the process ran out of file descriptors. Raise the nofile limit for the job"
    check: "ulimit -n; cat /proc/sys/fs/file-nr"
    source: "NCCL user guide, Troubleshooting; NCCL, src/os/linux.cc"
  - id: shm_removed
    signs: ["unlink shared memory ... failed", "Error while attaching to shared memory segment"]
    blames: host
    action: configure
    meaning: "a shared memory file was not where NCCL left it. Set RemoveIPC=no for systemd-logind, and let the ranks of
      a host share one /dev/shm"
    check: "grep -r RemoveIPC /etc/systemd; ls -l /dev/shm"
    source: "NCCL user guide, Troubleshooting; NCCL, src/os/linux.cc"
  - id: shm_full
    signs: ["failed to extend /dev/shm/nccl", "Error while creating shared memory segment",
            "Call to posix_fallocate failed"]
    blames: host
    action: configure
    meaning: "NCCL could not get shared memory, usually because /dev/shm is full or too small. Give a container
      --shm-size=1g or more. In a pod, mount an emptyDir with medium Memory there"
    check: "df -h /dev/shm"
    source: "NCCL user guide, Troubleshooting; NCCL, src/os/linux.cc"
  - id: no_interface
    signs: ["Bootstrap : no socket interface found", "NET/Socket : no interface found",
            "NET/Socket : No usable listening interface found"]
    blames: host
    action: configure
    meaning: "NCCL found no network interface to start on. NCCL_SOCKET_IFNAME must name one that is up on every host"
    check: "ip -br addr; printenv NCCL_SOCKET_IFNAME"
    source: "NCCL, src/bootstrap.cc and net_socket.cc"
  - id: no_network
    signs: ["Failed to initialize any NET plugin", "NCCL WARN Error: network ... not found"]
    blames: host
    action: configure
    meaning: "NCCL could start no network, or not the one that NCCL_NET demands"
    check: "env | grep ^NCCL_; ibv_devinfo"
    source: "NCCL, net.cc"
  - id: socket_refused
    signs: ["NCCL WARN ... onnect ... Connection refused", "onnect ... Connection refused, exceeded error retry count",
            "Connect: exceeded retries ("]
    blames: peer
    action: retest
    meaning: "nothing listened where NCCL expected another rank. That rank has probably died; if not, check
      NCCL_SOCKET_IFNAME and the firewall"
    check: "ip -br addr; printenv NCCL_SOCKET_IFNAME"
    source: "NCCL, src/misc/socket.cc and src/os/linux.cc; NCCL user guide, Troubleshooting"
  - id: socket_unreachable
    signs: ["NCCL WARN ... onnect ... No route to host", "NCCL WARN ... onnect ... Network is unreachable",
            "NCCL WARN ... onnect ... Connection timed out", "socketStartConnect: ... onnect to ... failed",
            "onnect ... exceeded error retry count", "Connect: exceeded timeouts ("]
    blames: path
    action: configure
    meaning: "NCCL could not reach another rank over TCP. It may have picked an interface that does not join the hosts,
      so set NCCL_SOCKET_IFNAME and check the firewall"
    check: "ip -br addr; ip route"
    source: "NCCL, src/misc/socket.cc and src/os/linux.cc; NCCL user guide, Troubleshooting"
  - id: duplicate_gpu
    signs: ["Duplicate GPU detected : rank", "Multiple Ranks are using the same GPU/Partition"]
    blames: job
    action: configure
    meaning: "two ranks were given the same GPU. Start one rank per GPU, and let each choose by its local rank"
    check: "nvidia-smi -L; printenv CUDA_VISIBLE_DEVICES"
    source: "NCCL, src/init.cc"
  - id: nccl_versions
    signs: ["Mismatched NCCL version detected", "NCCL version mismatch with remote peer"]
    blames: job
    action: configure
    meaning: "the ranks loaded different versions of NCCL. Use the same library on every host"
    check: "ldconfig -p | grep libnccl; printenv LD_LIBRARY_PATH"
    source: "NCCL, src/init.cc and src/ras/ras.cc"
  - id: adapter_counts
    signs: ["Detected mixed local Net device counts ... to continue"]
    blames: path
    action: repair
    meaning: "the ranks see different numbers of adapters, so one is missing or down on some host"
    check: "ibstat; printenv NCCL_IB_HCA"
    source: "NCCL, src/init.cc"
  - id: ranks_disagree
    signs: ["Message truncated : received", "message truncated : receiving", "NET/IB : ... collective mismatch error",
            "Bootstrap Root : mismatch in", "Bootstrap Root : rank ... has already checked in"]
    blames: job
    action: configure
    meaning: "the ranks disagree about a size or about who takes part. Give all of them the same arguments, NCCL version
      and NCCL settings"
    check: "env | grep ^NCCL_; ldconfig -p | grep libnccl"
    source: "NCCL, src/bootstrap.cc, net_socket.cc and net_ib.cc"

  # ssh.
  - id: ssh_no_route
    signs: ["ssh: connect to host ... No route to host", "ssh: connect to host ... Network is unreachable"]
    host_after: ["connect to host "]
    blames: host
    action: repair
    meaning: "ssh found no way to the host. It is off, or its management network is down"
    check: "ip neigh; ip route"
    source: "OpenSSH, sshconnect.c"
  - id: ssh_refused
    signs: ["ssh: connect to host ... Connection refused"]
    host_after: ["connect to host "]
    blames: host
    action: configure
    meaning: "the host is up but takes no ssh connections. It may still be booting, or sshd has stopped"
    check: "systemctl status sshd"
    source: "OpenSSH, sshconnect.c"
  - id: ssh_timed_out
    signs: ["ssh: connect to host ... timed out"]
    host_after: ["connect to host "]
    blames: host
    action: repair
    meaning: "the host did not answer ssh. It is off or hung, or a firewall drops the packets"
    check: "ip neigh; ip route"
    source: "OpenSSH, sshconnect.c"
  - id: ssh_unknown_name
    signs: ["ssh: Could not resolve hostname "]
    host_after: ["resolve hostname "]
    blames: host
    action: configure
    meaning: "the host's name does not resolve. Check its spelling in the host list, then DNS or /etc/hosts"
    check: "cat /etc/hosts /etc/resolv.conf"
    source: "OpenSSH, ssh.c"
  - id: ssh_denied
    signs: [": Permission denied (publickey", ": Permission denied (password", ": Permission denied (gssapi",
            ": Permission denied (keyboard-interactive"]
    host_after: ["@"]
    blames: host
    action: configure
    meaning: "the host refused the login. The launcher needs a key that works there without a password"
    check: "ssh-add -l; ls -l ~/.ssh"
    source: "OpenSSH, sshconnect2.c"
  - id: ssh_host_key
    signs: ["Host key verification failed."]
    blames: job
    action: configure
    meaning: "ssh does not know a host's key, or the key has changed since a reinstall. Update known_hosts"
    check: "ssh-keygen -l -f ~/.ssh/known_hosts"
    source: "OpenSSH, sshconnect2.c"

  # MPI and the loader.
  - id: mpi_slots
    signs: ["There are not enough slots available in the system"]
    blames: job
    action: configure
    meaning: "mpirun was asked for more ranks than the hosts have slots. Give each host its number of slots in the host
      list"
    check: "mpirun --display-allocation hostname"
    source: "Open MPI 4 and PRRTE, help files"
  - id: no_executable
    signs: ["was unable to find the specified executable file",
            "was unable to launch the specified application as it could not", "execvp error on file ",
            "error: execve(): "]
    blames: job
    action: configure
    meaning: "the launcher could not find or run the program. It and the working folder must have the same path on every
      host"
    check: "printenv PATH; df -h ."
    source: "Open MPI 4 and PRRTE, help files; MPICH, src/pm/hydra; Slurm, src/srun and src/slurmd"
  - id: missing_library
    signs: [": error while loading shared libraries: ", ": version `GLIBC ... not found (required by",
            ": symbol lookup error: "]
    blames: job
    action: configure
    meaning: "a shared library is missing or of the wrong version. Install it on every host, and have the launcher pass
      on LD_LIBRARY_PATH"
    check: "printenv LD_LIBRARY_PATH; ldconfig -p"
    source: "glibc, ld.so"
  - id: mpi_as_root
    signs: ["has detected an attempt to run as root"]
    blames: job
    action: configure
    meaning: "Open MPI does not run as root. Use another user, or pass --allow-run-as-root"
    check: "id"
    source: "Open MPI 4 and PRRTE, mpirun"
  - id: mpi_daemon_lost
    signs: ["  Remote daemon: ... on node "]
    host_after: ["on node "]
    blames: host
    action: retest
    meaning: "Open MPI lost its daemon on this host. The host crashed, lost its network or killed the daemon"
    check: "uptime; dmesg -T | tail -n 50"
    source: "Open MPI 4 and PRRTE, help files"
  - id: mpi_daemons
    signs: ["RTE has lost communication with a remote daemon", "was unable to reliably start one or more daemons",
            "ORTE does not know how to route a message", "RTE daemon has unexpectedly failed after launch"]
    blames: peer
    action: configure
    meaning: "Open MPI could not start or keep its daemon on some host. Check ssh, the firewall, and that Open MPI has
      the same path everywhere"
    check: "command -v orted prted; mpirun --version"
    source: "Open MPI 4 and PRRTE, help files"
  - id: mpi_without_pmi
    signs: ["The application appears to have been direct launched using",
            "No PMIx server was reachable, but a PMI1/2 was detected", "error: Invalid MPI type",
            "pmi/pmix: can not load PMIx library", "error: MPI: Cannot create context for"]
    blames: job
    action: configure
    meaning: "srun and the MPI library have no start-up interface in common. Use srun --mpi=pmix if Slurm lists it, or
      else mpirun"
    check: "srun --mpi=list; ompi_info | grep -i pmi"
    source: "Open MPI 4 and 5, help files; Slurm, src/srun and src/plugins/mpi"
  - id: pmix_store
    signs: ["PMIX ERROR: ... in file ... gds_ds12_lock_pthread.c"]
    blames: job
    action: configure
    survivable: true
    meaning: "an old PMIx failed on its shared data store. Set PMIX_MCA_gds=hash"
    check: "ompi_info | grep -i pmix"
    source: "NCCL user guide, Troubleshooting"
  - id: hydra_no_connection
    signs: ["unable to connect from \" ... \" to \"", "unable to connect to server ... (check for firewalls!)"]
    host_after: ["connect from \"", "@"]
    blames: path
    action: configure
    meaning: "MPICH's helper could not call back to mpiexec. Check the firewall, and that every host resolves the
      launching host's name"
    check: "cat /etc/hosts; ip route"
    source: "MPICH, src/pm/hydra"

  # Slurm.
  - id: slurm_node_failure
    signs: ["error: Node failure on ", "error: Task launch for ... failed on node ... Communication connection failure"]
    host_after: ["Node failure on ", "failed on node "]
    blames: host
    action: reboot
    meaning: "Slurm lost contact with the host during the job"
    check: "sinfo -R; journalctl -b -1 -n 50"
    source: "Slurm, src/srun and src/slurmd"
  - id: slurm_launch_failed
    signs: ["error: Task launch for ... failed on node "]
    host_after: ["failed on node "]
    blames: host
    action: configure
    meaning: "slurmd on this host could not start the tasks. Check slurmd, munge and the clock"
    check: "systemctl status slurmd munge; timedatectl"
    source: "Slurm, src/srun and src/slurmd"
  - id: slurm_time_limit
    signs: ["CANCELLED AT ... DUE TO TIME LIMIT"]
    blames: job
    action: retest
    meaning: "the job reached its time limit. Either it hung, or it needs more time"
    check: "sacct -X -o JobID,State,Elapsed,Timelimit"
    source: "Slurm, src/srun and src/slurmd"
  - id: slurm_out_of_memory
    signs: ["error: Detected ... oom_kill event", "error: Detected ... oom-kill event",
            "srun: error: ... : Out Of Memory"]
    host_after: ["srun: error: "]
    blames: job
    action: configure
    meaning: "the job used more host memory than Slurm gave it, and was killed. Ask for more, or for all of it with
      --mem=0"
    check: "sacct -o JobID,State,ReqMem,MaxRSS"
    source: "Slurm, src/srun and src/slurmd"
  - id: slurm_no_allocation
    signs: ["error: Unable to allocate resources: ", "error: Unable to create step for job",
            "error: Batch job submission failed: "]
    blames: job
    action: configure
    meaning: "Slurm did not grant what was asked for. Compare the request with the partition, the account and the state
      of the hosts"
    check: "sinfo -R; scontrol show partition"
    source: "Slurm, src/srun and src/slurmd and src/sbatch"

  # Echoes of a failure elsewhere. They quote other messages, so they come last.
  - id: slurm_job_lost_host
    signs: ["CANCELLED AT ... DUE TO NODE FAILURE"]
    blames: peer
    action: retest
    meaning: "Slurm ended the job because one of its hosts failed, which need not be the one that reports it"
    check: "sinfo -R"
    source: "Slurm, src/srun and src/slurmd"
  - id: slurm_cancelled
    signs: ["*** JOB ... CANCELLED AT ", "*** STEP ... CANCELLED AT "]
    blames: peer
    action: retest
    meaning: "the job was cancelled, by a person, by preemption or because one of its tasks failed"
    check: "sacct -o JobID,State%30,ExitCode,NodeList"
    source: "Slurm, src/srun and src/slurmd"
  - id: slurm_task_crashed
    signs: ["srun: error: ... : Segmentation fault", "srun: error: ... : Bus error"]
    host_after: ["srun: error: "]
    blames: host
    action: retest
    meaning: "a task crashed on this host, and the others then lost it"
    check: "dmesg -T | tail -n 50; df -h /dev/shm"
    source: "published logs of srun"
  - id: rank_crashed
    signs: ["noticed that process rank ... on node ... exited on"]
    host_after: ["on node "]
    blames: peer
    action: retest
    meaning: "a rank was killed by a signal. Look for a lack of memory and, if it crashed while NCCL started, for an
      unlimited stack size"
    check: "dmesg -T | tail -n 50; ulimit -s"
    source: "Open MPI 4 and PRRTE, help files; NCCL user guide, Troubleshooting"
  - id: rank_exited
    signs: ["BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
            "detected that one or more processes exited with non-zero status"]
    blames: peer
    action: retest
    meaning: "one rank failed, and the launcher ended the others. Its own last lines should give the cause"
    check: "dmesg -T | tail -n 50"
    source: "MPICH, src/pm/hydra; Open MPI 4 and PRRTE, help files"
  - id: watchdog_timeout
    signs: ["Watchdog caught collective operation timeout: "]
    blames: peer
    action: retest
    meaning: "PyTorch gave up waiting for a collective. The cause is usually a rank that never joined it, and often one
      that did not report this"
    check: "dmesg -T | grep -i xid; ibstat"
    source: "PyTorch, ProcessGroupNCCL.cpp"
  - id: remote_exited
    signs: ["remote process exited or there was a network error", ": Connection closed by remote peer"]
    blames: peer
    action: retest
    meaning: "another rank died or could no longer be reached. Run again with NCCL_DEBUG=WARN and look for the first
      error of any host"
    check: "ibstat; dmesg -T | tail -n 50"
    source: "NCCL, src/init.cc and src/misc/socket.cc"
  - id: nccl_failed
    signs: ["Test NCCL failure ... :", "NCCL error ... unhandled system error", "NCCL error ... unhandled cuda error",
            "failed: unhandled system error", "failed: unhandled cuda error"]
    blames: peer
    action: retest
    meaning: "NCCL failed, and this line gives only the kind of error. With NCCL_DEBUG=WARN it prints the cause before
      it"
    check: "env | grep ^NCCL_; dmesg -T | tail -n 50"
    source: "NCCL, src/init.cc; nccl-tests, common.h"

vendor_codes:
  # NVIDIA/nccl issues 214 and 928; linux-rdma/perftest issue 173
  - {code: 0x51, meaning: "a local memory access failed, typically when ACS blocks GPUDirect"}
  # NVIDIA/nccl issue 214, which quotes Mellanox
  - {code: 0x81, meaning: "the peer acknowledged nothing before the retries ran out"}
  # rdma-core, providers/mlx5/mlx5dv.h
  - {code: 0x93, meaning: "a page fault in memory that is paged on demand"}
  # NVIDIA/nccl issues 1353 and 1405, where it comes with status 5
  - {code: 0xf9, meaning: "the request was flushed after an earlier error"}

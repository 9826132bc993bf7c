#include "bench/rdma/verbs/connection.h"

#include <bit>

#include "lib/device/verbs/data_direct.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(EndAddress, port, queue_pairs, memory, key)

namespace {

constexpr unsigned remote_access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;

std::uint32_t wanted_inline_bytes(const Transfer& transfer) {
  if (transfer.verb == Verb::read || transfer.settings.gpu_memory) return 0;
  if (transfer.settings.inline_bytes != RdmaCase::automatic) {
    return static_cast<std::uint32_t>(transfer.settings.inline_bytes);
  }
  if (!transfer.latency) return 0;
  return transfer.verb == Verb::write ? 220 : 236;
}

void modify(ibv_qp* pair, ibv_qp_attr attributes, int mask, std::string_view action) {
  if (const int code = ibv_modify_qp(pair, &attributes, mask); code != 0) throw_system_error(action, code);
}

}  // namespace

Connection::Connection(const Adapter& adapter, Transfer transfer, Payload payload)
    : adapter_(adapter),
      transfer_(std::move(transfer)),
      payload_(std::move(payload)),
      base_(reinterpret_cast<std::uint64_t>(payload_.memory().address())),
      send_depth_(transfer_.latency ? 4 * static_cast<int>(latency_batch) : transfer_.settings.depth),
      receive_depth_(
          transfer_.receives() ? std::min(std::max(512, 2 * send_depth_), adapter.limits().max_qp_wr) : 1),
      inline_bytes_(wanted_inline_bytes(transfer_)) {
  check_limits();
  register_memory();
  const int pairs = transfer_.settings.queue_pairs;
  for (auto [queue, depth] : {std::pair(&sent_, send_depth_), std::pair(&received_, receive_depth_)}) {
    queue->reset(ibv_create_cq(adapter.context(), pairs * depth, nullptr, nullptr, 0));
    if (!*queue) throw_pinning_error(stored_text("create a completion queue"), errno);
  }
  for (int pair = 0; pair < pairs; ++pair) create_queue_pair();
  receives_posted_.resize(pairs_.size());
}

void Connection::check_limits() const {
  const ibv_device_attr& limits = adapter_.limits();
  if (transfer_.bytes > adapter_.max_message_bytes()) {
    throw UnsupportedSetup("the device's largest message is {}; lower -e",
                           format_size(adapter_.max_message_bytes()));
  }
  if (send_depth_ > limits.max_qp_wr) {
    throw UnsupportedSetup("the device's deepest queue has {} entries; lower --depth", limits.max_qp_wr);
  }
  if (transfer_.settings.queue_pairs * std::max(send_depth_, receive_depth_) > limits.max_cqe) {
    throw UnsupportedSetup("the device's completion queues hold {} entries; lower --queue-pairs or --depth",
                           limits.max_cqe);
  }
  if (transfer_.settings.mtu_bytes > adapter_.address().mtu_bytes) {
    throw UnsupportedSetup("the port's active MTU is {}; lower --mtu", adapter_.address().mtu_bytes);
  }
}

void Connection::register_memory() {
  const LinkMemory& memory = payload_.memory();
  // A driver that lacks relaxed ordering ignores the flag.
  const unsigned access =
      remote_access | (transfer_.relaxed_ordering() ? unsigned{IBV_ACCESS_RELAXED_ORDERING} : 0U);
  if (const Descriptor dma_buf = transfer_.data_direct ? memory.dma_buf(true) : Descriptor()) {
    registration_ = "gpu by Data Direct";
    region_.reset(
        register_for_data_direct(adapter_.domain(), payload_.total_bytes(), base_, dma_buf.get(), access));
    if (region_) return;
  }
  if (const Descriptor dma_buf = memory.dma_buf(false)) {
    registration_ = "gpu by dma-buf";
    region_.reset(ibv_reg_dmabuf_mr(adapter_.domain(), 0, payload_.total_bytes(), base_, dma_buf.get(),
                                    static_cast<int>(access)));
    if (region_) return;
  }
  region_.reset(ibv_reg_mr_iova2(adapter_.domain(), memory.address(), payload_.total_bytes(), base_, access));
  const int code = errno;
  if (transfer_.settings.gpu_memory) registration_ = "gpu by peer memory";
  if (region_) return;
  if (!transfer_.settings.gpu_memory) throw_pinning_error(stored_text("register memory"), code);
  throw UnsupportedSetup(
      "GPU memory cannot be registered ({}). GPUDirect needs dma-buf, which the open NVIDIA driver has, or "
      "the module nvidia_peermem",
      std::generic_category().message(code));
}

void Connection::create_queue_pair() {
  for (;;) {
    ibv_qp_init_attr wanted{.send_cq = sent_.get(), .recv_cq = received_.get()};
    wanted.cap = {static_cast<std::uint32_t>(send_depth_), static_cast<std::uint32_t>(receive_depth_), 1, 1,
                  inline_bytes_};
    wanted.qp_type = IBV_QPT_RC;
    if (ibv_qp* pair = ibv_create_qp(adapter_.domain(), &wanted)) {
      pairs_.emplace_back(pair);
      return;
    }
    // No query gives the inline limit, so it is found by trying.
    if (errno != EINVAL || inline_bytes_ == 0) throw_pinning_error(stored_text("create a queue pair"), errno);
    if (transfer_.settings.inline_bytes != RdmaCase::automatic) {
      throw UnsupportedSetup("the device cannot send {} bytes inline; lower --inline", inline_bytes_);
    }
    inline_bytes_ /= 2;
  }
}

EndAddress Connection::address() const {
  EndAddress own{adapter_.address(), {}, base_, region_->rkey};
  for (const auto& pair : pairs_) own.queue_pairs.push_back(pair->qp_num);
  return own;
}

void Connection::connect(const EndAddress& peer) {
  peer_ = peer;
  mtu_bytes_ = transfer_.settings.mtu_bytes > 0 ? transfer_.settings.mtu_bytes
                                                : std::min(adapter_.address().mtu_bytes, peer.port.mtu_bytes);
  for (std::size_t index = 0; index < pairs_.size(); ++index) {
    make_ready(pairs_[index].get(), peer.queue_pairs.at(index));
    if (transfer_.receives()) post_receives(index, static_cast<std::size_t>(receive_depth_));
  }
}

void Connection::make_ready(ibv_qp* pair, std::uint32_t peer_number) const {
  const RdmaCase& settings = transfer_.settings;
  ibv_qp_attr to{.qp_state = IBV_QPS_INIT};
  to.port_num = adapter_.port_number();
  to.qp_access_flags = remote_access;
  to.pkey_index = static_cast<std::uint16_t>(settings.pkey_index >= 0 ? settings.pkey_index
                                                                      : adapter_.first_full_partition());
  modify(pair, to, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
         stored_text("initialise a queue pair"));

  to.qp_state = IBV_QPS_RTR;
  to.path_mtu = static_cast<ibv_mtu>(std::countr_zero(static_cast<unsigned>(mtu_bytes_) / 128));
  to.dest_qp_num = peer_number;
  to.max_dest_rd_atomic = to.max_rd_atomic =
      static_cast<std::uint8_t>(std::min(adapter_.address().max_reads, peer_.port.max_reads));
  to.min_rnr_timer = 12;
  to.ah_attr.dlid = peer_.port.lid;
  to.ah_attr.sl = static_cast<std::uint8_t>(settings.service_level);
  to.ah_attr.port_num = adapter_.port_number();
  if (adapter_.gid_index() >= 0) {
    to.ah_attr.is_global = 1;
    to.ah_attr.grh = {std::bit_cast<ibv_gid>(peer_.port.gid), 0,
                      static_cast<std::uint8_t>(adapter_.gid_index()), 64,
                      static_cast<std::uint8_t>(settings.traffic_class)};
  }
  modify(pair, to,
         IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
         stored_text("find a route to the peer"));

  to.qp_state = IBV_QPS_RTS;
  // 0.54 s. On a slow link a queue pair waits behind the others, and sending again too soon would choke it.
  to.timeout = 17;
  to.retry_cnt = static_cast<std::uint8_t>(settings.retry_count);
  to.rnr_retry = 7;
  modify(pair, to,
         IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
             IBV_QP_MAX_QP_RD_ATOMIC,
         stored_text("make a queue pair ready to send"));
}

Json Connection::settings() const {
  return {{"queue_pairs", pairs_.size()},
          {"depth", transfer_.settings.depth},
          {"inline_bytes", inline_bytes_},
          {"mtu_bytes", mtu_bytes_},
          {"gid_index", adapter_.gid_index() < 0 ? Json() : Json(adapter_.gid_index())},
          {"memory", registration_},
          {"relaxed_ordering", transfer_.relaxed_ordering()},
          {"service_level", transfer_.settings.service_level},
          {"traffic_class", transfer_.settings.traffic_class}};
}

void Connection::describe(ibv_send_wr& request, ibv_sge& piece, std::size_t queue_pair,
                          std::uint64_t message) const {
  const std::uint64_t source = payload_.offset(Payload::Area::source, queue_pair, message);
  const std::uint64_t destination = payload_.offset(Payload::Area::destination, queue_pair, message);
  const bool reads = transfer_.verb == Verb::read;
  piece = {base_ + (reads ? destination : source), static_cast<std::uint32_t>(transfer_.bytes),
           region_->lkey};
  request.next = nullptr;
  request.sg_list = &piece;
  request.num_sge = 1;
  request.opcode = reads ? IBV_WR_RDMA_READ : transfer_.verb == Verb::send ? IBV_WR_SEND : IBV_WR_RDMA_WRITE;
  request.send_flags = transfer_.bytes <= inline_bytes_ ? unsigned{IBV_SEND_INLINE} : 0U;
  request.wr.rdma.remote_addr = peer_.memory + (reads ? source : destination);
  request.wr.rdma.rkey = peer_.key;
}

void Connection::post(std::size_t queue_pair, ibv_send_wr& first) const {
  ibv_send_wr* refused = nullptr;
  if (const int code = ibv_post_send(pairs_[queue_pair].get(), &first, &refused); code != 0) {
    throw_system_error(stored_text("post a message"), code);
  }
}

void Connection::post_receives(std::size_t queue_pair, std::size_t count) {
  while (count > 0) {
    const std::size_t batch = std::min(count, receive_requests_.size());
    for (std::size_t index = 0; index < batch; ++index) {
      const std::uint64_t offset =
          payload_.offset(Payload::Area::destination, queue_pair, receives_posted_[queue_pair]++);
      receive_pieces_[index] = {base_ + offset, static_cast<std::uint32_t>(transfer_.bytes), region_->lkey};
      receive_requests_[index] = {queue_pair, index + 1 < batch ? &receive_requests_[index + 1] : nullptr,
                                  &receive_pieces_[index], 1};
    }
    ibv_recv_wr* refused = nullptr;
    if (const int code = ibv_post_recv(pairs_[queue_pair].get(), receive_requests_.data(), &refused);
        code != 0) {
      throw_system_error(stored_text("post a receive"), code);
    }
    count -= batch;
  }
}

std::span<ibv_wc> Connection::poll(ibv_cq* queue, std::span<ibv_wc> room) {
  const int count = ibv_poll_cq(queue, static_cast<int>(room.size()), room.data());
  if (count < 0) throw Error("the completion queue failed");
  room = room.first(static_cast<std::size_t>(count));
  for (const ibv_wc& completion : room) {
    if (completion.status == IBV_WC_SUCCESS) continue;
    throw Error("a message failed: {} (status {}, vendor code {:#x})", ibv_wc_status_str(completion.status),
                static_cast<int>(completion.status), completion.vendor_err);
  }
  return room;
}

}  // namespace shakedown

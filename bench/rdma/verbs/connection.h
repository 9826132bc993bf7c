#pragma once

#include "bench/rdma/verbs/payload.h"
#include "lib/core/clock.h"
#include "lib/core/units.h"
#include "lib/device/verbs/adapter.h"
#include "lib/plan/rdma_case.h"

namespace shakedown {

enum class Verb { write, read, send };

/// One size of one test.
struct Transfer {
  Verb verb = Verb::write;
  bool latency = false;
  std::uint64_t bytes = 0;
  RdmaCase settings;

  /// The adapter is to reach the GPU by its Data Direct function.
  bool data_direct = false;

  /// The CPU cannot watch GPU memory for a write, so there a write carries an immediate and is received.
  [[nodiscard]] bool polls_memory() const { return latency && verb == Verb::write && !settings.gpu_memory; }
  /// With relaxed ordering the last byte, which is watched, could land before the rest.
  [[nodiscard]] bool relaxed_ordering() const { return settings.relaxed_ordering && !polls_memory(); }
  [[nodiscard]] bool receives() const {
    return verb == Verb::send || (latency && verb == Verb::write && !polls_memory());
  }
};

struct EndAddress {
  PortAddress port;
  std::vector<std::uint32_t> queue_pairs;
  std::uint64_t memory = 0;
  std::uint32_t key = 0;
};
SHAKEDOWN_DECLARE_JSON(EndAddress);

/// One end of a set of RC queue pairs, with its buffers and completion queues.
class Connection {
 public:
  /// A latency test signals one message in this many. Its send queue has room for several such batches.
  static constexpr std::uint32_t latency_batch = 16;

  /// `adapter` must outlive it.
  Connection(const Adapter& adapter, Transfer transfer, Payload payload);

  [[nodiscard]] EndAddress address() const;
  /// Brings the queue pairs to ready-to-send, with their receives posted.
  void connect(const EndAddress& peer);
  /// The settings in force.
  [[nodiscard]] Json settings() const;

  [[nodiscard]] const Transfer& transfer() const { return transfer_; }
  [[nodiscard]] std::size_t queue_pairs() const { return pairs_.size(); }
  Payload& payload() { return payload_; }

  /// Makes `request` message number `message` of the test, unsignalled and unchained.
  void describe(ibv_send_wr& request, ibv_sge& piece, std::size_t queue_pair, std::uint64_t message) const;
  void post(std::size_t queue_pair, ibv_send_wr& first) const;
  void post_receives(std::size_t queue_pair, std::size_t count);
  /// These return the completions that were ready, and throw at one with an error.
  [[nodiscard]] std::span<ibv_wc> poll_sends(std::span<ibv_wc> room) const { return poll(sent_.get(), room); }
  [[nodiscard]] std::span<ibv_wc> poll_receives(std::span<ibv_wc> room) const {
    return poll(received_.get(), room);
  }

 private:
  using Queue = Owner<ibv_cq*, ibv_destroy_cq>;

  static std::span<ibv_wc> poll(ibv_cq* queue, std::span<ibv_wc> room);
  void check_limits() const;
  void register_memory();
  void create_queue_pair();
  void make_ready(ibv_qp* pair, std::uint32_t peer_number) const;

  const Adapter& adapter_;
  Transfer transfer_;
  Payload payload_;
  std::uint64_t base_;
  int send_depth_;
  int receive_depth_;
  std::uint32_t inline_bytes_ = 0;
  int mtu_bytes_ = 0;
  std::string registration_ = "host";
  EndAddress peer_;
  Owner<ibv_mr*, ibv_dereg_mr> region_;
  Queue sent_;
  Queue received_;
  std::vector<Owner<ibv_qp*, ibv_destroy_qp>> pairs_;
  std::vector<std::uint64_t> receives_posted_;
  std::array<ibv_recv_wr, 64> receive_requests_{};
  std::array<ibv_sge, 64> receive_pieces_{};
};

/// Ends a polling loop that has seen nothing for too long. It reads the clock only now and then.
class Patience {
 public:
  explicit Patience(double limit_s) : limit_s_(limit_s) {}

  void progressed() { idle_polls_ = 0; }
  void idled() {
    if (++idle_polls_ % polls_per_look != 0) return;
    if (idle_polls_ == polls_per_look) idle_.restart();
    if (idle_.seconds() > limit_s_) throw Error("nothing arrived for {:g} s", limit_s_);
  }

 private:
  static constexpr std::uint64_t polls_per_look = 4096;
  double limit_s_;
  std::uint64_t idle_polls_ = 0;
  Stopwatch idle_;
};

// The timed loops. Nothing in them allocates, and each throws if its link stays silent.

struct LinkFigures {
  std::uint64_t messages = 0;
  double seconds = 0;
  /// GB/s, or microseconds.
  double mean = unknown;
  double median_us = unknown;
  double p99_us = unknown;
  double max_us = unknown;
  /// Between laps, as a share of the mean.
  double spread = unknown;
};

/// Sends one empty write on each queue pair and waits for its acknowledgement.
void check_reach(Connection& connection);

/// Keeps every send queue full for the duration. As in perftest, the time runs from the first post to the
/// last completion. `is_target` matters only to a send, whose target must keep receives posted.
LinkFigures run_bandwidth(Connection& connection, bool initiates, bool is_target);

/// As in perftest: a write or a send is half of a ping-pong, a read is the whole round trip, and the mean
/// leaves out the two largest samples.
LinkFigures run_latency(Connection& connection, bool initiates);

}  // namespace shakedown

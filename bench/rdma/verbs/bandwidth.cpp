#include "bench/rdma/verbs/connection.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

constexpr std::size_t max_batch = 32;
constexpr std::size_t laps = 8;

/// A signalled message with no payload.
void post_empty(Connection& connection, std::size_t queue_pair, ibv_wr_opcode opcode) {
  ibv_send_wr request{};
  ibv_sge piece{};
  connection.describe(request, piece, queue_pair, 0);
  request.wr_id = queue_pair;
  request.num_sge = 0;
  request.opcode = opcode;
  request.send_flags = IBV_SEND_SIGNALED;
  connection.post(queue_pair, request);
}

class Stream {
 public:
  Stream(Connection& connection, bool initiates, bool is_target)
      : connection_(connection),
        transfer_(connection.transfer()),
        depth_(static_cast<std::uint64_t>(transfer_.settings.depth)),
        // One doorbell and one completion for each batch. Large messages gain nothing by it, and Soft-RoCE
        // reads them at half the speed in bursts.
        batch_(std::clamp<std::uint64_t>(std::min(64 * kib / transfer_.bytes, depth_ / 4), 1, max_batch)),
        posted_(connection.queue_pairs()),
        completed_(connection.queue_pairs()),
        owed_receives_(connection.queue_pairs()),
        posting_(initiates),
        ends_to_send_(initiates && transfer_.receives()),
        ends_awaited_(is_target && transfer_.receives() ? connection.queue_pairs() : 0) {
    lap_rates_.reserve(laps + 1);
  }

  LinkFigures run() {
    Patience patience(transfer_.settings.link_timeout_s);
    clock_.restart();
    while (posting_ || in_flight_ > 0 || ends_awaited_ > 0) {
      if (posting_) fill_queues();
      const bool sent = in_flight_ > 0 && reap_sends();
      const bool received = ends_awaited_ > 0 && reap_receives();
      if (sent || received) {
        patience.progressed();
      } else {
        patience.idled();
      }
      if (ends_to_send_ && !posting_ && in_flight_ == 0) send_ends();
    }
    figures_.mean = static_cast<double>(figures_.messages * transfer_.bytes) / figures_.seconds / 1e9;
    figures_.spread = relative_deviation(lap_rates_);
    return figures_;
  }

 private:
  void fill_queues() {
    for (std::size_t pair = 0; pair < posted_.size(); ++pair) {
      while (posted_[pair] - completed_[pair] + batch_ <= depth_) {
        for (std::size_t index = 0; index < batch_; ++index) {
          connection_.describe(requests_[index], pieces_[index], pair, posted_[pair]++);
          if (index > 0) requests_[index - 1].next = &requests_[index];
        }
        requests_[batch_ - 1].send_flags |= IBV_SEND_SIGNALED;
        requests_[batch_ - 1].wr_id = pair;
        connection_.post(pair, requests_[0]);
        ++in_flight_;
      }
    }
  }

  /// Leaves none waiting: they would count towards a later lap, and make a steady link look noisy.
  std::size_t take_send_completions() {
    for (std::size_t count = 0;;) {
      const std::span<ibv_wc> done = connection_.poll_sends(completions_);
      for (const ibv_wc& completion : done) completed_[completion.wr_id] += batch_;
      count += done.size();
      if (done.size() < completions_.size()) return count;
    }
  }

  bool reap_sends() {
    const std::size_t done = take_send_completions();
    in_flight_ -= done;
    if (done == 0 || ending_) return done > 0;
    figures_.messages += done * batch_;
    figures_.seconds = clock_.seconds();
    // Every slot must have been sent, or its poison would read as an error.
    if (figures_.seconds >= transfer_.settings.duration_s && *std::ranges::min_element(posted_) >= depth_) {
      posting_ = false;
    }
    if (const double lap_s = figures_.seconds - lap_start_s_;
        lap_s >= transfer_.settings.duration_s / laps && lap_rates_.size() < laps) {
      lap_rates_.push_back(
          static_cast<double>(figures_.messages - std::exchange(lap_start_messages_, figures_.messages)) /
          lap_s);
      lap_start_s_ = figures_.seconds;
    }
    return true;
  }

  bool reap_receives() {
    const std::span<ibv_wc> done = connection_.poll_receives(completions_);
    for (const ibv_wc& completion : done) {
      if ((completion.wc_flags & IBV_WC_WITH_IMM) != 0) --ends_awaited_;
      if (++owed_receives_[completion.wr_id] < max_batch) continue;
      connection_.post_receives(completion.wr_id, std::exchange(owed_receives_[completion.wr_id], 0));
    }
    return !done.empty();
  }

  /// An immediate tells the receiver that a queue pair has no more to send. It is not timed.
  void send_ends() {
    ends_to_send_ = false;
    ending_ = true;
    for (std::size_t pair = 0; pair < posted_.size(); ++pair) {
      post_empty(connection_, pair, IBV_WR_SEND_WITH_IMM);
    }
    in_flight_ = posted_.size();
  }

  Connection& connection_;
  const Transfer& transfer_;
  std::uint64_t depth_;
  std::uint64_t batch_;
  std::vector<std::uint64_t> posted_;
  std::vector<std::uint64_t> completed_;
  std::vector<std::size_t> owed_receives_;
  bool posting_;
  bool ends_to_send_;
  bool ending_ = false;
  std::size_t ends_awaited_;
  /// Signalled messages.
  std::size_t in_flight_ = 0;
  std::array<ibv_send_wr, max_batch> requests_{};
  std::array<ibv_sge, max_batch> pieces_{};
  std::array<ibv_wc, 32> completions_{};
  Stopwatch clock_;
  double lap_start_s_ = 0;
  std::uint64_t lap_start_messages_ = 0;
  std::vector<double> lap_rates_;
  LinkFigures figures_;
};

}  // namespace

void check_reach(Connection& connection) {
  Patience patience(connection.transfer().settings.link_timeout_s);
  std::array<ibv_wc, 1> room{};
  for (std::size_t pair = 0; pair < connection.queue_pairs(); ++pair) {
    post_empty(connection, pair, IBV_WR_RDMA_WRITE);
    while (connection.poll_sends(room).empty()) patience.idled();
    patience.progressed();
  }
}

LinkFigures run_bandwidth(Connection& connection, bool initiates, bool is_target) {
  return Stream(connection, initiates, is_target).run();
}

}  // namespace shakedown

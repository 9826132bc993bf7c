#include <atomic>
#include <numeric>

#include "bench/rdma/verbs/connection.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

/// Long enough for the processor to wake up, and for the supervisors to fall quiet after the last exchange.
constexpr double warmup_s = 0.1;
constexpr std::size_t least_samples = 5;
/// For a test that runs by the clock.
constexpr std::size_t most_samples = 2'000'000;

/// A message's mark tells it from the one before. It travels in its last byte, or as its immediate.
constexpr std::uint8_t last_mark = 255;
constexpr std::uint8_t mark_of(std::size_t message) { return static_cast<std::uint8_t>(1 + message % 250); }

class PingPong {
 public:
  explicit PingPong(Connection& connection)
      : connection_(connection),
        transfer_(connection.transfer()),
        patience_(transfer_.settings.link_timeout_s) {
    connection.describe(request_, piece_, 0, 0);
    usual_flags_ = request_.send_flags;
    if (!transfer_.polls_memory()) {
      if (transfer_.verb == Verb::write) request_.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
      return;
    }
    outgoing_ = flag_of(connection.payload(), Payload::Area::source);
    incoming_ = flag_of(connection.payload(), Payload::Area::destination);
  }

  /// Fills `posts_s` with the moment of each post, and cuts it to those that were made.
  void lead(std::vector<double>& posts_s, double limit_s) {
    std::size_t warmups = 0;
    for (const Stopwatch warming; warming.seconds() < warmup_s;) exchange(mark_of(warmups++));
    const Stopwatch clock;
    std::size_t count = 0;
    for (; count < posts_s.size() && (count <= least_samples || posts_s[count - 1] < limit_s); ++count) {
      posts_s[count] = clock.seconds();
      exchange(mark_of(warmups + count));
    }
    posts_s.resize(count);
    if (transfer_.verb != Verb::read) post(last_mark);
    drain();
  }

  void follow() {
    for (std::size_t message = 0; await(mark_of(message)); ++message) post(mark_of(message));
    drain();
  }

 private:
  static std::uint8_t* flag_of(Payload& payload, Payload::Area area) {
    return reinterpret_cast<std::uint8_t*>(payload.memory().address()) + payload.offset(area, 0, 0) +
           payload.message_bytes() - 1;
  }

  void exchange(std::uint8_t mark) {
    post(mark);
    if (transfer_.verb == Verb::read) {
      drain();
    } else {
      await(mark);
    }
  }

  void post(std::uint8_t mark) {
    if (outgoing_ != nullptr) std::atomic_ref(*outgoing_).store(mark, std::memory_order_release);
    request_.imm_data = mark;
    if (transfer_.verb == Verb::send && mark == last_mark) request_.opcode = IBV_WR_SEND_WITH_IMM;
    const bool signalled =
        transfer_.verb == Verb::read || mark == last_mark || ++posted_ % Connection::latency_batch == 0;
    request_.send_flags = usual_flags_ | (signalled ? unsigned{IBV_SEND_SIGNALED} : 0U);
    connection_.post(0, request_);
    signalled_ += signalled ? 1 : 0;
    // The housekeeping is done while the message is under way.
    if (owed_receives_ > 0) connection_.post_receives(0, std::exchange(owed_receives_, 0));
    while (signalled_ > 2) reap();
  }

  /// False if the peer has finished.
  bool await(std::uint8_t mark) {
    for (patience_.progressed();; patience_.idled()) {
      if (incoming_ != nullptr) {
        const std::uint8_t seen = std::atomic_ref(*incoming_).load(std::memory_order_acquire);
        if (seen == mark || seen == last_mark) return seen == mark;
      } else if (!connection_.poll_receives(completion_).empty()) {
        ++owed_receives_;
        return (completion_[0].wc_flags & IBV_WC_WITH_IMM) == 0 || completion_[0].imm_data != last_mark;
      }
    }
  }

  void reap() {
    for (patience_.progressed(); connection_.poll_sends(completion_).empty();) patience_.idled();
    --signalled_;
  }

  void drain() {
    while (signalled_ > 0) reap();
  }

  Connection& connection_;
  const Transfer& transfer_;
  Patience patience_;
  ibv_send_wr request_{};
  ibv_sge piece_{};
  unsigned usual_flags_ = 0;
  std::uint8_t* outgoing_ = nullptr;
  std::uint8_t* incoming_ = nullptr;
  std::array<ibv_wc, 1> completion_{};
  std::uint64_t posted_ = 0;
  int signalled_ = 0;
  std::size_t owed_receives_ = 0;
};

LinkFigures figures_of(const std::vector<double>& posts_s, double share_of_round_trip) {
  std::vector<double> samples_us(posts_s.size() - 1);
  for (std::size_t index = 0; index < samples_us.size(); ++index) {
    samples_us[index] = (posts_s[index + 1] - posts_s[index]) * share_of_round_trip * 1e6;
  }
  std::ranges::sort(samples_us);
  const std::size_t kept = samples_us.size() - 2;
  const double total_us =
      std::accumulate(samples_us.begin(), samples_us.begin() + static_cast<std::ptrdiff_t>(kept), 0.0);
  return {.messages = samples_us.size(),
          .seconds = posts_s.back() - posts_s.front(),
          .mean = total_us / static_cast<double>(kept),
          .median_us = median(samples_us),
          .p99_us = samples_us[(samples_us.size() * 99 + 99) / 100 - 1],
          .max_us = samples_us.back()};
}

}  // namespace

LinkFigures run_latency(Connection& connection, bool initiates) {
  const Transfer& transfer = connection.transfer();
  PingPong game(connection);
  if (!initiates) {
    if (transfer.verb != Verb::read) game.follow();
    return {};
  }
  const auto iterations = static_cast<std::size_t>(transfer.settings.iterations);
  std::vector<double> posts_s(1 + (iterations > 0 ? iterations : most_samples));
  game.lead(posts_s, iterations > 0 ? std::numeric_limits<double>::infinity() : transfer.settings.duration_s);
  return figures_of(posts_s, transfer.verb == Verb::read ? 1 : 0.5);
}

}  // namespace shakedown

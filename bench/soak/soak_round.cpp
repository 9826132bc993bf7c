#include "bench/soak/soak_log.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

/// In each turn a rank exchanges messages with one other, and all turns together take about a second. Returns
/// its partners' positions: the rank in the same slot of each other host, and then a neighbour in its own.
std::vector<int> partners_of(int position, int members, int ranks_per_host) {
  const int host = position / ranks_per_host;
  const int slot = position % ranks_per_host;
  const int next_door = slot % 2 == 0 ? slot + 1 : slot - 1;
  const int neighbour = next_door < ranks_per_host ? position - slot + next_door : position;
  std::vector<int> partners;
  for (const Round& round : all_pairs(members / ranks_per_host)) {
    partners.push_back(neighbour);
    for (const HostGroup& pair : round)
      if (has(pair, host)) partners.back() = (pair[0] + pair[1] - host) * ranks_per_host + slot;
  }
  if (ranks_per_host > 1 || partners.empty()) partners.push_back(neighbour);
  return partners;
}

class SoakRound {
 public:
  SoakRound(const CheckJob& item, const SoakDevices& devices)
      : item_(item),
        job_(item.job),
        devices_(devices),
        backend_(job_.ranks.empty() ? devices.make_backend(job_) : make_mpi_backend()) {}

  void run() {
    backend_->join(job_, item_.context);
    item_.context.begin_step(stored_text("connecting for {}", job_.test));
    buffers_ = backend_->reserve(messages * settings_.bytes, BufferRegistration::none);
    std::uint64_t wrong = 0;
    for (const int partner : partners_) wrong += exchange(partner).wrong;
    // NCCL has made its connections by now, and so needs no more calls that wait for the whole GPU.
    if (job_.ranks.empty())
      load_ = devices_.make_load(job_, settings_.gemm_size, ProductLoad::Purpose::find_errors);
    if (job_.has_company) item_.context.await_all_groups();
    backend_->barrier();

    SoakLog log(item_, partners_.size());
    log.watch(soak_series::duration);
    log.watch("soak_wrong_values");
    log.add_event("soak_wrong_values", static_cast<double>(wrong), {.wrong = wrong});
    log.watch("soak_wrong_products");
    soak(log);
    if (load_) add_products(log, load_->finish());
    log.end_round();
    item_.context.begin_step(stored_text("closing the communicator"));
    backend_->leave();
  }

 private:
  struct Batch {
    double gb_s = 0;
    std::uint64_t wrong = 0;
  };
  /// In a batch. The first waits for the partner, and is not timed.
  static constexpr std::uint64_t messages = 5;

  void soak(SoakLog& log) {
    PortWatch ports(log, job_.own.at("ports"));
    clock_.restart();
    constexpr double opening_s = 10;
    bool opening = settings_.seconds / settings_.stretches > 2 * opening_s;
    int stretch = 1;
    for (std::size_t turn = 0; agreed_s_ < settings_.seconds; ++turn) {
      item_.context.begin_step(stored_text("soaking, at {}", format_date(unix_time())));
      take_turn(log, partners_[turn % partners_.size()]);
      look_at_the_gpu(log);
      ports.look();
      log.end_turn();
      const int reached = static_cast<int>(agreed_s_ / settings_.seconds * settings_.stretches) + 1;
      // A long stretch holds only its worst, and would hide how fast the round began.
      const bool opened = reached == 1 && agreed_s_ >= opening_s && std::exchange(opening, false);
      if (!opened && (std::exchange(stretch, reached) == reached || reached > settings_.stretches)) continue;
      log.end_stretch();
      item_.context.store();
    }
    ports.look(true);
  }

  void take_turn(SoakLog& log, int partner) {
    const double end_s = agreed_s_ + 1.0 / static_cast<double>(partners_.size());
    std::vector<double> rates;
    std::uint64_t wrong = 0;
    while (agreed_s_ < end_s) {
      const Stopwatch took;
      const Batch batch = exchange(partner);
      const bool kept_waiting = took.seconds() > soak_hold_s;
      rates.push_back(batch.gb_s);
      wrong += batch.wrong;
      // By one clock, so that all leave the turn together.
      agreed_s_ = 1e-3 * backend_->agree_on_max(static_cast<std::uint32_t>(1e3 * clock_.seconds()));
      if (const double seconds = took.seconds(); seconds > soak_hold_s) {
        log.add_event(soak_series::stall, seconds,
                      {.time_us = 1e6 * seconds, .peer = kept_waiting ? partner : -1});
      }
    }
    log.add_event("soak_wrong_values", static_cast<double>(wrong), {.wrong = wrong, .peer = partner});
    const bool inside = partner / settings_.ranks_per_host == job_.position / settings_.ranks_per_host;
    log.add_rate(soak_series::fabric, inside ? unknown : median(rates), partner);
    log.add_rate("soak_inside", inside ? median(rates) : unknown);
  }

  /// Every value of every message is checked, and no two batches have the same.
  Batch exchange(int partner) {
    const std::uint64_t count = settings_.bytes / bytes_of(DataType::float32);
    const auto sent_by = [&, seed = scramble(job_.seed + ++batches_)](int position) {
      return Pattern{
          .seed = seed, .source = static_cast<std::uint32_t>(position), .length = messages * count};
    };
    backend_->write(sent_by(job_.position), buffers_.send, false);
    backend_->write(sent_by(partner), buffers_.receive, true);
    Stopwatch clock;
    for (std::uint64_t message = 0; message < messages; ++message) {
      const std::uint64_t offset = message * settings_.bytes;
      const std::array routes{Route{true, partner, 0, settings_.bytes},
                              Route{false, partner, 0, settings_.bytes}};
      item_.context.begin_operation();
      backend_->enqueue({&traits_, DataType::float32, count, buffers_.send + offset,
                         buffers_.receive + offset, false, routes});
      backend_->wait();
      if (message == 0) clock.restart();
    }
    const double gb_s = algbw_gb_s((messages - 1) * settings_.bytes, 1e6 * clock.seconds());
    return {gb_s, backend_->count_wrong(sent_by(partner), buffers_.receive)};
  }

  static void add_products(SoakLog& log, const ProductLoad::Tally& tally) {
    log.add_rate("soak_tflops", tally.tflops);
    log.add_event("soak_wrong_products", static_cast<double>(tally.wrong), {.wrong = tally.wrong});
  }

  void look_at_the_gpu(SoakLog& log) const {
    if (load_) add_products(log, load_->take());
    if (item_.sensors == nullptr) return;
    log.add_level("soak_temperature", item_.read(Gauge::temperature_c), temperature_limit_c_);
    log.add_level("soak_memory_temperature", item_.read(Gauge::memory_temperature_c), memory_limit_c_);
    if (const std::optional<Throttling> throttling = item_.sensors->throttling())
      log.add_share("soak_throttled", !throttling->slowdowns.empty());
    const std::optional<std::vector<int>> xids = item_.sensors->take_xids();
    if (!xids) return;
    log.watch("soak_xids");
    for (const int xid : *xids) log.add_event("soak_xids", 1, {.count = static_cast<std::uint64_t>(xid)});
  }

  const CheckJob& item_;
  const Job& job_;
  const SoakDevices& devices_;
  SoakCase settings_ = job_.parameters.get<SoakCase>();
  std::vector<int> partners_ = partners_of(job_.position, job_.members, settings_.ranks_per_host);
  const CollectiveTraits& traits_ = parse_collective("sendrecv");
  std::unique_ptr<CollectiveBackend> backend_;
  std::unique_ptr<ProductLoad> load_;
  Buffers buffers_;
  double temperature_limit_c_ = item_.read(Gauge::temperature_limit_c);
  double memory_limit_c_ = item_.read(Gauge::memory_temperature_limit_c);
  std::uint64_t batches_ = 0;
  Stopwatch clock_;
  double agreed_s_ = 0;
};

}  // namespace

void run_soak(const CheckJob& item, const SoakDevices& devices) {
  KeptOnFailure<SoakRound>(new SoakRound(item, devices))->run();
}

}  // namespace shakedown

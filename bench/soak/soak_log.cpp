#include "bench/soak/soak_log.h"

namespace shakedown {

void SoakLog::add_rate(const std::string& series, double value, int partner) {
  if (!wants(series)) return;
  Rate& rate = rates_[series];
  rate.recent.push_back({turn_began_s_, value, partner});
  if (std::isfinite(value)) {
    rate.total += value;
    ++rate.turns;
  }
  // The best of a whole cycle is the rate with the best partner, so a slow host does not lower its partners'.
  const auto is_enough = [&](std::size_t first) {
    return rate.recent.size() >= first + cycle_ &&
           clock_.seconds() - rate.recent[first].began_s >= soak_hold_s;
  };
  while (is_enough(1)) rate.recent.pop_front();
  if (!is_enough(0)) return;
  double best = unknown;
  for (const Turn& turn : rate.recent) best = std::fmax(best, turn.value);
  if (std::isfinite(best) && !(rate.lowest.value <= best)) rate.lowest = {rate.recent[0].began_s, best};
  if (best > 0) compare_partners(rate, best);
}

void SoakLog::compare_partners(Rate& rate, double best) {
  std::map<int, double> by_partner;
  for (const Turn& turn : rate.recent) {
    if (turn.partner >= 0 && std::isfinite(turn.value))
      by_partner[turn.partner] = std::max(by_partner[turn.partner], turn.value);
  }
  for (const auto& [partner, own] : by_partner) {
    if (!(rate.slowest_path.value <= own / best))
      rate.slowest_path = {rate.recent[0].began_s, own / best, partner};
  }
}

void SoakLog::add_level(const std::string& series, double value, double limit) {
  if (!wants(series) || !std::isfinite(value)) return;
  Level& level = levels_[series];
  level = {std::fmax(level.highest, value), limit};
}

void SoakLog::add_share(const std::string& series, bool holds) {
  if (!wants(series)) return;
  Share& share = shares_[series];
  ++share.turns;
  share.holding += holds ? 1 : 0;
}

void SoakLog::watch(const std::string& series) {
  if (wants(series) && counts_.try_emplace(series).second) item_.recorder.put(series, 0);
}

void SoakLog::add_event(const std::string& series, double value, Sample sample) {
  if (!wants(series) || !(value > 0)) return;
  Count& count = counts_[series];
  if (++count.events > max_soak_events) {
    count.beyond += value;
    count.wrong_beyond += sample.wrong;
    return;
  }
  item_.recorder.put(series, value, sample);
  item_.context.store();
}

void SoakLog::end_stretch() {
  for (auto& [series, rate] : rates_) {
    if (std::isnan(rate.lowest.value) || rate.turns == 0) continue;
    item_.recorder.put(
        series, rate.lowest.value,
        {.time_us = 1e6 * (clock_.seconds() - rate.lowest.began_s), .it_per_s = rate.total / rate.turns});
    if (const Turn& path = rate.slowest_path; path.partner >= 0 && wants(soak_series::slowest_path)) {
      item_.recorder.put(soak_series::slowest_path, path.value,
                         {.time_us = 1e6 * (clock_.seconds() - path.began_s), .peer = path.partner});
    }
    rate = {std::move(rate.recent)};
  }
  for (const auto& [series, level] : std::exchange(levels_, {}))
    item_.recorder.put(series, level.highest, {.it_per_s = level.limit});
  for (const auto& [series, share] : std::exchange(shares_, {})) {
    item_.recorder.put(series, 100 * share.holding / static_cast<double>(share.turns),
                       {.iterations = share.turns});
  }
}

void SoakLog::end_round() {
  end_stretch();
  for (const auto& [series, count] : counts_) {
    if (count.beyond > 0) item_.recorder.put(series, count.beyond, {.wrong = count.wrong_beyond});
    // For the progress line and the exit code, which otherwise heed only wrong values.
    if (count.events > 0 && series != soak_series::stall)
      item_.recorder.fault(series, stored_text("{} rose", series));
  }
  item_.recorder.put(soak_series::duration, clock_.seconds());
}

PortWatch::PortWatch(SoakLog& log, Strings ports) : log_(log), ports_(std::move(ports)) {
  if (!ports_.empty()) before_ = read_counters();
}

void PortWatch::look(bool last) {
  // Some counters are a command to the adapter's firmware, during which this host's traffic waits.
  constexpr double every_s = 10;
  // More than so many within so long are an event. Healthy links show none.
  constexpr std::uint64_t most_errors = 10;
  constexpr double error_span_s = 600;
  if (ports_.empty() || (!last && since_look_.seconds() < every_s)) return;
  const CounterReading now = read_counters();
  HostTraffic rises = traffic_between(before_, now);
  for (std::size_t index = 0; index < ports_.size(); ++index) {
    const std::string& port = ports_[index];
    const Sample place{.time_us = 1e6 * since_look_.seconds(), .device = static_cast<std::int32_t>(index)};
    PortTraffic& rise = rises[port];
    if (rise.contains("link_flaps")) log_.watch("soak_flaps");
    if (rise.contains("link_errors")) log_.watch("soak_link_errors");
    const bool went_down = before_.contains(port) && !now.contains(port);
    log_.add_event("soak_flaps", went_down ? 1 : static_cast<double>(rise["link_flaps"]), place);
    auto& [errors, since] = errors_[port];
    if (errors == 0 || since.seconds() > error_span_s) errors_[port] = {};
    errors += rise["link_errors"];
    if (errors > most_errors)
      log_.add_event("soak_link_errors", static_cast<double>(std::exchange(errors, 0)), place);
  }
  before_ = now;
  since_look_.restart();
}

}  // namespace shakedown

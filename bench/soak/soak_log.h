#pragma once

#include <deque>

#include "bench/soak/soak.h"

namespace shakedown {

/// Turns all that a round sees into a bounded number of readings, as lib/plan/soak_case.h describes them.
class SoakLog {
 public:
  /// `cycle` is the number of turns after which a rank has met each of its partners.
  SoakLog(const CheckJob& item, std::size_t cycle) : item_(item), cycle_(cycle) {}

  [[nodiscard]] bool wants(std::string_view series) const { return has(item_.job.series, series); }

  /// Once in every turn; unknown if the turn has none. `partner` is given where there are several to compare.
  void add_rate(const std::string& series, double value, int partner = -1);
  void add_level(const std::string& series, double value, double limit);
  /// Once in every turn, for the share of the time in which something holds.
  void add_share(const std::string& series, bool holds);
  /// Says that a count is being watched.
  void watch(const std::string& series);
  void add_event(const std::string& series, double value, Sample sample = {});

  void end_turn() { turn_began_s_ = clock_.seconds(); }
  void end_stretch();
  void end_round();

 private:
  struct Turn {
    double began_s = 0;
    double value = unknown;
    int partner = -1;
  };
  struct Rate {
    std::deque<Turn> recent;
    /// Of this stretch.
    Turn lowest;
    /// Its value is a share of the rate with the best partner.
    Turn slowest_path;
    double total = 0;
    int turns = 0;
  };
  struct Count {
    int events = 0;
    double beyond = 0;
    std::uint64_t wrong_beyond = 0;
  };

  struct Level {
    double highest = unknown;
    double limit = unknown;
  };
  struct Share {
    std::uint64_t turns = 0;
    double holding = 0;
  };

  static void compare_partners(Rate& rate, double best);

  const CheckJob& item_;
  std::size_t cycle_;
  Stopwatch clock_;
  double turn_began_s_ = 0;
  std::map<std::string, Rate> rates_;
  std::map<std::string, Level> levels_;
  std::map<std::string, Share> shares_;
  std::map<std::string, Count> counts_;
};

/// Reads the counters of a host's ports now and then.
class PortWatch {
 public:
  /// `ports` are all the host's, in the order of its inventory.
  PortWatch(SoakLog& log, Strings ports);

  void look(bool last = false);

 private:
  SoakLog& log_;
  Strings ports_;
  CounterReading before_;
  Stopwatch since_look_;
  /// Those that have not yet made an event, and when the first of them came.
  std::map<std::string, std::pair<std::uint64_t, Stopwatch>> errors_;
};

}  // namespace shakedown

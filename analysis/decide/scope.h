#pragma once

#include <set>

#include "analysis/decide/host_ledger.h"
#include "analysis/judge/judge.h"

namespace shakedown {

/// One thing that every host must show, and what each has shown of it.
struct Requirement {
  enum class Kind {
    stated,  ///< The profile requires it.
    seen,    ///< It has a limit, and some host ran it.
    area,    ///< Some judged result in a part that the verdict covers.
  };
  /// As the initiator, and as the target.
  static constexpr unsigned forth = 1;
  static constexpr unsigned back = 2;

  struct Shown {
    /// The directions, by port or GPU; "" for a result that names none.
    std::map<std::string, unsigned> judged;
    std::map<std::string, unsigned> passed;
    std::set<HostId> partners;
    /// It has a result that would have counted, had it been readable or run to its end.
    bool attempted = false;
  };

  Kind kind = Kind::stated;
  Area area = Area::nodes;
  /// None for a whole part.
  std::optional<Test> test;
  /// "allreduce 2x8"; several if one limit governs them all.
  std::set<Message> names;
  /// Why results that might have met it were not judged.
  std::set<Message> excuses;
  bool of_rails = false;
  /// How many rails or GPUs each host must show.
  std::size_t devices = 1;
  bool both_ways = false;
  bool all_pairs = false;
  /// Only for hosts that have a result.
  std::map<HostId, Shown> shown;
};

/// All that the profile asks of the parts that the inputs hold, or with `complete` of every part.
/// A case of the whole cluster must have as many hosts as are `sound_hosts`: neither left out nor at fault.
std::vector<Requirement> requirements_in_scope(const Judgement& judgement, const Profile& profile,
                                               const JudgeOptions& options, std::size_t sound_hosts);

/// Charges each host with every requirement in scope for which it lacks a judged result of its own, says what
/// is missing, and sets the coverage.
void enter_requirements(const Judgement& judgement, const JudgeOptions& options, HostLedger& ledger,
                        Decision& decision);

}  // namespace shakedown

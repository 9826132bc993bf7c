#pragma once

#include "launch/acceptance/request.h"

namespace shakedown {

/// One launch of one program.
struct Stage {
  enum class When { always, after_rdma, after_the_network, after_a_miss };

  /// Also that of its results file and its log.
  std::string name;
  int ranks_per_node = 1;
  /// The program and its flags, less the profile and the topology.
  Strings words;
  When when = When::always;
  /// The addresses of its hosts; none for all those of its pass.
  Strings hosts;
  /// It comes after the interim report.
  bool is_long = false;

  [[nodiscard]] const std::string& program() const { return words.at(0); }
  void add(const std::string& flags) { std::ranges::copy(split(flags, " \t\n"), std::back_inserter(words)); }
};
using Stages = std::vector<Stage>;

/// In running order, for so many hosts. They measure all that the profile asks for.
Stages plan_stages(const AcceptOptions& options, const std::optional<Profile>& profile, std::size_t hosts);

/// The limits that a contract states, as opposed to those that it takes over from a built-in profile.
std::vector<const Limit*> clauses_of(const std::optional<Profile>& profile);

/// Takes the soak from the profile. Throws, naming the flag, at a clause that lacks an option.
void take_options_from_the_profile(Request& request);

/// Throws, saying what it needs, at a required clause that no stage would measure on so many hosts.
void check_clauses(const Request& request, std::size_t hosts);

/// Prints the stages and the clauses with their times, and starts nothing on any other host. Throws as the
/// run would.
void print_plan(Request request, const Launcher& launcher);

}  // namespace shakedown

#pragma once

#include "lib/runner/supervisor/supervisor.h"

namespace shakedown {

/// The job cannot go on, and its ranks cannot be brought to an orderly end.
class JobAborted : public Error {
 public:
  JobAborted(ExitCode code, const std::string& message) : Error("{}", message), code_(code) {}
  [[nodiscard]] ExitCode code() const { return code_; }

 private:
  ExitCode code_;
};

struct Step {
  /// Worded to follow "stopped answering while".
  std::string name;
  double timeout_s = 0;
  std::function<Request(int rank)> request;
  /// Receives every letter of the step, replies included.
  std::function<void(int rank, const Response& letter)> on_letter;
  /// Goes with every request.
  std::vector<std::uint8_t> enclosure;
  /// Is called whenever there is no letter.
  std::function<void()> meanwhile = [] {};
};

/// Rank 0's side of the protocol: takes all supervisors through one step at a time.
class RollCall {
 public:
  RollCall(Messenger& messenger, Supervisor& own, double setup_timeout_s)
      : messenger_(messenger), own_(own), setup_timeout_s_(setup_timeout_s) {}

  /// Returns the ranks that did not reply in time. Throws JobAborted if a supervisor reports trouble.
  [[nodiscard]] std::vector<int> take(const Step& step);

  /// A step outside the measurements. Returns the replies by rank; throws JobAborted if one is missing.
  std::vector<Json> ask_all(const std::string& name, Request::Type type,
                            const std::function<Json(int rank)>& body, double least_timeout_s = 0);

  /// A message that needs no reply.
  void tell(int rank, const Request& message) { messenger_.send(rank, Mailbox::supervisor, message); }

  /// Whether no rank of some host replied in the last step.
  [[nodiscard]] bool lost_a_host() const { return lost_a_host_; }
  [[nodiscard]] double setup_timeout_s() const { return setup_timeout_s_; }
  [[nodiscard]] int ranks() const { return messenger_.size(); }
  [[nodiscard]] std::string host_of(int rank) const { return messenger_.host_of(rank); }
  [[nodiscard]] std::string describe_rank(int rank) const;
  Supervisor& own_supervisor() { return own_; }

 private:
  [[nodiscard]] bool holds_a_whole_host(const std::set<int>& awaited) const;

  Messenger& messenger_;
  Supervisor& own_;
  double setup_timeout_s_;
  bool lost_a_host_ = false;
};

}  // namespace shakedown

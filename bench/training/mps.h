#pragma once

#include <memory>

#include "lib/core/process/command.h"

namespace shakedown {

/// Decides whether the processes on one GPU use MPS, whatever else runs on the host. A private server is an
/// ordinary process, and changes no setting of the card.
class MpsSetting {
 public:
  static constexpr const char* control_program = "nvidia-cuda-mps-control";

  /// `environment` is the clients'. It is pointed at the new server, or at a folder where there is none.
  MpsSetting(bool on, Environment& environment);
  MpsSetting(const MpsSetting&) = delete;
  MpsSetting& operator=(const MpsSetting&) = delete;
  ~MpsSetting();

  /// Whether a client has reached the server. One that cannot runs without it, and says nothing.
  [[nodiscard]] bool was_used() const { return !trim(ask("get_server_list")).empty(); }

 private:
  [[nodiscard]] std::string ask(const std::string& request) const;

  Path folder_;
  Environment environment_;
  std::unique_ptr<Command> daemon_;
};

}  // namespace shakedown

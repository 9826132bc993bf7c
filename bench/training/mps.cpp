#include "bench/training/mps.h"

#include <cstdlib>

#include "lib/core/clock.h"
#include "lib/core/error.h"

namespace shakedown {

MpsSetting::MpsSetting(bool on, Environment& environment) {
  // Not TMPDIR, which can be too long for a socket's name, or shared between hosts.
  std::string folder = "/tmp/shakedown-mps-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) throw_system_error("make a folder for MPS");
  folder_ = folder;
  environment["CUDA_MPS_PIPE_DIRECTORY"] = environment["CUDA_MPS_LOG_DIRECTORY"] = folder;
  environment_ = environment;
  if (!on) return;
  daemon_ = std::make_unique<Command>(fmt::format("exec {} -f", control_program), environment);
  for (const Stopwatch waited; !std::filesystem::exists(folder_ / "control"); sleep_seconds(0.01)) {
    if (daemon_->process().fate() || waited.seconds() > 20) {
      throw Error("the MPS daemon did not start: {}", trim(daemon_->read()));
    }
  }
}

MpsSetting::~MpsSetting() {
  try {
    if (daemon_) static_cast<void>(ask("quit"));
    for (const Stopwatch waited; daemon_ && !daemon_->process().fate() && waited.seconds() < 10;) {
      sleep_seconds(0.01);
    }
    daemon_.reset();
    std::filesystem::remove_all(folder_);
  } catch (const std::exception& error) {
    print_problem("train_scaling", error.what());
  }
}

std::string MpsSetting::ask(const std::string& request) const {
  // In the foreground the daemon logs to its pipe, and would block once that is full.
  daemon_->read();
  Command control(fmt::format("echo {} | {}", request, control_program), environment_);
  for (const Stopwatch waited; !control.process().fate() && waited.seconds() < 10;) sleep_seconds(0.01);
  return control.process().succeeded() ? control.read() : "";
}

}  // namespace shakedown

#include "lib/runner/supervisor/job_run.h"

namespace shakedown {

JobRun::JobRun(Worker& worker, const Job& job, double timeout_s, Stopwatch running)
    : worker_(&worker), timeout_s_(timeout_s), deadline_s_(timeout_s), running_(running) {
  worker.progress().reset(stored_text("starting the job"));
  worker.channel().post(Packet::Type::job, job);
}

std::optional<Entry> JobRun::poll(const Listener& listener) {
  // Asked before reading, so that a worker's last words are never taken for a crash.
  const std::optional<std::string> fate = worker_->fate();
  while (const std::optional<Packet> packet = worker_->channel().poll()) {
    switch (packet->type) {
      case Packet::Type::samples:
        outcome_.samples.push_back(packet->body.get<Entry>().samples.at(0));
        break;
      case Packet::Type::share:
        listener.share(packet->body);
        break;
      case Packet::Type::ready:
        listener.ready();
        break;
      case Packet::Type::store:
        listener.store(std::exchange(outcome_.samples, {}));
        break;
      case Packet::Type::error:
        return failure(EventKind::error, packet->body);
      default:
        outcome_.event.kind = EventKind::completed;
        outcome_.details = packet->body;
        return outcome_;
    }
  }
  if (const std::uint64_t progress = worker_->progress().count(); progress != last_progress_) {
    last_progress_ = progress;
    stalled_.restart();
  }
  if (fate) return failure(EventKind::crashed, *fate);
  if (running_.seconds() < deadline_s_) return std::nullopt;
  if (const auto frozen = worker_->frozen()) return failure(EventKind::frozen, *frozen);
  if (deadline_s_ < timeout_s_)
    return failure(EventKind::cancelled, stored_text("another rank of its group failed"));
  return failure(EventKind::timed_out, stored_text("no result within {:g} s", timeout_s_));
}

void JobRun::cancel() { deadline_s_ = std::min(deadline_s_, running_.seconds() + 0.5); }

Entry JobRun::failure(EventKind kind, const std::string& message) {
  constexpr std::size_t max_message_bytes = 600;
  outcome_.event.kind = kind;
  outcome_.event.progress = worker_->progress().count();
  outcome_.details = {{"step", worker_->progress().step()},
                      {"message", message.substr(0, max_message_bytes)},
                      {"stalled_s", stalled_.seconds()}};
  return outcome_;
}

std::string describe_failure(const Entry& outcome) {
  return stored_text("failed while {}: {}", outcome.details.value("step", ""),
                     outcome.details.value("message", ""));
}

}  // namespace shakedown

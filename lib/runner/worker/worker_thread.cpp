#include <atomic>
#include <thread>

#include "lib/runner/worker/worker.h"

namespace shakedown {
namespace {

class WorkerThread final : public Worker {
 public:
  WorkerThread(std::pair<Descriptor, Descriptor> sockets, JobHandler handler)
      : Worker(std::move(sockets.first)) {
    // Detached and sharing ownership of all it touches, since it may be stuck when this object goes.
    std::thread([channel = Channel(std::move(sockets.second)), progress = progress_,
                 handler = std::move(handler), ended = ended_]() mutable {
      serve_jobs(channel, *progress, handler);
      handler = nullptr;
      *ended = true;
    }).detach();
  }

  std::optional<std::string> fate() override {
    return *ended_ ? std::optional<std::string>("the measuring thread ended") : std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> frozen() const override { return std::nullopt; }

 private:
  std::shared_ptr<std::atomic<bool>> ended_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace

std::unique_ptr<Worker> start_worker_thread(JobHandler handler) {
  return std::make_unique<WorkerThread>(Channel::socket_pair(), std::move(handler));
}

}  // namespace shakedown

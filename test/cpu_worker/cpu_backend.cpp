#include "test/cpu_worker/cpu_backend.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>

#include "bench/collectives/host_backend.h"
#include "lib/core/error.h"
#include "lib/core/process/process.h"

namespace shakedown {
namespace {

/// A file that a group maps: a counter for the barrier, then a slot for each rank's data.
class Meeting {
 public:
  static constexpr std::size_t slot_bytes = 4 * mib;

  Meeting(const std::string& name, std::size_t ranks) : ranks_(ranks) {
    const File file(name, O_RDWR | O_CREAT);
    if (::ftruncate(file.descriptor(), static_cast<off_t>(bytes())) != 0) throw_system_error("size " + name);
    memory_ = static_cast<std::byte*>(
        ::mmap(nullptr, bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0));
    barrier();
    ::unlink(name.c_str());
  }
  ~Meeting() { ::munmap(memory_, bytes()); }
  Meeting(const Meeting&) = delete;
  Meeting& operator=(const Meeting&) = delete;

  std::byte* slot(std::size_t rank) { return memory_ + (rank + 1) * slot_bytes; }

  void barrier() {
    const std::atomic_ref arrivals(*reinterpret_cast<std::uint64_t*>(memory_));
    ++arrivals;
    for (passed_ += ranks_; arrivals < passed_;) sleep_seconds(100e-6);
  }

 private:
  [[nodiscard]] std::size_t bytes() const { return (ranks_ + 1) * slot_bytes; }

  std::size_t ranks_;
  std::byte* memory_ = nullptr;
  std::uint64_t passed_ = 0;
};

class CpuBackend final : public HostBackend {
 public:
  explicit CpuBackend(std::string uuid)
      : uuid_(std::move(uuid)), fault_(shakedown::split(environment_["FAULT"], " ")) {
    fault_.resize(4);
    std::error_code absent;
    if (std::filesystem::remove("busy-" + uuid_, absent)) throw Error("the device is busy");
    log("NCCL_PXN_DISABLE set by environment to " + environment_["NCCL_PXN_DISABLE"] + ".");
  }

  void join(const Job& job, JobContext& context) override {
    context.begin_step("making the communicator's id");
    if (fault_[0] == "stall" && fault_[1] == uuid_) ::pause();
    context.begin_step("creating the communicator");
    rank_ = static_cast<std::size_t>(job.position);
    ranks_ = static_cast<std::size_t>(job.members);
    name_ =
        context.share(job.position == 0 ? Json(fmt::format("meeting-{}-{}", uuid_, job.seed)) : Json()).at(0);
    meeting_.emplace(name_, ranks_);
    log("Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0");
  }

  void leave() override { meeting_.reset(); }

  std::unique_ptr<CollectiveBackend> split(int group, int position) override {
    auto part = std::make_unique<CpuBackend>(uuid_);
    part->rank_ = static_cast<std::size_t>(position);
    part->ranks_ =
        static_cast<std::size_t>(std::ranges::count(gather(static_cast<std::uint32_t>(group)), group));
    part->meeting_.emplace(fmt::format("{}-{}-{}", name_, ++splits_, group), part->ranks_);
    return part;
  }

  void enqueue(const Operation& operation) override {
    if (faulty("hang", operation)) ::pause();
    if (faulty("crash", operation)) {
      write_file("busy-" + uuid_, "");
      static_cast<void>(std::raise(SIGSEGV));
    }
    if (faulty("stop", operation)) static_cast<void>(std::raise(SIGSTOP));
    if (faulty("error", operation)) throw Error("the planted error");
    queue_.push_back(operation);
  }

  void wait() override {
    const std::vector<Operation> queued = std::exchange(queue_, {});
    for (const Operation& operation : queued) run(operation, queued.size() > 1);
  }

  /// Laps would drain the queue, which on a GPU they do not.
  void mark_lap() override {}

  std::uint32_t agree_on_max(std::uint32_t value) override { return std::ranges::max(gather(value)); }

 private:
  std::vector<std::uint32_t> gather(std::uint32_t value) {
    std::memcpy(meeting_->slot(rank_), &value, sizeof value);
    meeting_->barrier();
    std::vector<std::uint32_t> values(ranks_);
    for (std::size_t peer = 0; peer < ranks_; ++peer)
      std::memcpy(&values[peer], meeting_->slot(peer), sizeof value);
    meeting_->barrier();
    return values;
  }

  void log(const std::string& message) {
    std::ofstream(environment_["NCCL_DEBUG_FILE"], std::ios::app)
        << "host:1:1 [0] NCCL INFO " << message << "\n";
  }

  bool faulty(std::string_view kind, const Operation& operation) {
    return fault_[0] == kind && fault_[1] == uuid_ &&
           (fault_[2].empty() || fault_[2] == operation.traits->name.value) &&
           (fault_[3].empty() || fault_[3] == environment_["NCCL_PXN_DISABLE"]);
  }

  void run(const Operation& operation, bool back_to_back) {
    const CollectiveTraits& traits = *operation.traits;
    const auto route = std::ranges::find(operation.routes, false, &Route::sends);
    const bool routed = traits.call == Call::exchange && route != operation.routes.end();
    const int source =
        routed ? route->peer : traits.source(static_cast<int>(rank_), static_cast<int>(ranks_));
    const std::size_t block = operation.count * bytes_of(operation.type);
    const bool sends_blocks = traits.sends != CollectiveTraits::Blocks::one;
    const bool gets_blocks = traits.receives != CollectiveTraits::Blocks::one;
    std::memcpy(meeting_->slot(rank_), operation.send, sends_blocks ? block * ranks_ : block);
    if (fault_[0] == "slow") sleep_seconds(faulty("slow", operation) ? 0.4 : 0.1);
    meeting_->barrier();
    std::vector<std::byte> output(gets_blocks ? block * ranks_ : block);
    for (const auto& [sends, peer, offset, bytes] :
         traits.uneven ? operation.routes : std::span<const Route>{}) {
      if (!sends)
        std::memcpy(&output[offset], meeting_->slot(static_cast<std::size_t>(peer)) + offset, bytes);
    }
    for (std::size_t peer = 0; peer < ranks_ && !traits.uneven; ++peer) {
      const std::byte* theirs = meeting_->slot(peer) + (sends_blocks ? rank_ * block : 0);
      if (traits.sums) {
        add_elements(operation.type, theirs, output.data(), operation.count);
      } else if (gets_blocks || std::cmp_equal(peer, source)) {
        std::memcpy(&output[gets_blocks ? peer * block : 0], theirs, block);
      }
    }
    meeting_->barrier();
    if (source != CollectiveTraits::nobody) deliver(operation, std::move(output), back_to_back);
  }

  void deliver(const Operation& operation, std::vector<std::byte> output, bool back_to_back) {
    if (faulty("flip", operation) || (back_to_back && faulty("late", operation))) {
      output[output.size() / 2] ^= std::byte{1};
    }
    if (faulty("swap", operation)) {
      std::rotate(output.begin(), output.begin() + std::ssize(output) / 2, output.end());
    }
    std::memcpy(operation.receive, output.data(),
                output.size() - (faulty("drop", operation) ? bytes_of(operation.type) : 0));
  }

  Environment environment_ = process_environment();
  std::string uuid_;
  Strings fault_;
  std::size_t rank_ = 0;
  std::size_t ranks_ = 1;
  std::string name_;
  int splits_ = 0;
  std::optional<Meeting> meeting_;
  std::vector<Operation> queue_;
};

}  // namespace

std::unique_ptr<CollectiveBackend> make_cpu_backend(const Job& job) {
  return std::make_unique<CpuBackend>(job.gpu_uuid);
}

}  // namespace shakedown

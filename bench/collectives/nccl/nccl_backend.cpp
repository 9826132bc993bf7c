
#include "bench/collectives/backend.h"
#include "bench/collectives/nccl/pattern_kernels.h"
#include "lib/device/cuda/communicator.h"
#include "lib/device/cuda/cuda_support.h"

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
// Weak, so that the program still starts with an older NCCL than it was built with.
#pragma weak ncclAlltoAll
#pragma weak ncclGather
#pragma weak ncclScatter
#define SHAKEDOWN_NATIVE_EXCHANGES
#endif
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)
#pragma weak ncclCommWindowRegister
#pragma weak ncclCommWindowDeregister
#define SHAKEDOWN_WINDOWS
#endif

namespace shakedown {
namespace {

using NcclMemory = Owner<void*, ncclMemFree>;

ncclDataType_t nccl_type(DataType type) {
  constexpr std::array types{ncclFloat32, ncclFloat16, ncclBfloat16, ncclFloat64, ncclInt32, ncclUint8};
  return types.at(static_cast<std::size_t>(type));
}

NcclMemory allocate_for_nccl(std::uint64_t bytes) {
  void* address = nullptr;
  if (ncclMemAlloc(&address, bytes) == ncclSuccess) return NcclMemory(address);
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  throw Error("ncclMemAlloc of {} failed with {} of {} free: is another process using this GPU?",
              format_size(bytes), format_size(free), format_size(total));
}

class NcclBackend final : public CollectiveBackend {
 public:
  void join(const Job& job, JobContext& context) override {
    communicator_.emplace(job, context);
    members_ = job.members;
  }

  /// Destroying a communicator takes longer than making it, and an idle one costs only its memory and
  /// connections.
  bool abandon() override {
    constexpr int most_abandoned = 4;
    constexpr int most_members = 64;
    if (members_ > most_members) return false;
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    const bool must_go = abandoned_ == most_abandoned || free < total / 3 || !registrations_.empty();
    if (agree_on_max(must_go ? 1 : 0) != 0) return false;
    ++abandoned_;
    communicator_.reset();
    return true;
  }

  void leave() override {
    deregister();
    communicator_->close();
    communicator_.reset();
  }

  std::unique_ptr<CollectiveBackend> split(int group, int position) override {
    auto part = std::make_unique<NcclBackend>();
    part->communicator_.emplace(*communicator_, group, position);
    return part;
  }

  Buffers reserve(std::uint64_t bytes, BufferRegistration registration) override {
    if (bytes > capacity_) {
      deregister();
      send_.reset();
      receive_.reset();
      send_ = allocate_for_nccl(bytes);
      receive_ = allocate_for_nccl(bytes);
      capacity_ = bytes;
    }
    if (registration != BufferRegistration::none && registrations_.empty()) {
      for (void* buffer : {send_.get(), receive_.get()})
        registration == BufferRegistration::windows ? register_window(buffer) : register_buffer(buffer);
    }
    return {static_cast<std::byte*>(send_.get()), static_cast<std::byte*>(receive_.get())};
  }

  void write(const Pattern& pattern, std::byte* data, bool poisoned) override {
    check_cuda(launch_write_pattern(pattern, data, poisoned, stream()), "writing the test data");
  }

  std::uint64_t count_wrong(const Pattern& pattern, const std::byte* data) override {
    send_word(0);
    check_cuda(
        launch_count_wrong(pattern, data, static_cast<unsigned long long*>(device_word_.get()), stream()),
        "checking the data");
    return fetch_word();
  }

  void enqueue(const Operation& operation) override {
    const auto& [traits, data_type, count, send, receive, in_place, routes] = operation;
    const ncclDataType_t type = nccl_type(data_type);
    ncclComm_t comm = communicator_->get();
    switch (*traits->call) {
      case Call::allreduce:
        return check_nccl(ncclAllReduce(send, receive, count, type, ncclSum, comm, stream()),
                          "ncclAllReduce");
      case Call::broadcast:
        return check_nccl(ncclBroadcast(send, receive, count, type, 0, comm, stream()), "ncclBroadcast");
      case Call::reducescatter:
        return check_nccl(ncclReduceScatter(send, receive, count, type, ncclSum, comm, stream()),
                          "ncclReduceScatter");
      case Call::allgather:
        return check_nccl(ncclAllGather(send, receive, count, type, comm, stream()), "ncclAllGather");
      case Call::reduce:
        return check_nccl(ncclReduce(send, receive, count, type, ncclSum, 0, comm, stream()), "ncclReduce");
      case Call::alltoall:
      case Call::gather:
      case Call::scatter:
      case Call::exchange:
        if (!enqueue_natively(operation)) exchange(operation);
    }
  }

  void wait() override { communicator_->wait(stream()); }

  std::uint32_t agree_on_max(std::uint32_t value) override {
    send_word(value);
    check_nccl(ncclAllReduce(device_word_.get(), device_word_.get(), 1, ncclUint32, ncclMax,
                             communicator_->get(), stream()),
               "ncclAllReduce");
    return static_cast<std::uint32_t>(fetch_word());
  }

  /// With no copy to or from the host, since ranks come out of one at different times.
  void barrier() override {
    check_nccl(ncclAllReduce(device_word_.get(), device_word_.get(), 1, ncclUint32, ncclMax,
                             communicator_->get(), stream()),
               "ncclAllReduce");
    wait();
  }

  void mark_lap() override { record(marks_.at(marks_used_++), stream()); }

  std::vector<double> lap_seconds() override {
    std::vector<double> laps;
    for (std::size_t i = 1; i < marks_used_; ++i) laps.push_back(seconds_between(marks_[i - 1], marks_[i]));
    marks_used_ = 0;
    return laps;
  }

  Work as_graph(const Work& work) override {
    const std::shared_ptr runnable = capture_graph(stream(), work);
    return [this, runnable] { check_cuda(cudaGraphLaunch(runnable.get(), stream()), "cudaGraphLaunch"); };
  }

  /// NCCL says so only in a part of its log that has a line for every operation. A graph names its kernels.
  bool is_symmetric(const Work& work) override {
    return contains(describe_kernels(stream(), work), "ncclSym");
  }

 private:
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  /// False if NCCL has no call of its own for it. Three came with 2.28.
  bool enqueue_natively([[maybe_unused]] const Operation& operation) {
#ifdef SHAKEDOWN_NATIVE_EXCHANGES
    const auto& [traits, data_type, count, send, receive, in_place, routes] = operation;
    if (ncclAlltoAll == nullptr || *traits->call == Call::exchange) return false;
    const ncclDataType_t type = nccl_type(data_type);
    ncclComm_t comm = communicator_->get();
    if (*traits->call == Call::alltoall) {
      check_nccl(ncclAlltoAll(send, receive, count, type, comm, stream()), "ncclAlltoAll");
    } else if (*traits->call == Call::gather) {
      check_nccl(ncclGather(send, receive, count, type, 0, comm, stream()), "ncclGather");
    } else {
      check_nccl(ncclScatter(send, receive, count, type, 0, comm, stream()), "ncclScatter");
    }
    return true;
#else
    return false;
#endif
  }

  void register_buffer(void* buffer) {
    ncclComm_t comm = communicator_->get();
    void* handle = nullptr;
    check_nccl(ncclCommRegister(comm, buffer, capacity_, &handle), "ncclCommRegister");
    registrations_.emplace_back([=] { check_nccl(ncclCommDeregister(comm, handle), "ncclCommDeregister"); });
  }

  void register_window([[maybe_unused]] void* buffer) {
#ifdef SHAKEDOWN_WINDOWS
    if (ncclCommWindowRegister != nullptr) {
      ncclComm_t comm = communicator_->get();
      ncclWindow_t window = nullptr;
      check_nccl(ncclCommWindowRegister(comm, buffer, capacity_, &window, NCCL_WIN_COLL_SYMMETRIC),
                 "ncclCommWindowRegister");
      registrations_.emplace_back(
          [=] { check_nccl(ncclCommWindowDeregister(comm, window), "ncclCommWindowDeregister"); });
      return;
    }
#endif
    throw Error("--windows needs NCCL 2.27 or later");
  }

  void exchange(const Operation& operation) {
    const ncclDataType_t type = nccl_type(operation.type);
    ncclComm_t comm = communicator_->get();
    check_nccl(ncclGroupStart(), "ncclGroupStart");
    for (const auto& [sends, peer, offset, bytes] : operation.routes) {
      const std::uint64_t count = bytes / bytes_of(operation.type);
      if (sends) {
        check_nccl(ncclSend(operation.send + offset, count, type, peer, comm, stream()), "ncclSend");
      } else {
        check_nccl(ncclRecv(operation.receive + offset, count, type, peer, comm, stream()), "ncclRecv");
      }
    }
    check_nccl(ncclGroupEnd(), "ncclGroupEnd");
  }

  void send_word(std::uint64_t value) {
    *static_cast<std::uint64_t*>(host_word_.get()) = value;
    check_cuda(
        cudaMemcpyAsync(device_word_.get(), host_word_.get(), sizeof value, cudaMemcpyHostToDevice, stream()),
        "cudaMemcpyAsync");
  }

  std::uint64_t fetch_word() {
    check_cuda(cudaMemcpyAsync(host_word_.get(), device_word_.get(), sizeof(std::uint64_t),
                               cudaMemcpyDeviceToHost, stream()),
               "cudaMemcpyAsync");
    wait();
    return *static_cast<const std::uint64_t*>(host_word_.get());
  }

  void deregister() {
    for (const Work& undo : std::exchange(registrations_, {})) undo();
  }

  /// Made and used once in advance, since the driver sets an event up on first use and that would be timed.
  [[nodiscard]] std::vector<CudaEvent> make_marks() const {
    std::vector<CudaEvent> marks(max_single_operations + 1);
    for (CudaEvent& mark : marks) {
      mark = make_event();
      record(mark, stream());
    }
    return marks;
  }

  CudaStream stream_ = make_stream();
  DeviceMemory device_word_ = allocate_on_gpu(sizeof(std::uint64_t));
  PinnedMemory host_word_ = allocate_pinned(sizeof(std::uint64_t));
  std::vector<CudaEvent> marks_ = make_marks();
  std::size_t marks_used_ = 0;
  NcclMemory send_;
  NcclMemory receive_;
  std::uint64_t capacity_ = 0;
  std::optional<Communicator> communicator_;
  /// Each undoes one.
  std::vector<Work> registrations_;
  int members_ = 0;
  int abandoned_ = 0;
};

}  // namespace

std::unique_ptr<CollectiveBackend> make_nccl_backend(const Job& job) {
  select_gpu(job.gpu_uuid);
  return std::make_unique<NcclBackend>();
}

}  // namespace shakedown

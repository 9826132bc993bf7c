#include <optional>

#include "bench/collectives/backend.h"
#include "bench/collectives/nccl/pattern_kernels.h"
#include "lib/device/cuda/communicator.h"
#include "lib/device/cuda/cuda_support.h"

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
// Weak, so that the program still starts with an older NCCL than it was built with.
#pragma weak ncclAlltoAll
#define SHAKEDOWN_NATIVE_ALLTOALL
#endif

namespace shakedown {
namespace {

using NcclMemory = Owner<void*, ncclMemFree>;

ncclDataType_t nccl_type(DataType type) {
  switch (type) {
    case DataType::float16:
      return ncclFloat16;
    case DataType::bfloat16:
      return ncclBfloat16;
    case DataType::float64:
      return ncclFloat64;
    case DataType::int32:
      return ncclInt32;
    case DataType::uint8:
      return ncclUint8;
    default:
      return ncclFloat32;
  }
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
  void join(const Job& job, JobContext& context) override { communicator_.emplace(job, context); }

  void leave() override {
    deregister();
    communicator_->close();
    communicator_.reset();
  }

  Buffers reserve(std::uint64_t bytes, bool registered) override {
    if (bytes > capacity_) {
      deregister();
      send_.reset();
      receive_.reset();
      send_ = allocate_for_nccl(bytes);
      receive_ = allocate_for_nccl(bytes);
      capacity_ = bytes;
    }
    if (registered && registrations_.empty()) {
      for (void* buffer : {send_.get(), receive_.get()}) {
        check_nccl(ncclCommRegister(communicator_->get(), buffer, capacity_, &registrations_.emplace_back()),
                   "ncclCommRegister");
      }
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
    const auto& [collective, data_type, count, send, receive, in_place] = operation;
    const ncclDataType_t type = nccl_type(data_type);
    ncclComm_t comm = communicator_->get();
    switch (collective) {
      case Collective::allreduce:
        return check_nccl(ncclAllReduce(send, receive, count, type, ncclSum, comm, stream()),
                          "ncclAllReduce");
      case Collective::broadcast:
        return check_nccl(ncclBroadcast(send, receive, count, type, 0, comm, stream()), "ncclBroadcast");
      case Collective::reducescatter:
        return check_nccl(ncclReduceScatter(send, receive, count, type, ncclSum, comm, stream()),
                          "ncclReduceScatter");
      case Collective::allgather:
        return check_nccl(ncclAllGather(send, receive, count, type, comm, stream()), "ncclAllGather");
#ifdef SHAKEDOWN_NATIVE_ALLTOALL
      case Collective::alltoall:
        if (ncclAlltoAll == nullptr) return exchange(operation);
        return check_nccl(ncclAlltoAll(send, receive, count, type, comm, stream()), "ncclAlltoAll");
#endif
      default:
        return exchange(operation);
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

  void mark_lap() override {
    check_cuda(cudaEventRecord(marks_.at(marks_used_++).get(), stream()), "cudaEventRecord");
  }

  std::vector<double> lap_seconds() override {
    std::vector<double> laps;
    for (std::size_t i = 1; i < marks_used_; ++i) {
      laps.push_back(seconds_between(marks_[i - 1], marks_[i]));
    }
    marks_used_ = 0;
    return laps;
  }

  Work as_graph(const Work& work) override {
    const std::shared_ptr runnable = capture_graph(stream(), work);
    return [this, runnable] { check_cuda(cudaGraphLaunch(runnable.get(), stream()), "cudaGraphLaunch"); };
  }

  [[nodiscard]] bool defines_in_place(Collective collective) const override {
    return collective != Collective::alltoall && collective != Collective::sendrecv;
  }

 private:
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  /// Sendrecv, and alltoall before NCCL 2.28, as one group of sends and receives.
  void exchange(const Operation& operation) {
    const int ranks = communicator_->size();
    const auto swap = [&](int to, int from, std::uint64_t offset) {
      const ncclDataType_t type = nccl_type(operation.type);
      check_nccl(ncclSend(operation.send + offset, operation.count, type, to, communicator_->get(), stream()),
                 "ncclSend");
      check_nccl(
          ncclRecv(operation.receive + offset, operation.count, type, from, communicator_->get(), stream()),
          "ncclRecv");
    };
    check_nccl(ncclGroupStart(), "ncclGroupStart");
    if (operation.collective == Collective::sendrecv) {
      swap((communicator_->rank() + 1) % ranks, (communicator_->rank() + ranks - 1) % ranks, 0);
    } else {
      const std::uint64_t block_bytes = operation.count * bytes_of(operation.type);
      for (int peer = 0; peer < ranks; ++peer) {
        swap(peer, peer, static_cast<std::uint64_t>(peer) * block_bytes);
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
    for (void* registration : std::exchange(registrations_, {})) {
      check_nccl(ncclCommDeregister(communicator_->get(), registration), "ncclCommDeregister");
    }
  }

  /// Made and used once in advance, since the driver sets an event up on first use and that would be timed.
  [[nodiscard]] std::vector<CudaEvent> make_marks() const {
    std::vector<CudaEvent> marks(max_laps + 1);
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
  std::vector<void*> registrations_;
};

}  // namespace

std::unique_ptr<CollectiveBackend> make_nccl_backend(const Job& job) {
  select_gpu(job.gpu_uuid);
  return std::make_unique<NcclBackend>();
}

}  // namespace shakedown

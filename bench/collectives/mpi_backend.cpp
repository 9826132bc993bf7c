#include <cstring>

#include "bench/collectives/host_backend.h"
#include "lib/core/clock.h"
#include "lib/runner/messenger.h"

namespace shakedown {
namespace {

/// Owns an MPI handle whose release is local.
template <typename Handle, int (*Free)(Handle*)>
class Owned : Pinned {
 public:
  ~Owned() { reset(); }

  Handle* receive() {
    reset();
    held_ = true;
    return &handle_;
  }
  void reset() {
    if (std::exchange(held_, false)) Free(&handle_);
  }
  operator Handle() const { return handle_; }

 private:
  Handle handle_{};
  bool held_ = false;
};

template <DataType Type>
// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void add_for_mpi(void* terms, void* sums, int* count, MPI_Datatype* /*type*/) {
  add_elements(Type, static_cast<const std::byte*>(terms), static_cast<std::byte*>(sums),
               static_cast<std::uint64_t>(*count));
}

MPI_Datatype mpi_type(DataType type) {
  static const std::array types{MPI_FLOAT, MPI_UINT16_T, MPI_UINT16_T, MPI_DOUBLE, MPI_INT32_T, MPI_UINT8_T};
  return types.at(static_cast<std::size_t>(type));
}

class MpiBackend final : public HostBackend {
 public:
  explicit MpiBackend(std::uint64_t max_count) : max_count_(max_count) {
    check_mpi(MPI_Op_create(add_for_mpi<DataType::float16>, 1, add_half_.receive()), "MPI_Op_create");
    check_mpi(MPI_Op_create(add_for_mpi<DataType::bfloat16>, 1, add_bfloat16_.receive()), "MPI_Op_create");
    // Blocks are multiples of 16 bytes. Counted in those, a block of up to 32 GiB fits an int.
    check_mpi(MPI_Type_contiguous(16, MPI_BYTE, sixteen_bytes_.receive()), "MPI_Type_contiguous");
    MPI_Datatype handle = sixteen_bytes_;
    check_mpi(MPI_Type_commit(&handle), "MPI_Type_commit");
  }

  void join(const Job& job, JobContext& context) override {
    context.begin_step(stored_text("creating the communicator"));
    rank_ = job.position;
    ranks_ = job.members;
    Owned<MPI_Group, MPI_Group_free> world;
    Owned<MPI_Group, MPI_Group_free> group;
    check_mpi(MPI_Comm_group(MPI_COMM_WORLD, world.receive()), "MPI_Comm_group");
    check_mpi(MPI_Group_incl(world, ranks_, job.ranks.data(), group.receive()), "MPI_Group_incl");
    check_mpi(MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, communicator_.receive()),
              "MPI_Comm_create_group");
  }

  void leave() override { communicator_.reset(); }

  std::unique_ptr<CollectiveBackend> split(int group, int position) override {
    auto part = std::make_unique<MpiBackend>(max_count_);
    check_mpi(MPI_Comm_split(communicator_, group, position, part->communicator_.receive()),
              "MPI_Comm_split");
    check_mpi(MPI_Comm_rank(part->communicator_, &part->rank_), "MPI_Comm_rank");
    check_mpi(MPI_Comm_size(part->communicator_, &part->ranks_), "MPI_Comm_size");
    return part;
  }

  /// Completes the operation, so there is nothing left for `wait`.
  void enqueue(const Operation& operation) override {
    const int units = static_cast<int>(operation.count * bytes_of(operation.type) / 16);
    const void* send = operation.in_place ? MPI_IN_PLACE : operation.send;
    switch (*operation.traits->call) {
      case Call::allreduce:
        return in_pieces(operation, [this](const Operation& piece) { reduce_for_all(piece); });
      case Call::alltoall:
        return finish(MPI_Ialltoall(send, units, sixteen_bytes_, operation.receive, units, sixteen_bytes_,
                                    communicator_, request()));
      case Call::broadcast:
        return in_pieces(operation, [this](const Operation& piece) { broadcast(piece); });
      case Call::reduce:
        return reduce_at(0, operation);
      case Call::reducescatter:
        return reduce_scatter(operation);
      case Call::allgather:
        return finish(MPI_Iallgather(send, units, sixteen_bytes_, operation.receive, units, sixteen_bytes_,
                                     communicator_, request()));
      case Call::gather:
      case Call::scatter:
      case Call::exchange:
        return exchange(operation);
    }
  }
  void wait() override {}

  std::uint32_t agree_on_max(std::uint32_t value) override {
    finish(MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_UINT32_T, MPI_MAX, communicator_, request()));
    return value;
  }

  [[nodiscard]] bool defines_in_place(const CollectiveTraits& /*traits*/) const override { return true; }

 private:
  MPI_Request* request() { return &requests_.emplace_back(MPI_REQUEST_NULL); }

  /// Yields while it polls, so that ranks which share cores let each other run. A long wait is for a slow
  /// link, and needs no core at all.
  void finish(int code) {
    check_mpi(code, "starting the collective");
    const Stopwatch waited;
    for (int done = 0;; waited.seconds() < 10e-3 ? std::this_thread::yield() : sleep_seconds(300e-6)) {
      check_mpi(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE),
                "the collective");
      if (done != 0) break;
    }
    requests_.clear();
  }

  [[nodiscard]] MPI_Op sum_of(DataType type) const {
    if (type == DataType::float16) return add_half_;
    return type == DataType::bfloat16 ? MPI_Op{add_bfloat16_} : MPI_SUM;
  }

  template <typename Run>
  void in_pieces(const Operation& operation, Run run) const {
    for (std::uint64_t first = 0; first < operation.count; first += max_count_) {
      Operation piece = operation;
      piece.count = std::min(max_count_, operation.count - first);
      piece.send += first * bytes_of(operation.type);
      piece.receive += first * bytes_of(operation.type);
      run(piece);
    }
  }

  void reduce_for_all(const Operation& piece) {
    finish(MPI_Iallreduce(piece.in_place ? MPI_IN_PLACE : piece.send, piece.receive,
                          static_cast<int>(piece.count), mpi_type(piece.type), sum_of(piece.type),
                          communicator_, request()));
  }

  void broadcast(const Operation& piece) {
    if (rank_ == 0 && !piece.in_place)
      std::memcpy(piece.receive, piece.send, piece.count * bytes_of(piece.type));
    finish(MPI_Ibcast(piece.receive, static_cast<int>(piece.count), mpi_type(piece.type), 0, communicator_,
                      request()));
  }

  void reduce_at(int root, const Operation& operation) {
    in_pieces(operation, [&](const Operation& piece) {
      finish(MPI_Ireduce(piece.in_place && rank_ == root ? MPI_IN_PLACE : piece.send, piece.receive,
                         static_cast<int>(piece.count), mpi_type(piece.type), sum_of(piece.type), root,
                         communicator_, request()));
    });
  }

  void exchange(Operation operation) {
    if (operation.in_place && !operation.traits->in_place) {
      // What arrives would overwrite what has yet to leave.
      const auto blocks =
          static_cast<std::size_t>(operation.traits->sends == CollectiveTraits::Blocks::one ? 1 : ranks_);
      staging_.assign(operation.send, operation.send + blocks * operation.count * bytes_of(operation.type));
      operation.send = staging_.data();
    }
    MPI_Datatype type = mpi_type(operation.type);
    const std::uint64_t element = bytes_of(operation.type);
    for (const auto& [sends, peer, offset, bytes] : operation.routes) {
      for (std::uint64_t done = 0; done < bytes; done += max_count_ * element) {
        const int count = static_cast<int>(std::min(max_count_, (bytes - done) / element));
        check_mpi(
            sends ? MPI_Isend(operation.send + offset + done, count, type, peer, 0, communicator_, request())
                  : MPI_Irecv(operation.receive + offset + done, count, type, peer, 0, communicator_,
                              request()),
            "starting the collective");
      }
    }
    finish(MPI_SUCCESS);
  }

  void reduce_scatter(const Operation& operation) {
    const std::size_t block_bytes = operation.count * bytes_of(operation.type);
    MPI_Datatype type = mpi_type(operation.type);
    MPI_Op sum = sum_of(operation.type);
    // MPI's own in-place form puts the result in the first block, and NCCL's in the rank's own.
    if (operation.in_place) staging_.resize(block_bytes);
    std::byte* result = operation.in_place ? staging_.data() : operation.receive;
    if (operation.count * static_cast<std::uint64_t>(ranks_) <= max_count_) {
      finish(MPI_Ireduce_scatter_block(operation.send, result, static_cast<int>(operation.count), type, sum,
                                       communicator_, request()));
    } else {
      for (int root = 0; root < ranks_; ++root) {
        std::byte* block = operation.send + static_cast<std::size_t>(root) * block_bytes;
        reduce_at(root, {operation.traits, operation.type, operation.count, block, result});
      }
    }
    if (operation.in_place) std::memcpy(operation.receive, result, block_bytes);
  }

  std::uint64_t max_count_;
  int rank_ = 0;
  int ranks_ = 1;
  Owned<MPI_Op, MPI_Op_free> add_half_;
  Owned<MPI_Op, MPI_Op_free> add_bfloat16_;
  Owned<MPI_Datatype, MPI_Type_free> sixteen_bytes_;
  Owned<MPI_Comm, MPI_Comm_free> communicator_;
  std::vector<MPI_Request> requests_;
  std::vector<std::byte> staging_;
};

}  // namespace

std::unique_ptr<CollectiveBackend> make_mpi_backend(std::uint64_t max_count) {
  return std::make_unique<MpiBackend>(max_count);
}

}  // namespace shakedown

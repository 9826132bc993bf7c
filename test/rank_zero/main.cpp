// nccl_matrix with collectives that do nothing, which prints rank 0's processor time for each case.
//
// Under mpirun the ranks are real. With SIMULATED_RANKS=N and no launcher, MPI's profiling interface makes up
// N - 1 others on hosts of eight, which answer at once; the time that they take is left out.
#include <ctime>
#include <deque>

#include "bench/collectives/host_backend.h"
#include "bench/collectives/matrix.h"
#include "lib/core/process/process.h"
#include "lib/core/version.h"
#include "lib/runner/messenger.h"
#include "lib/runner/protocol.h"

namespace shakedown {
namespace {

double thread_seconds() {
  timespec now{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

class IdleBackend final : public HostBackend {
 public:
  /// As NCCL's id goes round.
  void join(const Job& job, JobContext& context) override {
    context.share(job.position == 0 ? Json(std::vector<int>(128, 200)) : Json());
  }
  void leave() override {}
  std::unique_ptr<CollectiveBackend> split(int /*group*/, int /*position*/) override {
    return std::make_unique<IdleBackend>();
  }
  void write(const Pattern& /*pattern*/, std::byte* /*data*/, bool /*poisoned*/) override {}
  std::uint64_t count_wrong(const Pattern& /*pattern*/, const std::byte* /*data*/) override { return 0; }
  void enqueue(const Operation& /*operation*/) override {}
  void wait() override {}
  std::uint32_t agree_on_max(std::uint32_t value) override { return value; }
};

Host host_of_gpus(int count, const std::string& name) {
  Host host{.name = name, .facts = {{"shakedown", std::string(version)}}};
  for (int gpu = 0; gpu < count; ++gpu) {
    host.gpus.push_back({fmt::format("GPU-{}-{:036}", name, gpu), "Stand-in GPU",
                         fmt::format("ffff:{:03x}", gpu), "", "", 80 * gib});
  }
  return host;
}

/// Every rank but 0.
class MadeUpRanks {
 public:
  static MadeUpRanks& all() {
    static MadeUpRanks made_up;
    return made_up;
  }

  void take(int rank, std::span<const std::uint8_t> sealed) {
    const double began_s = thread_seconds();
    const Letter letter = Messenger::unseal(0, sealed);
    answer(rank, letter.body.get<Request>(), letter.enclosure);
    own_s += thread_seconds() - began_s;
  }

  int count = parse_integer(process_environment().try_emplace("SIMULATED_RANKS", "0").first->second, 0);
  std::deque<std::pair<int, std::vector<std::uint8_t>>> mail;
  double own_s = 0;

 private:
  void answer(int rank, const Request& request, std::span<const std::uint8_t> enclosure) {
    const auto post = [&](Response::Type type, const Json& body, std::span<const std::uint8_t> rows = {}) {
      mail.emplace_back(rank, Messenger::seal(Json::array({type, body}), rows));
    };
    using enum Request::Type;
    if (request.type == probe) {
      post(Response::Type::reply,
           ProbeReport{rank / 8 * 8, "", host_of_gpus(8, rank < 8 ? "own" : fmt::format("n{}", rank / 8))});
    }
    if (request.type == attach) post(Response::Type::reply, true);
    if (request.type == idle) post(Response::Type::reply, {});
    if (request.type == finish) post(Response::Type::reply, Extent{});
    if (request.type == run) {
      if (!std::ranges::equal(enclosure, order_)) prepare(enclosure);
      const bool joined = joined_.contains(rank);
      joined_[rank] = !request.body.at("job").at("last_of_group").get<bool>();
      if (!joined) return post(Response::Type::share, {});
    }
    if (request.type != run && request.type != shared) return;
    post(Response::Type::reply, Json::object(), rows_);
    if (!joined_[rank]) joined_.erase(rank);
  }

  void prepare(std::span<const std::uint8_t> enclosure) {
    order_.assign(enclosure.begin(), enclosure.end());
    const Job job = from_wire(enclosure).get<Order>().job;
    Entry entry{{.kind = EventKind::completed, .members = static_cast<std::uint32_t>(count)}, {}, {}};
    for (const std::uint64_t size : job.parameters.get<MeasureSettings>().sizes) {
      entry.samples.push_back(
          {.status = SampleStatus::correct,
           .point = static_cast<std::uint32_t>(entry.samples.size()),
           .bytes = geometry_of(parse_collective(job.test), DataType::float32, size, count).bytes,
           .iterations = 3,
           .time_us = 20});
    }
    rows_ = rows_of(entry);
  }

  std::vector<std::uint8_t> order_;
  std::vector<std::uint8_t> rows_;
  std::map<int, bool> joined_;
};

}  // namespace
}  // namespace shakedown

using shakedown::MadeUpRanks;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): MPI's
// names
int MPI_Comm_size(MPI_Comm communicator, int* size) {
  *size = MadeUpRanks::all().count;
  return *size > 0 ? MPI_SUCCESS : PMPI_Comm_size(communicator, size);
}

int MPI_Isend(const void* bytes, int count, MPI_Datatype type, int rank, int tag, MPI_Comm communicator,
              MPI_Request* request) {
  if (MadeUpRanks::all().count == 0) return PMPI_Isend(bytes, count, type, rank, tag, communicator, request);
  MadeUpRanks::all().take(rank, {static_cast<const std::uint8_t*>(bytes), static_cast<std::size_t>(count)});
  return MPI_SUCCESS;
}

int MPI_Improbe(int source, int tag, MPI_Comm communicator, int* found, MPI_Message* message,
                MPI_Status* status) {
  const MadeUpRanks& others = MadeUpRanks::all();
  if (others.count == 0) return PMPI_Improbe(source, tag, communicator, found, message, status);
  *found = others.mail.empty() ? 0 : 1;
  if (*found == 0) return MPI_SUCCESS;
  status->MPI_SOURCE = others.mail.front().first;
  status->MPI_TAG = static_cast<int>(shakedown::Mailbox::coordinator);
  return MPI_Status_set_elements(status, MPI_BYTE, static_cast<int>(others.mail.front().second.size()));
}

int MPI_Imrecv(void* room, int count, MPI_Datatype type, MPI_Message* message, MPI_Request* request) {
  MadeUpRanks& others = MadeUpRanks::all();
  if (others.count == 0) return PMPI_Imrecv(room, count, type, message, request);
  std::ranges::copy(others.mail.front().second, static_cast<std::uint8_t*>(room));
  others.mail.pop_front();
  return MPI_SUCCESS;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  using namespace shakedown;
  Program program = matrix_program(
      [](const Job&) -> std::unique_ptr<CollectiveBackend> { return std::make_unique<IdleBackend>(); });
  program.find_gpus = [](Host& host) {
    host.gpus = host_of_gpus(parse_integer(process_environment()["GPUS_PER_HOST"], 1), "own").gpus;
  };
  // It is called once as each case ends.
  program.summarize = [last_s = 0.0](const Case&, const Trials&) mutable {
    const double now_s = thread_seconds() - MadeUpRanks::all().own_s;
    return Headline{fmt::format("cpu_s={:.6f}", now_s - std::exchange(last_s, now_s))};
  };
  return run_program(program, argc, argv);
}

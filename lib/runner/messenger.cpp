#include "lib/runner/messenger.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "lib/runner/control_network.h"
#include "lib/runner/protocol.h"
#include "lib/runner/supervisor/watchdog.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Request, type, body, step, patience_s)

SHAKEDOWN_DEFINE_JSON(Order, job, variant, environment, in_supervisor, read_counters, timeout_s, case_index,
                      round, group)
SHAKEDOWN_DEFINE_JSON(Attachment, path, layout, used, token, attempt, evidence_folder)

namespace {

bool finished(PendingLetter& transfer) {
  int done = 0;
  check_mpi(MPI_Test(&transfer.request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

/// Over TCP, rank 0 holds a socket for every other rank.
void allow_many_sockets() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::vector<std::string> exchange_host_names(int size) {
  constexpr int width = 65;  // Linux host names have at most 64 bytes.
  std::string mine = host_name();
  mine.resize(width, '\0');
  std::string all(static_cast<std::size_t>(size) * width, '\0');
  check_mpi(MPI_Allgather(mine.data(), width, MPI_CHAR, all.data(), width, MPI_CHAR, MPI_COMM_WORLD),
            "MPI_Allgather");
  std::vector<std::string> names;
  for (std::size_t at = 0; at < all.size(); at += width) names.emplace_back(&all[at]);
  return names;
}

}  // namespace

Messenger::Messenger() {
  allow_many_sockets();
  const ControlNetwork while_starting;
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided), "MPI_Init_thread");
  threaded_ = provided == MPI_THREAD_MULTIPLE;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm machine = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine),
            "MPI_Comm_split_type");
  machine_leader_ = rank_;
  check_mpi(MPI_Bcast(&machine_leader_, 1, MPI_INT, 0, machine), "MPI_Bcast");
  MPI_Comm_free(&machine);
  host_names_ = exchange_host_names(size);
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &communicator_), "MPI_Comm_dup");
}

std::string Messenger::library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return split(text.data(), ",\n").at(0);
}

std::vector<std::uint8_t> Messenger::seal(const Json& body, std::span<const std::uint8_t> enclosure) {
  std::vector<std::uint8_t> bytes = to_wire(body);
  const std::uint64_t length = bytes.size();
  bytes.resize(length + enclosure.size() + sizeof length);
  std::ranges::copy(enclosure, &bytes[length]);
  std::memcpy(&bytes[length + enclosure.size()], &length, sizeof length);
  return bytes;
}

Letter Messenger::unseal(int sender, std::span<const std::uint8_t> bytes) {
  std::uint64_t length = 0;
  const std::span<const std::uint8_t> content = bytes.first(bytes.size() - sizeof length);
  std::memcpy(&length, &bytes[content.size()], sizeof length);
  return {sender, from_wire(content.first(length)), {content.subspan(length).begin(), content.end()}};
}

void Messenger::send(int rank, Mailbox mailbox, Json body, std::span<const std::uint8_t> enclosure) {
  if (rank == rank_) {
    arrived_.at(static_cast<std::size_t>(mailbox))
        .push_back({rank, std::move(body), {enclosure.begin(), enclosure.end()}});
    return;
  }
  PendingLetter& out =
      outgoing_.emplace_back(PendingLetter{seal(body, enclosure), rank, static_cast<int>(mailbox)});
  check_mpi(MPI_Isend(out.bytes.data(), static_cast<int>(out.bytes.size()), MPI_BYTE, rank, out.tag,
                      communicator_, &out.request),
            "MPI_Isend");
}

std::optional<Letter> Messenger::receive(Mailbox mailbox) {
  std::deque<Letter>& letters = arrived_.at(static_cast<std::size_t>(mailbox));
  if (letters.empty()) {
    outgoing_.remove_if(finished);
    // Even a matched receive must not block: its sender may stop half way through.
    for (int found = 1; found != 0;) {
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status;
      check_mpi(MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, communicator_, &found, &message, &status),
                "MPI_Improbe");
      if (found == 0) break;
      int count = 0;
      MPI_Get_count(&status, MPI_BYTE, &count);
      PendingLetter& in = incoming_.emplace_back(PendingLetter{
          std::vector<std::uint8_t>(static_cast<std::size_t>(count)), status.MPI_SOURCE, status.MPI_TAG});
      check_mpi(MPI_Imrecv(in.bytes.data(), count, MPI_BYTE, &message, &in.request), "MPI_Imrecv");
    }
    // A sender's letters are delivered in order, so an unfinished one holds back those behind it.
    std::set<int> held;
    incoming_.remove_if([&](PendingLetter& in) {
      if (held.contains(in.peer) || !finished(in)) {
        held.insert(in.peer);
        return false;
      }
      arrived_.at(static_cast<std::size_t>(in.tag)).push_back(unseal(in.peer, in.bytes));
      return true;
    });
  }
  if (letters.empty()) return std::nullopt;
  Letter letter = std::move(letters.front());
  letters.pop_front();
  return letter;
}

void Messenger::finalize() {
  while (!outgoing_.empty()) outgoing_.remove_if(finished);
  MPI_Comm_free(&communicator_);
  MPI_Finalize();
}

void Messenger::abort(ExitCode code) {
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(code));
  ::_exit(static_cast<int>(code));
}

}  // namespace shakedown

#pragma once

#include <mpi.h>

#include <array>
#include <deque>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/core/error.h"
#include "lib/core/json.h"
#include "lib/core/owner.h"

namespace shakedown {

inline void check_mpi(int code, std::string_view call) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw Error("{} failed: {}", call, text.data());
}

/// Rank 0 has both roles, so each has a mailbox of its own.
enum class Mailbox { supervisor, coordinator };

struct Letter {
  int sender = 0;
  Json body;
  /// Bytes that follow the body as they are. As part of it, each would be handled by itself.
  std::vector<std::uint8_t> enclosure;
};

struct PendingLetter {
  std::vector<std::uint8_t> bytes;
  int peer = 0;
  int tag = 0;
  MPI_Request request = MPI_REQUEST_NULL;
};

/// Starts MPI and carries control messages. Only the constructor and `finalize` are collective or can block.
class Messenger : Pinned {
 public:
  Messenger();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return static_cast<int>(host_names_.size()); }
  /// The lowest rank that shares memory with this one.
  [[nodiscard]] int machine_leader() const { return machine_leader_; }
  /// Known to every rank from the start, so that any of them can name a lost one.
  [[nodiscard]] const std::string& host_of(int rank) const {
    return host_names_.at(static_cast<std::size_t>(rank));
  }
  [[nodiscard]] static std::string library_version();
  /// Whether a second thread may call MPI.
  [[nodiscard]] bool threaded() const { return threaded_; }

  void send(int rank, Mailbox mailbox, Json body, std::span<const std::uint8_t> enclosure = {});
  std::optional<Letter> receive(Mailbox mailbox);

  /// A letter as it travels: the body, the enclosure, and the body's length.
  static std::vector<std::uint8_t> seal(const Json& body, std::span<const std::uint8_t> enclosure);
  static Letter unseal(int sender, std::span<const std::uint8_t> bytes);

  void finalize();
  /// Asks the launcher to end every rank.
  [[noreturn]] static void abort(ExitCode code);

 private:
  int rank_ = 0;
  int machine_leader_ = 0;
  bool threaded_ = false;
  std::vector<std::string> host_names_;
  std::array<std::deque<Letter>, 2> arrived_;
  /// Apart from the world: Open MPI's MPI_Comm_create_group sends there, and a wildcard would catch it.
  MPI_Comm communicator_ = MPI_COMM_NULL;
  std::list<PendingLetter> outgoing_;
  std::list<PendingLetter> incoming_;
};

}  // namespace shakedown

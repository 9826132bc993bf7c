#include "lib/runner/coordinator/roll_call.h"

namespace shakedown {

std::vector<int> RollCall::take(const Step& step) {
  std::set<int> awaited;
  for (int rank = 0; rank < ranks(); ++rank) {
    Request request = step.request(rank);
    request.step = step.name;
    // Patience ends after this rank's own deadline, so that it is the first to speak if it is alive.
    request.patience_s = step.timeout_s + reply_grace_s + 2;
    messenger_.send(rank, Mailbox::supervisor, request, step.enclosure);
    awaited.insert(awaited.end(), rank);
  }
  const Stopwatch took;
  Stopwatch running;
  Stopwatch quiet;
  Stopwatch silent;
  while (!awaited.empty()) {
    // For the user, and for whatever watches the launcher.
    if (silent.seconds() > 120) {
      print_line(fmt::format("    Still {}, after {}", step.name, format_duration(took.seconds())));
      silent.restart();
    }
    // Read before looking at the mail: if this rank was itself held up, waiting replies still count.
    const bool overdue = running.seconds() > step.timeout_s + reply_grace_s;
    const bool busy = own_.poll();
    if (std::optional<Letter> letter = messenger_.receive(Mailbox::coordinator)) {
      const Response response{letter->body.at(0), std::move(letter->body.at(1)),
                              std::move(letter->enclosure)};
      if (response.type == Response::Type::trouble) {
        throw JobAborted(ExitCode::incomplete, fmt::format("{}: {}", describe_rank(letter->sender),
                                                           response.body.get<std::string>()));
      }
      if (response.type == Response::Type::waiting) {
        running.restart();
        if (letter->sender != 0) own_.announce_pause(host_of(letter->sender), response.body.get<double>());
        continue;
      }
      if (response.type == Response::Type::reply) awaited.erase(letter->sender);
      step.on_letter(letter->sender, response);
      quiet.restart();
    } else if (busy) {
      quiet.restart();
    } else if (overdue) {
      break;
    } else {
      step.meanwhile();
      own_.pause(quiet.seconds());
    }
  }
  lost_a_host_ = holds_a_whole_host(awaited);
  return {awaited.begin(), awaited.end()};
}

bool RollCall::holds_a_whole_host(const std::set<int>& awaited) const {
  std::set<std::string> silent_hosts;
  for (const int rank : awaited) silent_hosts.insert(messenger_.host_of(rank));
  for (int rank = 0; rank < ranks() && !silent_hosts.empty(); ++rank) {
    if (!awaited.contains(rank)) silent_hosts.erase(messenger_.host_of(rank));
  }
  return !silent_hosts.empty();
}

std::vector<Json> RollCall::ask_all(const std::string& name, Request::Type type,
                                    const std::function<Json(int rank)>& body, double least_timeout_s) {
  std::vector<Json> replies(static_cast<std::size_t>(ranks()));
  const auto keep = [&](int rank, const Response& letter) {
    if (letter.type == Response::Type::reply) replies[static_cast<std::size_t>(rank)] = letter.body;
  };
  const auto request = [&](int rank) { return Request{type, body(rank)}; };
  const std::vector<int> silent = take({name, std::max(setup_timeout_s_, least_timeout_s), request, keep});
  if (silent.empty()) return replies;
  Strings names;
  for (const int rank : silent) names.push_back(describe_rank(rank));
  throw JobAborted(ExitCode::fail,
                   fmt::format("{} stopped answering while {}", join_some(names).english(), name));
}

std::string RollCall::describe_rank(int rank) const {
  return fmt::format("rank {} (host {})", rank, messenger_.host_of(rank));
}

}  // namespace shakedown

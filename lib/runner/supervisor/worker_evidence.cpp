#include "lib/runner/supervisor/worker_evidence.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/core/process/process.h"
#include "lib/core/secrets.h"

namespace shakedown {
namespace {

Path usable_folder(const Path& wanted) {
  std::error_code failed;
  std::filesystem::create_directories(wanted, failed);
  if (::access(wanted.c_str(), W_OK) == 0) return wanted;
  std::string temporary = std::filesystem::temp_directory_path() / "shakedown-evidence-XXXXXX";
  if (::mkdtemp(temporary.data()) == nullptr)
    throw_system_error(stored_text("make a folder for the worker's logs"));
  return temporary;
}

/// NCCL expands %h and %p in the name of its log.
std::string literal_for_nccl(const Path& path) {
  std::string escaped;
  for (const char c : path.string()) escaped.append(c == '%' ? 2 : 1, c);
  return escaped;
}

sockaddr_in loopback(std::uint16_t port) { return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}}; }

Descriptor tcp_socket() { return Descriptor(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

}  // namespace

RasPort::RasPort() : holder_(tcp_socket()) {
  // NCCL sets this too, which lets it listen on a port that we hold but do not listen on.
  const int on = 1;
  sockaddr_in address = loopback(0);
  socklen_t length = sizeof address;
  if (::setsockopt(holder_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(holder_.get(), reinterpret_cast<const sockaddr*>(&address), length) != 0 ||
      ::getsockname(holder_.get(), reinterpret_cast<sockaddr*>(&address), &length) != 0) {
    throw_system_error(stored_text("reserve a loopback port for NCCL's RAS"));
  }
  number_ = ntohs(address.sin_port);
}

std::string RasPort::ask_status(double within_s) const {
  const Stopwatch waited;
  const Descriptor client = tcp_socket();
  const sockaddr_in server = loopback(number_);
  constexpr std::string_view request = "TIMEOUT 1\nVERBOSE STATUS\n";
  if (client.get() < 0 ||
      ::connect(client.get(), reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0 ||
      ::send(client.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0) {
    throw_system_error(stored_text("reach NCCL's RAS"));
  }
  std::string answer;
  std::array<char, 4096> block{};
  while (waited.seconds() < within_s && answer.size() < 16 * mib) {
    pollfd watched{client.get(), POLLIN, 0};
    if (::poll(&watched, 1, 100) <= 0) continue;
    const ssize_t count = ::recv(client.get(), block.data(), block.size(), 0);
    if (count <= 0) break;
    answer.append(block.data(), static_cast<std::size_t>(count));
  }
  return answer.starts_with("OK\n") ? answer.substr(3) : answer;
}

WorkerEvidence::WorkerEvidence(const Path& folder, const std::string& name)
    : stem_(usable_folder(folder) / name) {}

void WorkerEvidence::prepare(Environment& environment) const {
  // These subsystems log only while connecting. TUNING and COLL log every call, and would slow small sizes.
  // The user's own are kept only if they were logging already.
  const bool logging = has(Strings{"info", "trace"}, lower(environment["NCCL_DEBUG"]));
  const std::string asked = logging ? environment["NCCL_DEBUG_SUBSYS"] : "";
  environment["NCCL_DEBUG_SUBSYS"] =
      "INIT,ENV,NET,GRAPH" + (asked.empty() || asked.starts_with('^') ? "" : "," + asked);
  if (environment["NCCL_DEBUG"] != "TRACE") environment["NCCL_DEBUG"] = "INFO";
  environment["NCCL_DEBUG_FILE"] = literal_for_nccl(file(".nccl.log"));
  environment["NCCL_TOPO_DUMP_FILE"] = file(".topo.xml");
  environment["NCCL_GRAPH_DUMP_FILE"] = file(".graph.xml");
  environment["NCCL_RAS_ADDR"] = ras_.address();
  std::string listing;
  const Environment relevant = relevant_variables(environment);
  for (const auto& [name, value] : environment) {
    if (relevant.contains(name) || name.starts_with("CUDA_") || name.starts_with("UCX_") ||
        name == "NCCL_HOSTID" || name == "LD_LIBRARY_PATH") {
      listing += fmt::format("{}={}\n", name, shell_quoted(recordable_value(name, value)));
    }
  }
  write_file(file(".env"), listing);
}

void WorkerEvidence::collect(Json& details, const std::string& trial, bool communicator_ended) {
  const std::uint64_t first_byte = log_bytes_read_;
  read_new_lines();
  details["log"] = {{"file", file(".nccl.log").filename()}, {"from", first_byte}, {"to", log_bytes_read_}};
  if (reader_.transport().known() || reader_.transport().adapters_found > 0) {
    Transport transport = reader_.transport();
    std::erase_if(transport.settings, [](const auto& setting) {
      return setting.first.ends_with("_DUMP_FILE") || setting.first == "NCCL_HOSTID";
    });
    // Only what was seen is stored: there is one of these for every rank and case.
    const Json blank = Transport{};
    const Json seen = transport;
    for (const auto& field : seen.items()) {
      if (field.value() != blank.at(field.key())) details["transport"][field.key()] = field.value();
    }
  }
  if (communicator_ended) reader_.start_communicator();
  for (const char* dump : {".topo.xml", ".graph.xml"}) {
    std::error_code not_written;
    std::filesystem::rename(file(dump), stem_.parent_path() / (trial + dump), not_written);
  }
}

void WorkerEvidence::read_new_lines() {
  std::ifstream log(file(".nccl.log"));
  log.seekg(static_cast<std::streamoff>(log_bytes_read_));
  // A last line with no end is still being written, and is left for next time.
  for (std::string line; std::getline(log, line) && !log.eof();) {
    reader_.read_line(line);
    log_bytes_read_ += line.size() + 1;
  }
}

std::string WorkerEvidence::inquire(double within_s) const {
  try {
    const std::string answer = ras_.ask_status(within_s);
    if (answer.empty()) return "NCCL's RAS did not answer";
    write_file(file(".ras.txt"), answer);
    return "NCCL's RAS report is in " + file(".ras.txt").string();
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace shakedown

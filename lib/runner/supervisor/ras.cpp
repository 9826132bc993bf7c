#include "lib/runner/supervisor/ras.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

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
    throw_system_error("reserve a loopback port for NCCL's RAS");
  }
  number_ = ntohs(address.sin_port);
}

std::string RasPort::address() const { return fmt::format("127.0.0.1:{}", number_); }

std::string RasPort::ask_status(double within_s) const {
  const Stopwatch waited;
  const Descriptor client = tcp_socket();
  const sockaddr_in server = loopback(number_);
  constexpr std::string_view request = "TIMEOUT 1\nVERBOSE STATUS\n";
  if (client.get() < 0 ||
      ::connect(client.get(), reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0 ||
      ::send(client.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0) {
    throw_system_error("reach NCCL's RAS");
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

}  // namespace shakedown

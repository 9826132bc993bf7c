#include "lib/runner/worker/channel.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <bit>
#include <cstring>

#include "lib/core/error.h"

namespace shakedown {

std::pair<Descriptor, Descriptor> Channel::socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_system_error(stored_text("make a socket pair"));
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void Channel::send(Packet::Type type, const Json& body) {
  post(type, body);
  flush(0);
}

std::optional<Packet> Channel::receive() {
  std::optional<Packet> message = take_message();
  while (!message && read_some(0)) message = take_message();
  return message;
}

void Channel::post(Packet::Type type, const Json& body) {
  const std::vector<std::uint8_t> bytes = to_wire(Json::array({type, body}));
  const auto length = std::bit_cast<std::array<std::uint8_t, 8>>(std::uint64_t{bytes.size()});
  for (const std::uint8_t byte : length) outbox_.push_back(byte);
  outbox_.insert(outbox_.end(), bytes.begin(), bytes.end());
  flush(MSG_DONTWAIT);
}

std::optional<Packet> Channel::poll() {
  flush(MSG_DONTWAIT);
  while (read_some(MSG_DONTWAIT)) {
  }
  return take_message();
}

void Channel::wait(double seconds) const {
  // A closed socket is always readable, and waiting on it would spin.
  pollfd watched{closed_ ? -1 : socket_.get(), POLLIN, 0};
  const timespec limit{0, static_cast<long>(std::min(seconds, 0.5) * 1e9)};
  ::ppoll(&watched, 1, &limit, nullptr);
}

void Channel::finish_sending() { ::shutdown(socket_.get(), SHUT_WR); }

void Channel::flush(int flags) {
  while (!outbox_.empty()) {
    const ssize_t sent = ::send(socket_.get(), outbox_.data(), outbox_.size(), flags | MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    // A full socket is tried again at the next poll. A dead peer shows as the end of its input.
    if (sent < 0) return;
    outbox_.erase(outbox_.begin(), outbox_.begin() + sent);
  }
}

bool Channel::read_some(int flags) {
  std::array<std::uint8_t, 4096> block{};
  ssize_t count = 0;
  do {
    count = ::recv(socket_.get(), block.data(), block.size(), flags);
  } while (count < 0 && errno == EINTR);
  closed_ = count == 0 || (count < 0 && errno != EAGAIN);
  if (count > 0) inbox_.insert(inbox_.end(), block.begin(), block.begin() + count);
  return count > 0;
}

std::optional<Packet> Channel::take_message() {
  std::uint64_t length = 0;
  if (inbox_.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, inbox_.data(), sizeof length);
  if (inbox_.size() - sizeof length < length) return std::nullopt;
  Json message = from_wire(std::span(inbox_).subspan(sizeof length, length));
  inbox_.erase(inbox_.begin(), inbox_.begin() + static_cast<std::ptrdiff_t>(sizeof length + length));
  return Packet{message.at(0), std::move(message.at(1))};
}

Progress::Progress() : Progress(Descriptor(::memfd_create("shakedown-progress", MFD_CLOEXEC))) {}

Progress::Progress(Descriptor memory) : memory_(std::move(memory)) {
  if (::ftruncate(memory_.get(), sizeof(Page)) != 0)
    throw_system_error(stored_text("share memory with a worker"));
  void* address = ::mmap(nullptr, sizeof(Page), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0);
  if (reinterpret_cast<std::intptr_t>(address) == -1)
    throw_system_error(stored_text("share memory with a worker"));
  page_.reset(static_cast<Page*>(address));
}

void Progress::unmap(Page* page) { ::munmap(page, sizeof(Page)); }

void Progress::reset(std::string_view step) {
  begin_step(step);
  page_->count = 0;
}

void Progress::begin_step(std::string_view name) {
  for (std::size_t i = 0; i < page_->step.size(); ++i) {
    page_->step[i].store(i < name.size() ? name[i] : '\0', std::memory_order_relaxed);
  }
  advance();
}

std::string Progress::step() const {
  std::string name;
  for (const auto& letter : page_->step) {
    if (const char c = letter.load(std::memory_order_relaxed); c != '\0') name += c;
  }
  return name;
}

}  // namespace shakedown

#include "lib/core/files/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "lib/core/error.h"
#include "lib/core/text.h"

namespace shakedown {
namespace {

template <typename ReadSome>
std::size_t fill_buffer(const Path& path, std::size_t size, ReadSome read_some) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = read_some(done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_system_error(stored_text("read {}", path.string()));
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return done;
}

void write_stream(const Path& target, const Path& shown, std::string_view content) {
  std::ofstream stream(target, std::ios::binary);
  stream << content;
  stream.close();
  if (!stream) throw_system_error("write " + shown.string());
}

void put_line(std::FILE* stream, const std::string& line) {
  // A closed terminal must not end a measurement, so the results of these calls are not used.
  static_cast<void>(std::fputs((line + "\n").c_str(), stream));
  static_cast<void>(std::fflush(stream));
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

File::File(Path path, int open_flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), open_flags | O_CLOEXEC, 0666)) {
  if (!descriptor_) throw_system_error(stored_text("open {}", path_.string()));
}

std::size_t File::read(std::span<char> buffer) const {
  return fill_buffer(path_, buffer.size(), [&](std::size_t done) {
    return ::read(descriptor(), &buffer[done], buffer.size() - done);
  });
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> buffer) const {
  return fill_buffer(path_, buffer.size(), [&](std::size_t done) {
    return ::pread(descriptor(), &buffer[done], buffer.size() - done, static_cast<off_t>(offset + done));
  });
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw_system_error("write " + path_.string());
    offset += static_cast<std::uint64_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void File::sync() const {
  if (::fdatasync(descriptor()) != 0) throw_system_error("write " + path_.string());
}

std::optional<std::string> read_system_file(const Path& path) {
  try {
    std::string content(std::size_t{64} * 1024, '\0');
    content.resize(File(path, O_RDONLY).read(content));
    return std::string(trim(content));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_file(const Path& path, std::string_view content) {
  std::error_code ignored;
  const auto status = std::filesystem::symlink_status(path, ignored);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    write_stream(path, path, content);
    return;
  }
  const Path partial = fmt::format("{}.{}.partial", path.string(), ::getpid());
  try {
    write_stream(partial, path, content);
    if (::rename(partial.c_str(), path.c_str()) != 0) throw_system_error("write " + path.string());
  } catch (const Error&) {
    std::filesystem::remove(partial, ignored);
    throw;
  }
}

void print_line(std::string_view line) { put_line(stdout, printable(line)); }

void print_problem(std::string_view program, std::string_view message) {
  put_line(stderr, fmt::format("{}: {}", program, printable(message)));
}

}  // namespace shakedown

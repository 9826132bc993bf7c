#include "bench/storage/data_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <mutex>
#include <thread>

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/core/hash.h"

namespace shakedown {
namespace {

constexpr std::uint64_t word_bytes = sizeof(std::uint64_t);

/// Before Linux 5.6 a ring knows neither operation that is needed.
bool open_ring(io_uring& ring, unsigned depth) {
  const Owner<io_uring_probe*, ::io_uring_free_probe> probe(::io_uring_get_probe());
  return probe && ::io_uring_opcode_supported(probe.get(), IORING_OP_READ) != 0 &&
         ::io_uring_queue_init(depth, &ring, 0) == 0;
}

}  // namespace

void TimeLimit::give_up(const Message& pace) const {
  throw SystemError(ETIME,
                    Message::stored(stored_text("the storage is too slow to finish within {}: {}. Pass a "
                                                "smaller --size or --files, or a longer --timeout",
                                                format_duration(timeout_s_), pace)));
}

DataFile::DataFile(Path path, std::uint64_t bytes, std::uint64_t seed, bool plain, const TimeLimit& limit)
    : path_(std::move(path)),
      bytes_(bytes),
      seed_(scramble(seed)),
      limit_(limit),
      plain_(plain),
      direct_(!plain),
      has_ring_(!plain && open_ring(ring_, depth)),
      buffers_(std::aligned_alloc(2 * mib, depth * largest_block)) {
  if (!buffers_) throw std::bad_alloc();
  // A request is then a few long pieces of memory, and not hundreds of pages.
  ::madvise(buffers_.get(), depth * largest_block, MADV_HUGEPAGE);
  std::uint64_t* words = buffer(0);
  for (std::uint64_t at = 0; at < std::min(bytes, depth * largest_block); at += word_bytes)
    words[at / word_bytes] = word_at(at);
}

DataFile::~DataFile() {
  if (has_ring_) ::io_uring_queue_exit(&ring_);
}

std::string DataFile::method() const {
  return fmt::format("{}, {}", direct_ ? "direct I/O" : "page cache",
                     has_ring_ ? "io_uring"
                     : plain_  ? "pread/pwrite"
                               : fmt::format("{} threads", depth));
}

std::uint64_t* DataFile::buffer(unsigned slot) const {
  return static_cast<std::uint64_t*>(buffers_.get()) + slot * largest_block / word_bytes;
}

std::uint64_t DataFile::word_at(std::uint64_t offset) const {
  return scramble(seed_ + (offset % page_bytes == 0 ? offset : offset % (depth * largest_block)));
}

File DataFile::open(int flags) {
  if (direct_) {
    const Descriptor trial(::open(path_.c_str(), flags | O_DIRECT | O_CLOEXEC, 0600));
    direct_ = trial || errno != EINVAL;
  }
  File file(path_, flags | (direct_ ? O_DIRECT : 0));
  if (!direct_) ::posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  return file;
}

/// A slot takes every `depth`th block, so the noise in its buffer is always the right one.
DataFile::Next DataFile::in_order(std::uint64_t block_bytes) const {
  return [this, block_bytes, turns = std::array<std::uint64_t, depth>{}](unsigned slot) mutable {
    const std::uint64_t offset = (turns.at(slot)++ * depth + slot) * block_bytes;
    return Request{offset, offset < bytes_ ? std::min(block_bytes, bytes_ - offset) : 0};
  };
}

/// Moves what the ring left undone: all of it, if there is none. `moved` may be an error's code, negated.
void DataFile::finish(const File& file, bool writes, unsigned slot, const Request& request,
                      std::int64_t moved) {
  if (moved < 0) {
    throw_system_error(
        writes ? stored_text("write {}", path_.string()) : stored_text("read {}", path_.string()),
        static_cast<int>(-moved));
  }
  const auto done = static_cast<std::uint64_t>(moved);
  const std::span rest = std::span(reinterpret_cast<char*>(buffer(slot)), request.bytes).subspan(done);
  if (writes) return file.write_at(request.offset + done, std::as_bytes(rest));
  if (file.read_at(request.offset + done, rest) < rest.size())
    throw Error("{} is shorter than it was written", path_.string());
}

void DataFile::transfer(const File& file, bool writes, const Next& next, const Done& done) {
  const Stopwatch clock;
  std::uint64_t moved = 0;
  const auto done_in_time = [&](unsigned slot, const Request& request) {
    done(slot, request);
    moved += request.bytes;
    if (!limit_.is_near()) return;
    limit_.give_up(Message::stored(
        stored_text("this rank moved {:.3g} MB/s", 1e-6 * static_cast<double>(moved) / clock.seconds())));
  };
  if (has_ring_) return transfer_by_ring(file, writes, next, done_in_time);
  if (!plain_) return transfer_by_threads(file, writes, next, done_in_time);
  Request request;
  for (unsigned slot = 0; (request = next(slot)).bytes > 0; slot = (slot + 1) % depth) {
    finish(file, writes, slot, request, 0);
    done_in_time(slot, request);
  }
}

void DataFile::transfer_by_threads(const File& file, bool writes, const Next& next, const Done& done) {
  std::mutex turn;
  std::exception_ptr failure;
  const auto serve = [&](unsigned slot) {
    std::unique_lock held(turn);
    try {
      for (Request request; !failure && (request = next(slot)).bytes > 0;) {
        held.unlock();
        finish(file, writes, slot, request, 0);
        held.lock();
        done(slot, request);
      }
    } catch (const Error&) {
      if (!held) held.lock();
      if (!failure) failure = std::current_exception();
    }
  };
  std::vector<std::jthread> threads;
  for (unsigned slot = 0; slot < depth; ++slot) threads.emplace_back(serve, slot);
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

void DataFile::transfer_by_ring(const File& file, bool writes, const Next& next, const Done& done) {
  std::array<Request, depth> requests{};
  unsigned in_flight = 0;
  const auto start = [&](unsigned slot) {
    const Request& request = requests.at(slot) = next(slot);
    if (request.bytes == 0) return;
    io_uring_sqe* entry = ::io_uring_get_sqe(&ring_);
    ::io_uring_prep_rw(writes ? IORING_OP_WRITE : IORING_OP_READ, entry, file.descriptor(), buffer(slot),
                       static_cast<unsigned>(request.bytes), request.offset);
    entry->user_data = slot;
    ++in_flight;
    // At once, or the disk would idle while the other replies are read. One that is refused goes with the
    // next call.
    ::io_uring_submit(&ring_);
  };
  for (unsigned slot = 0; slot < depth; ++slot) start(slot);

  // The kernel has the buffers until every request is back, so an error must wait for that.
  std::exception_ptr failure;
  while (in_flight > 0) {
    if (const int code = ::io_uring_submit_and_wait(&ring_, 1); code < 0 && code != -EINTR)
      throw_system_error(stored_text("use io_uring"), -code);
    for (io_uring_cqe* reply = nullptr; ::io_uring_peek_cqe(&ring_, &reply) == 0;) {
      const auto slot = static_cast<unsigned>(reply->user_data);
      const int moved = reply->res;
      ::io_uring_cqe_seen(&ring_, reply);
      --in_flight;
      if (failure) continue;
      try {
        finish(file, writes, slot, requests.at(slot), moved);
        done(slot, requests.at(slot));
        start(slot);
      } catch (const Error&) {
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void DataFile::check(unsigned slot, const Request& request, bool every_word) {
  std::uint64_t* words = buffer(slot);
  for (std::uint64_t page = 0; page < request.bytes; page += page_bytes) {
    std::uint64_t difference = 0;
    for (std::uint64_t at = page; at < page + (every_word ? page_bytes : word_bytes); at += word_bytes)
      difference |= words[at / word_bytes] ^ word_at(request.offset + at);
    // So that a read which delivers nothing cannot pass on what is left here.
    words[page / word_bytes] = 0;
    if (difference != 0 && damage_.pages++ == 0) damage_.first_offset = request.offset + page;
  }
}

void DataFile::write() {
  const File file = open(O_WRONLY | O_CREAT);
  // Writes that lengthen a file wait for each other. A file system that cannot do this just goes without.
  ::fallocate(file.descriptor(), 0, 0, static_cast<off_t>(bytes_));
  const auto stamped = [this, next = in_order(largest_block)](unsigned slot) {
    const Request request = next(slot);
    for (std::uint64_t page = 0; page < request.bytes; page += page_bytes)
      buffer(slot)[page / word_bytes] = word_at(request.offset + page);
    return request;
  };
  transfer(file, true, stamped, [](unsigned, const Request&) {});
  if (::fsync(file.descriptor()) != 0) throw_system_error(stored_text("write {}", path_.string()));
}

void DataFile::read(std::uint64_t block_bytes) {
  // Strictly from start to end, whichever slot is free, as a program that streams a file reads it.
  const auto next = [&, offset = std::uint64_t{0}](unsigned) mutable {
    const Request request{offset, std::min(block_bytes, bytes_ - offset)};
    offset += request.bytes;
    return request;
  };
  transfer(open(O_RDONLY), false, next,
           [this](unsigned slot, const Request& request) { check(slot, request, false); });
}

std::uint64_t DataFile::read_at_random(double seconds) {
  const Stopwatch clock;
  const std::uint64_t pages = bytes_ / page_bytes;
  std::uint64_t count = 0;
  const auto next = [&](unsigned) {
    // Through the page cache, a page that is read again would come from memory.
    if (count > 0 && (clock.seconds() > seconds || (!direct_ && count * 8 > pages))) return Request{};
    return Request{scramble(seed_ + count++) % pages * page_bytes, page_bytes};
  };
  transfer(open(O_RDONLY), false, next,
           [this](unsigned slot, const Request& request) { check(slot, request, false); });
  return count;
}

void DataFile::verify() {
  // It would count the same pages once more.
  const Damage before = std::exchange(damage_, {});
  transfer(open(O_RDONLY), false, in_order(largest_block),
           [this](unsigned slot, const Request& request) { check(slot, request, true); });
  if (damage_.pages == 0) damage_ = before;
}

}  // namespace shakedown

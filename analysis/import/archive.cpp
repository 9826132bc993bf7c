#include "analysis/import/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <zlib.h>

#include <cstring>

#include "lib/core/error.h"
#include "lib/core/units.h"

namespace shakedown {

bool is_packed(std::string_view start) {
  constexpr std::size_t tar_mark_at = 257;
  for (const char* mark : {"\x1f\x8b", "\3757zXZ", "\x28\xb5\x2f\xfd", "PK\3\4", "PK\5\6"}) {
    if (start.starts_with(mark)) return true;
  }
  return (start.starts_with("BZh") && start.find("1AY&SY") == 4) ||
         (start.find('\0') < tar_mark_at && start.find("ustar", tar_mark_at) == tar_mark_at);
}

void verify_gzip(const ByteSource& source) {
  constexpr std::size_t block_bytes = 65536;
  constexpr int gzip_only = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_only) != Z_OK) throw Error("cannot start zlib");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  std::vector<char> packed(block_bytes);
  std::vector<Bytef> unpacked(block_bytes);
  for (int status = Z_OK; (stream.avail_in = static_cast<uInt>(source(packed))) > 0;) {
    stream.next_in = reinterpret_cast<Bytef*>(packed.data());
    while (stream.avail_in > 0) {
      // Tape blocks and some copiers pad with zeros.
      if (status == Z_STREAM_END && *stream.next_in == 0) {
        ++stream.next_in;
        --stream.avail_in;
        continue;
      }
      if (status == Z_STREAM_END) inflateReset(&stream);
      stream.next_out = unpacked.data();
      stream.avail_out = block_bytes;
      status = inflate(&stream, Z_NO_FLUSH);
      if (status < Z_OK || status == Z_NEED_DICT) {
        throw Error("the gzip data is damaged, or other data follows it: {}",
                    stream.msg != nullptr ? std::string(stream.msg) : tr("no cause is given"));
      }
    }
  }
}

Archive::Archive() : handle_(archive_read_new(), archive_read_free) {
  // By name, since some of libarchive's other filters start programs.
  for (const auto support :
       {archive_read_support_filter_gzip, archive_read_support_filter_xz, archive_read_support_filter_bzip2,
        archive_read_support_filter_zstd, archive_read_support_format_tar, archive_read_support_format_zip,
        archive_read_support_format_raw, archive_read_support_format_empty}) {
    check(support(handle_.get()));
  }
  // Files that were joined with cat hold several archives.
  check(archive_read_set_format_option(handle_.get(), "tar", "read_concatenated_archives", "1"));
}

Archive::Archive(const Path& path) : Archive() {
  path_ = path;
  size_ = std::filesystem::file_size(path);
  constexpr std::size_t block_bytes = 65536;
  check(archive_read_open_filename(handle_.get(), path.c_str(), block_bytes));
}

Archive::Archive(std::string_view bytes) : Archive() {
  bytes_ = bytes;
  size_ = bytes.size();
  check(archive_read_open_memory(handle_.get(), bytes.data(), bytes.size()));
}

void Archive::check(long status) const {
  if (status >= ARCHIVE_OK || status == ARCHIVE_WARN) return;
  const char* cause = archive_error_string(handle_.get());
  throw Error("the archive is damaged or cut off: {}",
              cause != nullptr ? std::string(cause) : tr("no cause is given"));
}

std::string Archive::bytes_at(std::uint64_t offset, std::uint64_t count) const {
  if (path_.empty()) return std::string(bytes_.substr(offset, count));
  std::string bytes(count, '\0');
  bytes.resize(File(path_, O_RDONLY).read_at(offset, bytes));
  return bytes;
}

/// libarchive takes the end of a file for the end of a tar, and stops in silence at what follows a compressed
/// stream.
void Archive::check_end() const {
  constexpr std::int64_t tar_block = 512;
  archive* handle = handle_.get();
  const int format = archive_format(handle) & ARCHIVE_FORMAT_BASE_MASK;
  if (format == ARCHIVE_FORMAT_TAR &&
      archive_filter_bytes(handle, 0) - archive_read_header_position(handle) < tar_block)
    throw Error("the archive is cut off: it lacks the empty blocks that end a tar");
  if (archive_filter_count(handle) == 1) return format == ARCHIVE_FORMAT_ZIP ? check_end_of_zip() : void();
  if (format == ARCHIVE_FORMAT_ZIP) return;
  // Tape blocks and some copiers pad with zeros.
  for (auto offset = static_cast<std::uint64_t>(archive_filter_bytes(handle, -1)); offset < size_;
       offset += mib) {
    if (bytes_at(offset, mib).find_first_not_of('\0') != std::string::npos)
      throw Error("other data follows the end of the archive, and was not read");
  }
}

/// A zip is read by the list at its end, so one that was joined to another hides the first.
void Archive::check_end_of_zip() const {
  constexpr std::size_t record_bytes = 22;
  const std::uint64_t start = size_ - std::min<std::uint64_t>(size_, 64 * kib + record_bytes);
  const std::string tail = bytes_at(start, size_ - start);
  const std::size_t at = tail.rfind("PK\5\6");
  if (at == std::string::npos || tail.size() - at < record_bytes)
    throw Error("the archive is cut off, or other data follows it: it lacks the list that ends a zip");
  const auto field = [&](std::size_t offset, std::size_t bytes) {
    std::uint64_t value = 0;
    std::memcpy(&value, &tail[at + offset], bytes);
    return value;
  };
  constexpr std::size_t locator_bytes = 20;
  const bool zip64 = at >= locator_bytes && tail.compare(at - locator_bytes, 4, "PK\6\7") == 0;
  if (tail.find_first_not_of('\0', at + record_bytes + field(20, 2)) != std::string::npos)
    throw Error("other data follows the end of the archive, and was not read");
  if (!zip64 && field(16, 4) + field(12, 4) != start + at)
    throw Error("several archives were joined into one file; give them one by one");
}

std::optional<Archive::Member> Archive::next() {
  archive_entry* entry = nullptr;
  do {
    const int status = archive_read_next_header(handle_.get(), &entry);
    if (status == ARCHIVE_EOF) {
      check_end();
      return std::nullopt;
    }
    // ARCHIVE_RETRY would step over a damaged header, and so over a member.
    check(status);
  } while (archive_entry_filetype(entry) == AE_IFDIR);
  if (archive_format(handle_.get()) == ARCHIVE_FORMAT_RAW) return Member{};
  const char* name = archive_entry_pathname(entry);
  Member member{
      name != nullptr && *name != 0 ? Path(name).lexically_normal().relative_path().string() : "(unnamed)",
      archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr};
  if (const char* target = archive_entry_symlink(entry); archive_entry_filetype(entry) == AE_IFLNK)
    member.link = (Path(member.name).parent_path() / (target != nullptr ? target : "/")).lexically_normal();
  if (archive_entry_size_is_set(entry) != 0) member.bytes = archive_entry_size(entry);
  return member;
}

std::size_t Archive::read(std::span<char> buffer) {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const la_ssize_t count = archive_read_data(handle_.get(), &buffer[done], buffer.size() - done);
    if (count == 0) break;
    // Here a warning is a wrong checksum.
    check(count < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
    done += static_cast<std::size_t>(count);
  }
  return done;
}

}  // namespace shakedown

#include "analysis/import/inputs.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <unordered_set>

#include "analysis/import/archive.h"
#include "analysis/import/hangs/hangs.h"
#include "analysis/import/host_names.h"
#include "analysis/import/readers.h"
#include "analysis/import/readings/readings.h"
#include "analysis/import/results/vote.h"
#include "analysis/import/run_folder/folder.h"
#include "analysis/import/run_folder/notes.h"
#include "analysis/import/topologies.h"
#include "analysis/import/unread.h"
#include "lib/core/error.h"
#include "lib/core/files/temporary_folder.h"
#include "lib/core/files/text_file.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

namespace fs = std::filesystem;

constexpr int max_folder_depth = 32;
constexpr int max_archive_depth = 4;
constexpr std::size_t max_members = 1'000'000;
constexpr std::uint64_t max_unpacked_bytes = 32 * gib;

[[noreturn]] void refuse_size(std::uint64_t limit) {
  throw Error("larger than the limit of {}", format_size(limit));
}

/// The result is shorter than `block` only at the end.
std::string next_block(const ByteSource& source, std::size_t block) {
  std::string bytes(block, '\0');
  bytes.resize(source(bytes));
  return bytes;
}

/// Reading takes time for each line, so a flood of lines with nothing in them is refused as it comes.
class LineCount {
 public:
  void add(std::string_view more, std::size_t bytes_so_far) {
    constexpr std::size_t many_lines = 1'000'000;
    constexpr std::size_t least_mean_bytes = 8;
    lines_ +=
        static_cast<std::size_t>(std::max(std::ranges::count(more, '\n'), std::ranges::count(more, '\r')));
    if (lines_ > many_lines && bytes_so_far < least_mean_bytes * lines_)
      throw Error("it has more than the limit of {} lines that are blank or nearly so", many_lines);
  }

 private:
  std::size_t lines_ = 0;
};

/// HDF5 opens only a file that has a name. `block` is what has been read of `source` already.
Path spool(const TemporaryFolder& folder, std::string block, const ByteSource& source) {
  const File file(folder.path() / "results.h5", O_WRONLY | O_CREAT);
  for (std::uint64_t offset = 0; !block.empty(); block = next_block(source, mib)) {
    file.write_at(offset, std::as_bytes(std::span(block)));
    offset += block.size();
    if (offset > max_unpacked_bytes) refuse_size(max_unpacked_bytes);
  }
  return file.path();
}

class InputReader {
 public:
  explicit InputReader(const ImportHints& hints) : hints_(hints) {
    std::error_code anonymous;
    seen_.insert(fs::canonical(hints.set_aside, anonymous));
  }

  void read_named(const Path& path) {
    const std::size_t before = counted_inputs();
    const std::size_t seen_before = seen_.size();
    unpacked_bytes_ = 0;
    read(path, true, 0);
    if (before == counted_inputs() && seen_.size() > seen_before && !repeated_) {
      inputs_.unreadable.push_back(fs::is_directory(path)
                                       ? tr("{}: this folder holds no results", path.string())
                                       : tr("{}: this archive holds no results", path.string()));
    }
    repeated_ = false;
  }

  Inputs take() { return std::move(inputs_); }

 private:
  /// Where some bytes came from.
  struct Origin {
    std::string name;
    /// The user named this very file, so it cannot be ignored.
    bool named = false;
    /// Empty unless it is a regular file on disk.
    Path path;
    std::optional<std::uint64_t> bytes;
    int archives = 0;
    /// It is the content of a compressed file, and goes by that file's name.
    bool unpacked = false;
  };

  [[nodiscard]] std::size_t counted_inputs() const { return inputs_.runs.size() + inputs_.unreadable.size(); }

  void guarded(const std::string& name, const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      inputs_.unreadable.push_back(
          contains(error.what(), name + ":") ? message_of(error) : tr("{}: {}", name, message_of(error)));
    }
  }

  /// `real` is the path with no links in it, if that is known already.
  void read(const Path& path, bool named, int depth, Path real = {}) {
    guarded(path, [&] {
      const fs::file_status status = fs::status(path);
      if (!fs::exists(status)) throw Error("there is no such file or folder");
      std::error_code anonymous;
      if (real.empty()) real = fs::canonical(path, anonymous);
      if (!anonymous && !seen_.insert(real).second) {
        repeated_ = repeated_ || !fs::is_directory(status);
      } else if (fs::is_directory(status)) {
        read_folder(path, real, depth);
      } else if (named || fs::is_regular_file(status)) {
        const File file(path, O_RDONLY);
        Origin origin{path, named};
        if (fs::is_regular_file(status)) origin = {path, named, path, fs::file_size(path)};
        const std::size_t before = counted_inputs();
        guarded(path, [&] { read_bytes(origin, [&](std::span<char> buffer) { return file.read(buffer); }); });
        if (counted_inputs() > before) inputs_.files.push_back(path);
      } else {
        inputs_.ignored.push_back(path);
      }
    });
  }

  void read_folder(const Path& folder, const Path& real, int depth) {
    if (depth >= max_folder_depth) throw Error("folders are nested deeper than {} levels", max_folder_depth);
    Strings names;
    std::set<std::string> links;
    for (const auto& entry : fs::directory_iterator(folder)) {
      names.push_back(entry.path().filename());
      if (entry.is_symlink()) links.insert(names.back());
    }
    std::ranges::sort(names, natural_less);
    for (const std::string& name : names) {
      const Path path = folder / name;
      if (!is_a_repeat(path, [](const Path& other) { return fs::exists(other); }))
        read(path, false, depth + 1, links.contains(name) ? Path() : real / name);
    }
    check_folder(folder, inputs_);
  }

  void read_bytes(const Origin& origin, const ByteSource& source) {
    std::string bytes = next_block(source, sniffed_bytes);
    if (bytes.starts_with("\x89HDF\r\n\x1a\n")) {
      inputs_.runs.push_back(
          import_results_file(origin.path.empty() ? spool({}, bytes, source) : origin.path, origin.name));
      // A large file's rows leave gaps in the heap, which the long lists of later stages cannot use.
      if (origin.bytes > 16 * mib) ::malloc_trim(0);
      return;
    }
    if (const std::optional<Unread> binary = describe_binary(bytes)) return leave(origin, *binary);
    const bool packed = is_packed(bytes);
    const bool gzip = bytes.starts_with("\x1f\x8b");
    if (packed && !origin.path.empty()) {
      if (!read_archive(origin, [&] { return Archive(origin.path); }) || !gzip) return;
      const File again(origin.path, O_RDONLY);
      return verify_gzip([&](std::span<char> buffer) { return again.read(buffer); });
    }

    if (origin.bytes > max_log_bytes) refuse_size(max_log_bytes);
    const bool is_a_pickle = looks_like_a_pickle(bytes);
    read_the_rest(origin, source, !packed && !is_a_pickle, bytes);
    if (is_a_pickle && !looks_like_a_dump(bytes)) return leave(origin, {tr("not a text file")});
    if (is_a_pickle) return inputs_.runs.push_back(import_dump(bytes, origin.name));
    if (!packed) return read_text(origin, decode_text(std::move(bytes)));
    std::string_view rest = bytes;
    if (!read_archive(origin, [&] { return Archive(rest); }) || !gzip) return;
    verify_gzip([&](std::span<char> buffer) {
      const std::size_t count = rest.copy(buffer.data(), buffer.size());
      rest.remove_prefix(count);
      return count;
    });
  }

  static void read_the_rest(const Origin& origin, const ByteSource& source, bool is_text,
                            std::string& bytes) {
    constexpr std::uint64_t long_log_bytes = 16 * mib;
    LineCount lines;
    KernelLogFilter kernel_log;
    // Room that is never written takes no memory.
    bytes.reserve(origin.bytes.value_or(0));
    std::uint64_t total = bytes.size();
    for (bool has_more = true; has_more;) {
      const std::string more = next_block(source, std::min(origin.bytes.value_or(64 * kib) + 1, mib));
      has_more = !more.empty();
      bytes += more;
      total += more.size();
      if (total > max_log_bytes) refuse_size(max_log_bytes);
      if (is_text) lines.add(more, total);
      if (is_text && total > long_log_bytes) kernel_log.apply(bytes);
    }
  }

  void read_text(const Origin& origin, const std::string& text) {
    Inputs found = import_text(text, origin.name, hints_);
    if (found.runs.empty() && !origin.unpacked && is_named_as_packed(origin.name) && !text.empty())
      throw Error("it is named as an archive, and is none. Its copy may have failed");
    if (found.runs.empty() && found.unreadable.empty())
      return leave(origin, describe_text(text, origin.name));
    std::ranges::move(found.runs, std::back_inserter(inputs_.runs));
    inputs_.unreadable.insert(inputs_.unreadable.end(), found.unreadable.begin(), found.unreadable.end());
  }

  void leave(const Origin& origin, const Unread& unread) {
    if (origin.named || unread.matters) throw Error(unread.why);
    inputs_.ignored.push_back(origin.name);
  }

  /// Damage is left to the second pass, which reads all that comes before it.
  static std::set<Path> names_in(Archive archive) {
    std::set<Path> names;
    try {
      for (std::size_t count = 0; count <= max_members; ++count) {
        const auto member = archive.next();
        if (!member || member->name.empty() || member->bytes > max_unpacked_bytes) break;
        names.insert(member->name);
      }
    } catch (const Error&) {
      return names;
    }
    return names;
  }

  /// Returns whether all of it was read.
  bool read_archive(const Origin& origin, const std::function<Archive()>& open) {
    if (origin.archives >= max_archive_depth)
      throw Error("archives are nested deeper than {} levels", max_archive_depth);
    const std::set<Path> names = names_in(open());
    if (names.contains("[Content_Types].xml") || names.contains("META-INF/manifest.xml")) {
      const bool prose = names.contains("word/document.xml") || names.contains("ppt/presentation.xml");
      leave(origin, {tr("a workbook or document; save its table as CSV"), !prose});
      return false;
    }
    Archive archive = open();
    const std::size_t unread_before = inputs_.unreadable.size();
    std::size_t count = 0;
    std::array<char, 1> next_byte{};
    for (; const auto member = archive.next(); ++count) {
      unpacked_bytes_ += member->bytes.value_or(0);
      if (count == max_members) throw Error("more than the limit of {} members", max_members);
      if (unpacked_bytes_ > max_unpacked_bytes)
        throw Error("unpacked, it is larger than the limit of {}", format_size(max_unpacked_bytes));
      if (!lies_in_a_repeat(member->name, names)) read_member(origin, *member, archive, names);
      // The rest of a compressed file that was not read to its end is no other data.
      if (member->name.empty() && (inputs_.unreadable.size() > unread_before || archive.read(next_byte) > 0))
        return inputs_.unreadable.size() == unread_before;
    }
    if (count == 0) throw Error("the archive is empty");
    const bool whole = inputs_.unreadable.size() == unread_before;
    check_folders(open, names, origin.name, inputs_);
    return whole;
  }

  void read_member(const Origin& origin, const Archive::Member& member, Archive& archive,
                   const std::set<Path>& names) {
    const std::string name = member.name.empty() ? origin.name : origin.name + "/" + member.name;
    if (member.link && !leads_to_a_member(*member.link, member.name, names)) {
      return inputs_.unreadable.push_back(
          tr("{}: it is a link to {}, which is not in the archive", name, member.link->string()));
    }
    if (!member.regular) return inputs_.ignored.push_back(name);
    guarded(name, [&] {
      read_bytes({name,
                  origin.named && member.name.empty(),
                  {},
                  member.bytes,
                  origin.archives + 1,
                  member.name.empty()},
                 [&](std::span<char> buffer) { return archive.read(buffer); });
    });
  }

  static bool lies_in_a_repeat(const Path& member, const std::set<Path>& names) {
    Path part;
    return std::ranges::any_of(member, [&](const Path& step) {
      return is_a_repeat(part /= step, [&](const Path& other) { return names.contains(other); });
    });
  }

  /// To another member, or to a folder that has some.
  static bool leads_to_a_member(Path target, const Path& link, const std::set<Path>& names) {
    if (!target.has_filename()) target = target.parent_path();
    const auto next = names.lower_bound(target);
    return target == "." ||
           (target != link && next != names.end() &&
            std::mismatch(target.begin(), target.end(), next->begin(), next->end()).first == target.end());
  }

  const ImportHints& hints_;
  Inputs inputs_;
  std::unordered_set<std::string> seen_;
  /// The path being read holds a file that an earlier one gave.
  bool repeated_ = false;
  std::uint64_t unpacked_bytes_ = 0;
};

}  // namespace

void combine_inputs(Inputs& inputs) {
  resolve_host_names(inputs);
  settle_readings(inputs);
  apply_accept_notes(inputs);
  join_table_rows(inputs.runs);
  build_wiring(inputs);
  vote_on_hashes(inputs.runs);
  separate_gpu_models(inputs);
}

void add_retest(Inputs& inputs, Inputs retest) {
  unify_host_names({&inputs, &retest});
  int last = 0;
  for (const Run& run : inputs.runs) last = std::max(last, run.attempt);
  for (Run& run : retest.runs) {
    run.attempt += last + 1;
    run.retest_of.clear();
    inputs.runs.push_back(std::move(run));
  }
  std::ranges::move(retest.unreadable, std::back_inserter(inputs.unreadable));
  std::ranges::move(retest.files, std::back_inserter(inputs.files));
  std::ranges::move(retest.ignored, std::back_inserter(inputs.ignored));
  inputs.measured.merge(retest.measured);
  vote_on_hashes(inputs.runs);
  separate_gpu_models(inputs);
  // Only a whole picture of the cables can take the place of one.
  const bool has_errors =
      has(retest.wiring.tools, "ibqueryerrors") || !has(inputs.wiring.tools, "ibqueryerrors");
  if (inputs.wiring.tools.empty() || (!retest.wiring.cabled.cables.empty() && has_errors))
    inputs.wiring = std::move(retest.wiring);
}

void expect_hosts(Inputs& inputs, const Strings& hosts) {
  Run note{.source = "--hosts", .tool = Tool::accept, .command = host_list(hosts), .expects_hosts = true};
  for (const std::string& host : hosts) note.hosts.push_back(name_in_inputs(inputs, host));
  inputs.measured.insert(note.hosts.begin(), note.hosts.end());
  inputs.runs.push_back(std::move(note));
}

Inputs read_inputs(const std::vector<Path>& paths, const ImportHints& hints) {
  InputReader reader(hints);
  for (const Path& path : paths) reader.read_named(path);
  Inputs inputs = reader.take();
  combine_inputs(inputs);
  return inputs;
}

}  // namespace shakedown

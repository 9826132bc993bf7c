#include "lib/results/pack.h"

#include <fcntl.h>
#include <unistd.h>

#include <functional>

#include "lib/results/create.h"
#include "lib/results/table.h"

namespace shakedown {
namespace {

/// Lets `write` make a file, which then takes the place of `path`, or of what that links to.
void replace_file(const Path& path, const std::function<void(const Path&)>& write) {
  const Path real = std::filesystem::canonical(path);
  const Path copy = fmt::format("{}.{}.copy", real.string(), ::getpid());
  try {
    write(copy);
    std::filesystem::permissions(copy, std::filesystem::status(real).permissions());
    File(copy, O_RDONLY).sync();
    std::filesystem::rename(copy, real);
  } catch (const std::exception&) {
    std::error_code ignored;
    std::filesystem::remove(copy, ignored);
    throw;
  }
}

/// Ranks use unequal numbers of slots, and a chunk that is never written takes no room. This is the widest
/// chunk that leaves under 15% unused.
std::uint64_t chunk_width(const std::vector<std::uint64_t>& counts, std::uint64_t most,
                          std::uint64_t row_bytes) {
  for (std::uint64_t pieces = 1 + most * row_bytes / mib;; ++pieces) {
    const std::uint64_t width = (most + pieces - 1) / pieces;
    std::uint64_t needed = 0;
    std::uint64_t taken = 0;
    for (const std::uint64_t count : counts) {
      needed += count;
      taken += (count + width - 1) / width * width;
    }
    if (100 * taken <= 115 * needed || width * row_bytes <= 512) return width;
  }
}

template <typename Row>
class PackedTable {
 public:
  PackedTable(hid_t file, const char* name, hid_t type, const std::vector<Extent>& used,
              std::uint64_t Extent::*member)
      : dataset_(create(file, name, type, used, member), "write it") {}

  void write(std::size_t rank, std::span<const Row> rows) {
    for (std::size_t first = 0; first < rows.size(); first += width_) {
      const std::span<const Row> piece =
          rows.subspan(first, std::min<std::size_t>(width_, rows.size() - first));
      chunk_.assign(width_ * sizeof(Row), std::byte{});
      std::ranges::copy(std::as_bytes(piece), chunk_.begin());
      const std::array<hsize_t, 2> place{rank, first};
      h5::check(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, place.data(), chunk_.size(), chunk_.data()),
                "write it");
    }
  }

 private:
  hid_t create(hid_t file, const char* name, hid_t type, const std::vector<Extent>& used,
               std::uint64_t Extent::*member) {
    std::vector<std::uint64_t> counts(used.size());
    std::ranges::transform(used, counts.begin(), member);
    const std::array<hsize_t, 2> size{used.size(), std::max<std::uint64_t>(1, std::ranges::max(counts))};
    width_ = chunk_width(counts, size[1], sizeof(Row));
    const std::array<hsize_t, 2> chunk{1, width_};
    const h5::Handle space(H5Screate_simple(2, size.data(), nullptr), "write it");
    const h5::Handle properties(H5Pcreate(H5P_DATASET_CREATE), "write it");
    h5::check(H5Pset_chunk(properties, 2, chunk.data()), "write it");
    return H5Dcreate2(file, name, type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
  }

  std::uint64_t width_ = 1;
  h5::Handle dataset_;
  std::vector<std::byte> chunk_;
};

/// Over NFS this host could see a stale page of another's, and the copy is about to become the only one.
void verify_rows(std::span<const Sample> samples, std::span<const Event> events, std::span<const char> heap) {
  const auto intact = [](const auto& row) { return row.checksum == row_checksum(row); };
  const auto has_its_text = [&](const Event& event) {
    return std::uint64_t{event.text_offset} + event.text_length <= heap.size() &&
           checksum_of(std::as_bytes(heap.subspan(event.text_offset, event.text_length))) ==
               event.text_checksum;
  };
  if (!std::ranges::all_of(samples, intact) || !std::ranges::all_of(events, intact) ||
      !std::ranges::all_of(events, has_its_text))
    throw Error("some of its rows have a bad checksum");
}

void copy_packed(const Path& path, hid_t file, const std::vector<Extent>& used) {
  // On NFS, this host's cache may be older than the other hosts' rows.
  ::posix_fadvise(File(path, O_RDONLY).descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  const h5::Handle source = h5::open_to_read(path);
  h5::Tables from(source, used.size());
  h5::check(H5Ocopy(source, "launch_token", file, "launch_token", H5P_DEFAULT, H5P_DEFAULT), "write it");
  PackedTable<Sample> samples(file, "samples", from.sample_row, used, &Extent::samples);
  PackedTable<Event> events(file, "events", from.event_row, used, &Extent::events);
  PackedTable<char> heap(file, "heap", H5T_STD_U8LE, used, &Extent::heap_bytes);
  for (std::size_t rank = 0; rank < used.size(); ++rank) {
    const std::span<const Sample> own_samples = from.samples.read(rank, 0, used[rank].samples);
    const std::span<const Event> own_events = from.events.read(rank, 0, used[rank].events);
    const std::span<const char> own_heap = from.heap.read(rank, 0, used[rank].heap_bytes);
    verify_rows(own_samples, own_events, own_heap);
    samples.write(rank, own_samples);
    events.write(rank, own_events);
    heap.write(rank, own_heap);
  }
}

}  // namespace

void pack_results_file(const Path& path, const Manifest& manifest, const std::vector<Extent>& used) {
  replace_file(path, [&](const Path& copy) {
    h5::Handle file = begin_results_file(copy, manifest, 1);
    copy_packed(path, file, used);
    h5::check(H5Fclose(file.release()), "write it");
  });
}

Layout unpack_results_file(const Path& path, const RecordedRun& recorded) {
  Layout layout;
  replace_file(path, [&](const Path& copy) {
    const h5::Handle source = h5::open_to_read(path);
    h5::Tables from(source, recorded.used.size());
    const Extent plan = space_for(recorded.manifest);
    const Extent room{plan.samples + from.samples.slots(), plan.events + from.events.slots(),
                      plan.heap_bytes + from.heap.slots()};
    layout = create_results_file(copy, recorded.manifest, room).layout;
    const File file(copy, O_RDWR);
    for (std::size_t rank = 0; rank < recorded.used.size(); ++rank) {
      const auto put = [&](auto& table, std::uint64_t start, std::uint64_t Extent::*member) {
        const auto rows = table.read(rank, 0, recorded.used[rank].*member);
        file.write_at(start + rank * layout.per_rank.*member * sizeof rows[0], std::as_bytes(rows));
      };
      put(from.samples, layout.samples_offset, &Extent::samples);
      put(from.events, layout.events_offset, &Extent::events);
      put(from.heap, layout.heap_offset, &Extent::heap_bytes);
    }
  });
  return layout;
}

}  // namespace shakedown

#pragma once

#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "lib/core/error.h"
#include "lib/core/units.h"
#include "lib/results/hdf5.h"

namespace shakedown::h5 {

/// A [rank][slot] dataset, read a piece at a time.
template <typename Row>
class Table {
 public:
  Table(hid_t file, const char* name, hid_t row_type, std::size_t ranks)
      : dataset_(H5Dopen2(file, name, H5P_DEFAULT), stored_text("open its dataset '{}'", name)),
        space_(H5Dget_space(dataset_), stored_text("read it")),
        row_type_(row_type),
        ranks_(ranks) {
    std::array<hsize_t, 2> size{};
    if (H5Sget_simple_extent_ndims(space_) != 2 ||
        H5Sget_simple_extent_dims(space_, size.data(), nullptr) < 0 || size[0] != ranks ||
        size[1] > (hsize_t{1} << 32U)) {
      throw Error("its dataset '{}' does not have one row for each of the {} ranks", name, ranks);
    }
    slots_ = size[1];
    // A packed file has narrow rows, and no writer. One call for each would take longer than the reading.
    if (offset() == HADDR_UNDEF && slots_ > 0) ranks_at_once_ = mib / (slots_ * sizeof(Row));
    if (ranks_at_once_ >= 2) chunk_width_ = plain_chunk_width(dataset_, row_type);
  }

  [[nodiscard]] std::uint64_t slots() const { return slots_; }
  /// HADDR_UNDEF if it lies in chunks.
  [[nodiscard]] haddr_t offset() const { return H5Dget_offset(dataset_); }

  /// The result is valid until the next call.
  std::span<const Row> read(std::size_t rank, std::uint64_t first, std::uint64_t count) {
    if (count == 0) return {};
    if (ranks_at_once_ < 2) return read_block({rank, first}, {1, count});
    if (chunk_width_ > 0) return read_chunks(rank).subspan(first, count);
    if (rank < held_first_ || rank >= held_end_) {
      held_first_ = rank / ranks_at_once_ * ranks_at_once_;
      held_end_ = std::min<std::size_t>(ranks_, held_first_ + ranks_at_once_);
      read_block({held_first_, 0}, {held_end_ - held_first_, slots_});
    }
    return std::span(rows_).subspan((rank - held_first_) * slots_ + first, count);
  }

  /// Calls `visit(row, slot)` for each row that is not all zeros.
  template <typename Visit>
  void for_each_written(std::size_t rank, Visit visit) {
    constexpr std::uint64_t piece = 4096;
    static constexpr std::array<std::byte, sizeof(Row)> zeros{};
    for (std::uint64_t slot = 0; slot < slots_;) {
      for (const Row& row : read(rank, slot, std::min(piece, slots_ - slot))) {
        if (std::memcmp(std::as_bytes(std::span(&row, 1)).data(), zeros.data(), zeros.size()) != 0)
          visit(row, slot);
        ++slot;
      }
    }
  }

 private:
  /// All of a rank's rows. This takes a fifth of the time of H5Dread, which builds a selection for each
  /// chunk.
  std::span<const Row> read_chunks(std::size_t rank) {
    if (rank == held_first_ && held_end_ > 0) return rows_;
    held_end_ = 0;
    rows_.resize((slots_ + chunk_width_ - 1) / chunk_width_ * chunk_width_);
    for (std::uint64_t first = 0; first < slots_; first += chunk_width_) {
      read_chunk(dataset_, {rank, first},
                 std::as_writable_bytes(std::span(rows_).subspan(first, chunk_width_)));
    }
    held_first_ = rank;
    held_end_ = rank + 1;
    return rows_;
  }

  std::span<const Row> read_block(std::array<hsize_t, 2> start, std::array<hsize_t, 2> size) {
    if (rows_.size() < size[0] * size[1]) rows_.resize(size[0] * size[1]);
    const Handle memory(H5Screate_simple(2, size.data(), nullptr), "read it");
    check(H5Sselect_hyperslab(space_, H5S_SELECT_SET, start.data(), nullptr, size.data(), nullptr),
          "read it");
    check(H5Dread(dataset_, row_type_, memory, space_, H5P_DEFAULT, rows_.data()), "read it");
    return std::span(rows_).first(size[0] * size[1]);
  }

  Handle dataset_;
  Handle space_;
  hid_t row_type_;
  std::size_t ranks_;
  std::uint64_t slots_ = 0;
  std::size_t ranks_at_once_ = 1;
  /// 0 unless its chunks can be read as they lie.
  std::uint64_t chunk_width_ = 0;
  std::size_t held_first_ = 0;
  std::size_t held_end_ = 0;
  std::vector<Row> rows_;
};

/// The three tables of a results file.
struct Tables {
  Tables(hid_t file, std::size_t ranks)
      : samples(file, "samples", sample_row, ranks),
        events(file, "events", event_row, ranks),
        heap(file, "heap", H5T_NATIVE_UINT8, ranks) {}

  Handle sample_row = sample_type();
  Handle event_row = event_type();
  Table<Sample> samples;
  Table<Event> events;
  Table<char> heap;
};

}  // namespace shakedown::h5

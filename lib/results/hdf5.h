#pragma once

#include <hdf5.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "lib/core/files/file.h"
#include "lib/results/records.h"

namespace shakedown::h5 {

/// Owns an HDF5 identifier of any kind.
class Handle {
 public:
  /// Throws, with HDF5's own account of the cause, if `id` is the result of a failed call.
  Handle(hid_t id, std::string_view action);
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle();

  operator hid_t() const { return id_; }
  /// For a caller that must see the result of closing.
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

void check(herr_t status, std::string_view action);

/// Call first. Silences HDF5's own error printing and returns access properties with locking off: locks fail
/// on many cluster file systems, and no one writes the file through HDF5 once it has its name.
Handle file_access();

Handle open_to_read(const Path& path);

/// The rows in each chunk of a table, if every chunk is of one rank and holds its rows just as they lie in
/// memory. Otherwise 0, as when another program has compressed the file.
std::uint64_t plain_chunk_width(hid_t dataset, hid_t row_type);
/// One that was never written reads as zeros.
void read_chunk(hid_t dataset, std::array<hsize_t, 2> place, std::span<std::byte> bytes);

Handle sample_type();
Handle event_type();
Handle string_type(std::size_t length);

}  // namespace shakedown::h5

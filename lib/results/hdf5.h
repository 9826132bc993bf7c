#pragma once

#include <hdf5.h>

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

Handle sample_type();
Handle event_type();
Handle string_type(std::size_t length);

}  // namespace shakedown::h5

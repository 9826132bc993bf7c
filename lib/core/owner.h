#pragma once

#include <memory>
#include <type_traits>

namespace shakedown {

/// A failure to release a handle is dropped: the worker is ending, or the next call reports it.
template <auto Release>
struct Releaser {
  template <typename Handle>
  void operator()(Handle handle) const {
    static_cast<void>(Release(handle));
  }
};

/// Owns a handle of a C library.
template <typename Handle, auto Release>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

}  // namespace shakedown

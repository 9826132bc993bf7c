#pragma once

#include <memory>
#include <type_traits>

namespace shakedown {

/// The base of a class that is neither copied nor moved: an interface, or a thread's or process's handle.
class Pinned {
 public:
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

 protected:
  Pinned() = default;
  ~Pinned() = default;
};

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

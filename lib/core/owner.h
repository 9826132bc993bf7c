#pragma once

#include <exception>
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

struct DeleterUnlessFailing {
  template <typename Object>
  void operator()(Object* object) const {
    if (std::uncaught_exceptions() == 0) std::default_delete<Object>()(object);
  }
};

/// Freeing a GPU's memory waits for its work, and after a failure that may never end. The worker is then
/// discarded, with all that it holds.
template <typename Object>
using KeptOnFailure = std::unique_ptr<Object, DeleterUnlessFailing>;

/// Owns a handle of a C library.
template <typename Handle, auto Release>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

}  // namespace shakedown

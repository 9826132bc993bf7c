#pragma once

#include <type_traits>
#include <utility>

namespace shakedown {

/// A member that an aggregate's initialiser must give. It has no default, so leaving it out does not compile.
template <typename Value>
struct Required : Value {
  template <typename From>
  requires(!std::is_same_v<std::remove_cvref_t<From>, Required> && std::is_convertible_v<From, Value>)
      Required(From&& from)  // NOLINT(bugprone-forwarding-reference-overload)
      : Value(std::forward<From>(from)) {}
};

template <typename Value>
requires std::is_scalar_v<Value>
struct Required<Value> {
  template <typename From>
  requires std::is_convertible_v<From, Value> Required(From from) : value(from) {}
  operator Value() const { return value; }

  Value value;
};

}  // namespace shakedown

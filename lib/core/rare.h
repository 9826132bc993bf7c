#pragma once

#include <memory>
#include <utility>

namespace shakedown {

/// A large member that most objects leave at its default. Until it is set it takes only a pointer's room.
template <typename Value>
class Rare {
 public:
  Rare() = default;
  Rare(Value value) : value_(std::make_shared<const Value>(std::move(value))) {}

  const Value& operator*() const {
    static const Value blank{};
    return value_ ? *value_ : blank;
  }
  const Value* operator->() const { return &**this; }

 private:
  std::shared_ptr<const Value> value_;
};

}  // namespace shakedown

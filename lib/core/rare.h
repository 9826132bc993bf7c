#pragma once

#include <memory>
#include <vector>

namespace shakedown {

/// A large member that most objects leave at its default, or have alike. It takes only a pointer's room, and
/// copies share one value.
template <typename Value>
class Rare {
 public:
  Rare() = default;
  Rare(Value value) : value_(std::make_shared<Value>(std::move(value))) {}

  const Value& operator*() const {
    static const Value blank{};
    return value_ ? *value_ : blank;
  }
  const Value* operator->() const { return &**this; }

  /// This object's own value, until it is next copied.
  Value& edit() {
    if (value_.use_count() != 1) value_ = std::make_shared<Value>(**this);
    return *value_;
  }

 private:
  std::shared_ptr<Value> value_;
};

/// One that reads as a vector.
template <typename Item>
class RareList : public Rare<std::vector<Item>> {
 public:
  using value_type = Item;

  RareList() = default;
  RareList(std::vector<Item> items) : Rare<std::vector<Item>>(std::move(items)) {}
  RareList(std::initializer_list<Item> items) : Rare<std::vector<Item>>(items) {}

  operator const std::vector<Item>&() const { return **this; }
  [[nodiscard]] auto begin() const { return (*this)->begin(); }
  [[nodiscard]] auto end() const { return (*this)->end(); }
  [[nodiscard]] std::size_t size() const { return (*this)->size(); }
  [[nodiscard]] bool empty() const { return (*this)->empty(); }
  const Item& operator[](std::size_t index) const { return (*this)->at(index); }
  friend bool operator==(const RareList& list, const std::vector<Item>& items) { return *list == items; }
};

}  // namespace shakedown

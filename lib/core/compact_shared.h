#pragma once

#include <atomic>
#include <utility>
#include <vector>

namespace shakedown {

/// A large member that most objects leave at its default, or have alike. It takes only a pointer's room, and
/// copies share one value. A std::shared_ptr would take two, and a large report holds millions.
template <typename Value>
class CompactShared {
 public:
  CompactShared() = default;
  CompactShared(Value value) : shared_(new Shared{std::move(value)}) {}
  CompactShared(const CompactShared& other) : shared_(other.shared_) {
    if (shared_ != nullptr) ++shared_->owners;
  }
  CompactShared(CompactShared&& other) noexcept : shared_(std::exchange(other.shared_, nullptr)) {}
  CompactShared& operator=(CompactShared other) noexcept {
    std::swap(shared_, other.shared_);
    return *this;
  }
  ~CompactShared() {
    if (shared_ != nullptr) release(shared_);
  }

  const Value& operator*() const {
    static const Value blank{};
    return shared_ != nullptr ? shared_->value : blank;
  }
  const Value* operator->() const { return &**this; }

  /// This object's own value, until it is next copied.
  Value& edit() {
    if (shared_ == nullptr || shared_->owners > 1) *this = CompactShared(**this);
    return shared_->value;
  }

 private:
  struct Shared {
    Value value;
    std::atomic<std::size_t> owners = 1;
  };

  [[gnu::noinline]] static void release(Shared* shared) {
    if (--shared->owners == 0) delete shared;
  }

  Shared* shared_ = nullptr;
};

/// One that reads as a vector.
template <typename Item>
class CompactList : public CompactShared<std::vector<Item>> {
 public:
  using value_type = Item;

  CompactList() = default;
  CompactList(std::vector<Item> items) : CompactShared<std::vector<Item>>(std::move(items)) {}
  CompactList(std::initializer_list<Item> items) : CompactShared<std::vector<Item>>(items) {}

  operator const std::vector<Item>&() const { return **this; }
  [[nodiscard]] auto begin() const { return (*this)->begin(); }
  [[nodiscard]] auto end() const { return (*this)->end(); }
  [[nodiscard]] std::size_t size() const { return (*this)->size(); }
  [[nodiscard]] bool empty() const { return (*this)->empty(); }
  const Item& operator[](std::size_t index) const { return (*this)->at(index); }
  friend bool operator==(const CompactList& list, const std::vector<Item>& items) { return *list == items; }
};

}  // namespace shakedown

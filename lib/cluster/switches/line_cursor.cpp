#include <charconv>

#include "lib/cluster/switches/readers.h"
#include "lib/core/error.h"

namespace shakedown {

bool LineCursor::skip(std::string_view text) {
  if (!rest().starts_with(text)) return false;
  rest_ = rest().substr(text.size());
  return true;
}

std::string_view LineCursor::until(std::string_view mark) { return pass(rest_.find(mark), mark); }

std::string_view LineCursor::until_last(std::string_view mark) { return pass(rest_.rfind(mark), mark); }

std::string_view LineCursor::pass(std::size_t at, std::string_view mark) {
  if (at == std::string_view::npos) throw Error("the record is broken or cut off: it lacks {}", trim(mark));
  const std::string_view before = trim(rest_.substr(0, at));
  rest_.remove_prefix(at + mark.size());
  return before;
}

std::string_view LineCursor::word() {
  const std::string_view next = rest().substr(0, rest().find_first_of(" \t"));
  rest_ = rest().substr(next.size());
  return next;
}

std::uint64_t LineCursor::number(int base) {
  if (base == 16) skip("0x");
  rest_ = rest();
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, base);
  if (error != std::errc())
    throw Error("the record is broken or cut off: '{}' is not a number", rest_.substr(0, 24));
  rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
  return value;
}

int LineCursor::small_number(int base) {
  const std::uint64_t value = number(base);
  if (value > 0xffff) throw Error("{} is too large for a port or a LID", value);
  return static_cast<int>(value);
}

}  // namespace shakedown

// The opcodes are those of Python's pickletools, for the protocols 2 to 5.

#include "analysis/import/hangs/hangs.h"

namespace shakedown {
namespace {

constexpr std::size_t max_values = 2'000'000;
constexpr int max_depth = 32;

class PickleReader {
 public:
  PickleReader(std::string_view bytes, const Strings& skipped) : rest_(bytes), skipped_(skipped) {}

  Json read() {
    for (char code = take(1)[0]; code != '.'; code = take(1)[0]) {
      if (!read_value(code) && !read_container(code) && !read_bookkeeping(code)) {
        throw Error("the pickle has the opcode 0x{:02x}, which is not plain data. Nothing in it was run",
                    static_cast<unsigned char>(code));
      }
      if (values_.size() + stack_.size() + marks_.size() + memo_.size() > 2 * max_values) refuse_size();
    }
    return as_json(pop(), 0);
  }

 private:
  using Index = std::uint32_t;

  /// A pickle can use one value many times, so containers hold the places of theirs.
  struct Value {
    enum class Kind : std::uint8_t { none, number, text, list, dict };

    Kind kind = Kind::none;
    std::int64_t number = 0;
    std::string_view text;
    std::vector<Index> items;
  };

  [[noreturn]] static void refuse_size() {
    throw Error("the pickle has more than the limit of {} values", max_values);
  }
  [[noreturn]] static void refuse_damage() { throw Error("the pickle is damaged or cut off"); }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) refuse_damage();
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  /// The lowest byte comes first.
  std::uint64_t take_number(std::uint64_t bytes) {
    const std::string_view octets = take(bytes);
    std::uint64_t number = 0;
    for (std::size_t at = 0; at < std::min(octets.size(), sizeof number); ++at)
      number |= std::uint64_t{static_cast<unsigned char>(octets[at])} << (8 * at);
    return number;
  }

  Index top() {
    if (stack_.empty()) refuse_damage();
    return stack_.back();
  }

  Index pop() {
    const Index index = top();
    stack_.pop_back();
    return index;
  }

  std::vector<Index> pop_from(std::size_t start) {
    if (start > stack_.size()) refuse_damage();
    std::vector<Index> items(stack_.begin() + static_cast<std::ptrdiff_t>(start), stack_.end());
    stack_.resize(start);
    return items;
  }

  std::vector<Index> pop_to_the_mark() {
    if (marks_.empty()) refuse_damage();
    const std::size_t start = marks_.back();
    marks_.pop_back();
    return pop_from(start);
  }

  bool push(Value value) {
    if (values_.size() >= max_values) refuse_size();
    stack_.push_back(static_cast<Index>(values_.size()));
    values_.push_back(std::move(value));
    return true;
  }

  bool push_number(std::uint64_t number) {
    return push({Value::Kind::number, static_cast<std::int64_t>(number)});
  }
  bool push_text(std::uint64_t length_bytes) {
    return push({Value::Kind::text, 0, take(take_number(length_bytes))});
  }

  bool extend(const std::vector<Index>& items) {
    std::ranges::copy(items, std::back_inserter(values_[top()].items));
    return true;
  }

  bool read_value(char code) {
    switch (code) {
      case 'N':
        return push({});
      case '\x88':
        return push_number(1);
      case '\x89':
        return push_number(0);
      case 'K':
        return push_number(take_number(1));
      case 'M':
        return push_number(take_number(2));
      case 'J':
        return push({Value::Kind::number, static_cast<std::int32_t>(take_number(4))});
      case '\x8a':
        return push_number(take_number(take_number(1)));
      // A dump has only durations as fractions, and none is needed.
      case 'G':
        return !take(8).empty() && push({});
      case '\x8c':
      case 'U':
      case 'C':
        return push_text(1);
      case 'X':
      case 'T':
      case 'B':
        return push_text(4);
      default:
        return false;
    }
  }

  bool read_container(char code) {
    using enum Value::Kind;
    switch (code) {
      case '}':
        return push({dict});
      case ']':
      case ')':
        return push({list});
      case 't':
      case 'l':
        return push({list, 0, {}, pop_to_the_mark()});
      case '\x85':
      case '\x86':
      case '\x87':
        return push({list, 0, {}, pop_from(stack_.size() - static_cast<std::size_t>(code - '\x84'))});
      case 'a':
        return extend(pop_from(stack_.size() - 1));
      case 's':
        return extend(pop_from(stack_.size() - 2));
      case 'e':
      case 'u':
        return extend(pop_to_the_mark());
      default:
        return false;
    }
  }

  bool read_bookkeeping(char code) {
    if (code == '\x80' || code == '\x95') {
      take(code == '\x80' ? 1 : 8);
    } else if (code == '(') {
      marks_.push_back(stack_.size());
    } else if (code == 'q' || code == 'r' || code == '\x94') {
      const std::uint64_t key = code == '\x94' ? memo_.size() : take_number(code == 'q' ? 1 : 4);
      if (key >= max_values) refuse_size();
      memo_.resize(std::max(memo_.size(), key + 1));
      memo_[key] = top();
    } else if (code == 'h' || code == 'j') {
      const std::uint64_t key = take_number(code == 'h' ? 1 : 4);
      if (key >= memo_.size()) refuse_damage();
      stack_.push_back(memo_[key]);
    } else {
      return false;
    }
    return true;
  }

  Json as_json(Index index, int depth) {
    using enum Value::Kind;
    if (depth > max_depth) throw Error("the pickle is nested deeper than {} levels", max_depth);
    const Value& value = values_[index];
    written_ += 1 + value.text.size() / sizeof(Value);
    if (written_ > max_values) refuse_size();
    if (value.kind == number) return value.number;
    if (value.kind == text) return value.text;
    Json json = value.kind == list ? Json::array() : value.kind == dict ? Json::object() : Json();
    for (std::size_t at = 0; value.kind == list && at < value.items.size(); ++at)
      json.push_back(as_json(value.items[at], depth + 1));
    for (std::size_t at = 0; value.kind == dict && at + 1 < value.items.size(); at += 2) {
      const std::string key(values_[value.items[at]].text.substr(0, 200));
      // Finding a key takes as long as there are keys.
      written_ += 1 + json.size() / 256;
      if (!has(skipped_, key)) json[key] = as_json(value.items[at + 1], depth + 1);
    }
    return json;
  }

  std::string_view rest_;
  const Strings& skipped_;
  std::vector<Value> values_;
  std::vector<Index> stack_;
  std::vector<std::size_t> marks_;
  std::vector<Index> memo_;
  std::size_t written_ = 0;
};

}  // namespace

bool looks_like_a_pickle(std::string_view start) {
  return start.size() > 2 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

Json read_pickle(std::string_view bytes, const Strings& skipped) {
  return PickleReader(bytes, skipped).read();
}

}  // namespace shakedown

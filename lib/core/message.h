#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lib/core/compact_shared.h"

namespace shakedown {

/// Text for a person: an id, which is its English template, and typed arguments. It is put into the reader's
/// language last of all (analysis/report/language.h). Messages compare by their English.
class Message {
 public:
  using Argument = std::variant<long long, unsigned long long, double, Message>;
  struct Form;

  Message() = default;
  /// A name, a figure or another program's words, which are the same in every language.
  Message(std::string verbatim);
  /// Of literals, only "" will do: any other needs `tr`.
  Message(const char (&/*empty*/)[1]) {}  // NOLINT(modernize-avoid-c-arrays)
  Message(std::string english, Form form);

  /// What a measuring program wrote with `stored_text`, as read from its results file.
  static Message stored(std::string english);

  [[nodiscard]] const std::string& english() const;
  [[nodiscard]] bool empty() const { return english().empty(); }
  /// Null if it is verbatim.
  [[nodiscard]] const Form* form() const;

  bool operator==(const Message& other) const { return english() == other.english(); }
  auto operator<=>(const Message& other) const { return english() <=> other.english(); }
  Message& operator+=(const Message& next);

 private:
  struct Content;
  CompactShared<Content> content_;
};

struct Message::Form {
  enum class Kind { sentence, sequence, stored };

  Kind kind = Kind::sentence;
  std::string_view id;
  std::vector<Argument> arguments;
};

struct Message::Content {
  std::string english;
  std::optional<Form> form;
};

using Messages = std::vector<Message>;

/// What a template sees of an argument: a number, or else text.
template <typename Value>
using Shown = std::conditional_t<std::is_arithmetic_v<Value>, Value, std::string>;

template <typename... Args>
using Template = fmt::format_string<Shown<Args>...>;

template <typename Value>
Message::Argument argument_from(const Value& value) {
  if constexpr (std::is_floating_point_v<Value>) {
    return double{value};
  } else if constexpr (std::is_integral_v<Value>) {
    return std::conditional_t<std::is_signed_v<Value>, long long, unsigned long long>{value};
  } else if constexpr (std::is_same_v<Value, Message>) {
    return value;
  } else {
    return Message(fmt::format("{}", value));
  }
}

std::string fill_template(std::string_view text, const std::vector<Message::Argument>& arguments);

/// `id` must outlive the message.
Message make_message(std::string_view id, std::vector<Message::Argument> arguments);

/// A sentence of a report. test/system/test_messages.py fails until configs/messages has its translation.
template <typename... Args>
Message tr(Template<Args...> id, const Args&... arguments) {
#if FMT_VERSION >= 110000
  const fmt::string_view text = id.get();
#else
  const fmt::string_view text = id;
#endif
  return make_message({text.data(), text.size()}, {argument_from(arguments)...});
}

/// "1 host", "2 hosts". The count is the first argument.
template <typename... Args>
Message tr_n(std::size_t count, Template<std::size_t, Args...> one, Template<std::size_t, Args...> many,
             const Args&... others) {
  return tr(count == 1 ? one : many, count, others...);
}

/// A sentence for a results file, which holds plain English. Its template goes into the catalogue as well.
template <typename... Args>
std::string stored_text(Template<Args...> id, const Args&... arguments) {
  return tr(id, arguments...).english();
}

Message operator+(const Message& first, const Message& second);
Message join(const Messages& pieces, const Message& separator = tr(", "));

/// "a, b, c and 5 more".
template <typename Text = std::string>
Message join_some(const std::vector<Text>& pieces, std::size_t most = 6) {
  const Message first =
      join({pieces.begin(), pieces.begin() + std::min<long>(std::ssize(pieces), static_cast<long>(most))},
           tr(", "));
  return pieces.size() <= most ? first : tr("{} and {} more", first, pieces.size() - most);
}

inline Messages stored(const std::vector<std::string>& texts) {
  Messages messages;
  for (const std::string& text : texts) messages.push_back(Message::stored(text));
  return messages;
}

inline Messages verbatim(const std::vector<std::string>& texts) { return {texts.begin(), texts.end()}; }

}  // namespace shakedown

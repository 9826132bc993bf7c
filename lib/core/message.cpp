#include "lib/core/message.h"

#include <fmt/args.h>

#include <optional>

namespace shakedown {

Message::Message(std::string verbatim) {
  if (!verbatim.empty()) content_ = Content{std::move(verbatim), std::nullopt};
}

Message::Message(std::string english, Form form) : content_(Content{std::move(english), std::move(form)}) {}

const std::string& Message::english() const { return content_->english; }

const Message::Form* Message::form() const { return content_->form ? &*content_->form : nullptr; }

Message Message::stored(std::string english) { return {std::move(english), {Form::Kind::stored}}; }

Message& Message::operator+=(const Message& next) { return *this = *this + next; }

std::string fill_template(std::string_view text, const std::vector<Message::Argument>& arguments) {
  fmt::dynamic_format_arg_store<fmt::format_context> store;
  store.reserve(arguments.size(), 0);
  for (const Message::Argument& argument : arguments) {
    std::visit(
        [&]<typename Value>(const Value& value) {
          if constexpr (std::is_same_v<Value, Message>) {
            store.push_back(std::string_view(value.english()));
          } else {
            store.push_back(value);
          }
        },
        argument);
  }
  return fmt::vformat(text, store);
}

Message make_message(std::string_view id, std::vector<Message::Argument> arguments) {
  std::string english = fill_template(id, arguments);
  return {std::move(english), {Message::Form::Kind::sentence, id, std::move(arguments)}};
}

Message operator+(const Message& first, const Message& second) {
  return first.empty() ? second : second.empty() ? first : join({first, second}, "");
}

Message join(const Messages& pieces, const Message& separator) {
  if (pieces.size() == 1) return pieces[0];
  std::string english;
  Message::Form form{Message::Form::Kind::sequence};
  for (const Message& piece : pieces) {
    if (&piece != pieces.data())
      english += std::get<Message>(form.arguments.emplace_back(separator)).english();
    english += std::get<Message>(form.arguments.emplace_back(piece)).english();
  }
  return {std::move(english), std::move(form)};
}

}  // namespace shakedown

#include "analysis/report/language.h"

#include "lib/core/built_in.h"
#include "lib/core/json.h"
#include "lib/core/units.h"

namespace shakedown {

namespace {

/// Chinese has one form for any count, so both ids of a plural get the first.
std::map<std::string, std::string, std::less<>> read_catalogue(const std::string& name) {
  std::map<std::string, std::string, std::less<>> catalogue;
  Strings ids;
  for (const std::string& line : split(built_in_configs().at("messages/" + name), "\n")) {
    if (!line.starts_with("msg")) continue;
    ids.push_back(parse_json(line.substr(line.find(' '))));
    if (!line.starts_with("msgstr")) continue;
    for (const std::string& id : std::span(ids).first(ids.size() - 1)) catalogue[id] = ids.back();
    ids.clear();
  }
  catalogue.erase("");
  return catalogue;
}

/// The arguments with which the template `id` gives exactly `text`, each as short as it can be.
std::optional<Strings> arguments_of(std::string_view id, std::string_view text) {
  const std::size_t open = std::min(id.find('{'), id.size());
  if (!text.starts_with(id.substr(0, open))) return std::nullopt;
  text.remove_prefix(open);
  if (open == id.size()) return text.empty() ? std::optional(Strings{}) : std::nullopt;
  id.remove_prefix(id.find('}') + 1);
  const std::string_view next = id.substr(0, id.find('{'));
  const std::size_t length =
      next.size() == id.size() ? text.size() - std::min(next.size(), text.size()) : text.find(next);
  std::optional<Strings> rest = length > text.size() ? std::nullopt : arguments_of(id, text.substr(length));
  if (rest) rest->emplace(rest->begin(), text.substr(0, length));
  return rest;
}

/// A template has spaces around a slot in case it gets Latin text. Between Chinese characters there are none.
std::string tightened(std::string text) {
  const auto wide = [&](std::size_t at) {
    return at < text.size() && static_cast<unsigned char>(text[at]) >= 0x80;
  };
  for (std::size_t at = text.find(' '); at != std::string::npos; at = text.find(' ', at + 1)) {
    if (wide(at - 1) && wide(at + 1)) text.erase(at, 1);
  }
  return text;
}

}  // namespace

Language::Language(const std::string& code) : code_(code) {
  if (code == "en") return;
  sentences_ = read_catalogue(code + "/report");
  stored_ = read_catalogue(code + "/stored");
}

std::string Language::operator()(const Message& message) const {
  const Message::Form* form = message.form();
  if (form == nullptr || sentences_.empty()) return message.english();
  if (form->kind == Message::Form::Kind::stored) return recall(message.english(), 0);
  std::vector<Message::Argument> arguments = form->arguments;
  std::string sequence;
  for (Message::Argument& argument : arguments) {
    if (auto* part = std::get_if<Message>(&argument)) sequence += (*part = (*this)(*part)).english();
  }
  if (form->kind == Message::Form::Kind::sequence) return tightened(sequence);
  const auto found = sentences_.find(form->id);
  return tightened(fill_template(found != sentences_.end() ? found->second : form->id, arguments));
}

/// A results file holds English, so the id of its sentence is the stored template that gives the whole of it;
/// of several, the longest. A sentence that no template gives is someone else's, and stays as it is.
std::string Language::recall(std::string_view stored, int depth) const {
  constexpr int max_depth = 4;
  const Catalogue::value_type* best = nullptr;
  Strings texts;
  for (const Catalogue::value_type& entry : stored_) {
    if (depth == max_depth || (best != nullptr && best->first.size() >= entry.first.size())) continue;
    const std::optional<Strings> found = arguments_of(entry.first, stored);
    // "{} hosts" is for a count, and not for whatever ends so.
    const bool of_a_count = entry.first.starts_with("{}") && std::ranges::count(entry.first, ' ') == 1;
    if (found && (!of_a_count || to_number(found->front())))
      std::tie(best, texts) = std::pair(&entry, *found);
  }
  if (best == nullptr) return std::string(stored);
  std::vector<Message::Argument> arguments;
  for (const std::string& text : texts) arguments.emplace_back(recall(text, depth + 1));
  // Its numbers are formatted already.
  std::string plain = best->second;
  for (std::size_t open = plain.find('{'); open != std::string::npos; open = plain.find('{', open + 1)) {
    const std::size_t colon = plain.find_first_of(":}", open);
    plain.erase(colon, plain.find('}', open) - colon);
  }
  return tightened(fill_template(plain, arguments));
}

}  // namespace shakedown

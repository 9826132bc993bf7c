#include "lib/core/flags/setting.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <set>
#include <sstream>

#include "lib/core/error.h"
#include "lib/core/files/text_file.h"

namespace shakedown {

/// Copies yaml-cpp's tree. Aliases can make that tree endless or exponential, hence the limits.
class SettingBuilder {
 public:
  explicit SettingBuilder(std::string file) : file_(std::move(file)) {}

  Setting build(const YAML::Node& node, const std::string& key, int line, int depth) {
    constexpr int max_depth = 32;
    constexpr std::size_t max_nodes = 200'000;
    constexpr std::size_t max_bytes = std::size_t{32} << 20U;
    Setting setting;
    setting.key_ = key;
    setting.place_ = fmt::format("{}:{}", file_, std::max(line, 0) + 1);
    bytes_ += key.size() + (node.IsScalar() ? node.Scalar().size() : 0);
    if (depth > max_depth) setting.reject(fmt::format("nested deeper than {} levels", max_depth));
    if (++nodes_ > max_nodes || bytes_ > max_bytes) {
      setting.reject(fmt::format("more than the limit of {} values or 32 MiB", max_nodes));
    }
    if (node.IsScalar()) {
      setting.kind_ = Setting::Kind::value;
      setting.value_ = trim(node.Scalar());
    } else if (node.IsSequence()) {
      setting.kind_ = Setting::Kind::list;
      for (const auto& item : node) {
        setting.children_.push_back(build(item, key, item.Mark().line, depth + 1));
      }
    } else if (node.IsMap()) {
      setting.kind_ = Setting::Kind::mapping;
      add_entries(setting, node, depth);
    }
    return setting;
  }

 private:
  void add_entries(Setting& mapping, const YAML::Node& node, int depth) {
    std::set<std::string> seen;
    std::vector<Setting> merged;
    for (const auto& pair : node) {
      const std::string key(trim(pair.first.Scalar()));
      Setting entry = build(pair.second, key, pair.first.Mark().line, depth + 1);
      if (!seen.insert(key).second) entry.reject("this key is given twice");
      if (key == "<<") {
        merged = entry.entries();
      } else {
        mapping.children_.push_back(std::move(entry));
      }
    }
    for (Setting& entry : merged) {
      if (!seen.contains(entry.key_)) mapping.children_.push_back(std::move(entry));
    }
  }

  std::string file_;
  std::size_t nodes_ = 0;
  std::size_t bytes_ = 0;
};

namespace {

/// Notes where each document's content starts. YAML::LoadAll would serve, but never returns on some input.
struct ContentFinder final : YAML::EventHandler {
  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    if (line < 0) line = mark.line;
  }
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {}
  void OnMapEnd() override {}

  int line = -1;
};

void refuse_further_documents(const std::string& text, const std::string& file) {
  constexpr int max_empty_documents = 8;
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (int document = 0; document < max_empty_documents; ++document) {
    ContentFinder finder;
    if (!parser.HandleNextDocument(finder)) return;
    if (document > 0 && finder.line >= 0) {
      throw Error("{}:{}: a second YAML document starts here; a file holds one", file, finder.line + 1);
    }
  }
  throw Error("{}: invalid YAML: stray text follows the document", file);
}

}  // namespace

Setting Setting::parse(const std::string& saved, const std::string& file) {
  const std::string text(unfenced(saved));
  try {
    refuse_further_documents(text, file);
    return SettingBuilder(file).build(YAML::Load(text), "", 0, 0);
  } catch (const YAML::Exception& error) {
    const bool tabs = text.starts_with('\t') || contains(text, "\n\t");
    throw Error("{}:{}: invalid YAML: {}{}", file, std::max(error.mark.line, 0) + 1,
                error.msg == "bad file" ? "nested too deeply" : error.msg,
                tabs ? " (YAML is indented with spaces, and this file has tabs)" : "");
  }
}

const std::vector<Setting>& Setting::entries(const Strings& valid_keys) const {
  if (kind_ != Kind::mapping) {
    reject(kind_ == Kind::empty ? "is empty; expected 'key: value' entries"
                                : "expected 'key: value' entries");
  }
  for (const Setting& entry : children_) {
    if (!valid_keys.empty() && !has(valid_keys, entry.key_)) {
      throw Error("{}: {}", entry.place_, unknown_name_message("key", entry.key_, valid_keys));
    }
  }
  return children_;
}

const std::vector<Setting>& Setting::items() const {
  if (kind_ != Kind::list) reject("expected a list");
  return children_;
}

const Setting* Setting::find(std::string_view key) const {
  for (const Setting& entry : entries())
    if (entry.key_ == key) return &entry;
  return nullptr;
}

std::string Setting::text() const {
  if (kind_ == Kind::value) return value_;
  if (kind_ != Kind::list) reject(kind_ == Kind::empty ? "has no value" : "expected a value or a list");
  Strings values;
  for (const Setting& item : children_) values.push_back(item.text());
  return join(values, ",");
}

void Setting::apply(const std::function<void(const std::string&)>& use) const {
  const std::string value = text();
  try {
    use(value);
  } catch (const Error& error) {
    reject(error.what());
  }
}

void Setting::reject(std::string_view message) const {
  throw Error("{}: {}{}{}", place_, key_.substr(0, 80), key_.empty() ? "" : ": ", message);
}

}  // namespace shakedown

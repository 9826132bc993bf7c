#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/core/text.h"

namespace shakedown {

/// A node of a YAML document that knows where it came from, so that every complaint names file and line.
class Setting {
 public:
  /// Throws on bad syntax, a repeated key, several documents, or nesting and aliases beyond any real use.
  static Setting parse(const std::string& saved, const std::string& file);

  [[nodiscard]] const std::string& key() const { return key_; }

  /// The entries of a mapping. With `valid_keys`, any other key is an error that names the nearest one.
  [[nodiscard]] const std::vector<Setting>& entries(const Strings& valid_keys = {}) const;
  /// The items of a list.
  [[nodiscard]] const std::vector<Setting>& items() const;
  [[nodiscard]] const Setting* find(std::string_view key) const;

  /// A single value, or a list of single values joined by commas as on a command line.
  [[nodiscard]] std::string text() const;

  /// Calls `use` with the text, and adds this setting's place to any Error it throws.
  void apply(const std::function<void(const std::string&)>& use) const;
  [[noreturn]] void reject(std::string_view message) const;

 private:
  friend class SettingBuilder;
  enum class Kind { empty, value, list, mapping };

  Kind kind_ = Kind::empty;
  std::string place_;
  std::string key_;
  std::string value_;
  std::vector<Setting> children_;
};

}  // namespace shakedown

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/core/flags/setting.h"
#include "lib/core/text.h"

namespace shakedown {

/// One choice that a user can make. A flag and a configuration key share the parser in `set`.
struct Option {
  /// "-e,--max-bytes". The long name with underscores is the configuration key. A bare name is positional.
  std::string flags;
  /// "SIZE"; empty for a switch, which is set with "true". A name that ends in "..." may be repeated.
  std::string value_name;
  std::string help;
  std::function<void(const std::string&)> set;
  /// Its heading in --help. Flags with none are the program's own, and come first.
  std::string group;

  [[nodiscard]] std::string key() const;
};

using Options = std::vector<Option>;

inline Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Options grouped(const std::string& group, Options options) {
  for (Option& option : options) option.group = group;
  return options;
}

/// What --help says above the flags.
struct Introduction {
  /// A paragraph on each line.
  std::string description;
  /// Whole commands. The help opens with them.
  Strings examples;
};

class CommandLine {
 public:
  /// Throws Error on an unknown flag or a missing value. Sets no option yet.
  CommandLine(const std::string& program, const Introduction& introduction, const Options& options,
              const Strings& arguments);

  [[nodiscard]] bool has_value(const Option& option) const { return values_.contains(option.key()); }
  /// The text to print instead of running, for --help, --man and --version.
  [[nodiscard]] const std::optional<std::string>& answer() const { return answer_; }

  /// Sets those of `options` that were given. Throws an Error that names the flag.
  void apply(const Options& options) const;
  /// As they were typed, for flags that set or add to the same thing.
  void apply_in_order(const Options& options) const;

 private:
  std::optional<std::string> answer_;
  std::map<std::string, Strings> values_;
  /// The key of each value, as they were typed.
  Strings order_;
};

/// Sets options from a YAML mapping. `other_keys` are allowed and left to the caller.
void apply_settings(const Setting& mapping, const Options& options, const Strings& other_keys = {});

}  // namespace shakedown

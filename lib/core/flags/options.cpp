#include "lib/core/flags/options.h"

#include <CLI/CLI.hpp>

#include "lib/core/built_in.h"
#include "lib/core/error.h"
#include "lib/core/flags/help.h"
#include "lib/core/units.h"
#include "lib/core/version.h"

namespace shakedown {
namespace {

std::string long_flag(const Option& option) { return split(option.flags, ",").back(); }

CLI::Option* declare(CLI::App& app, const Option& option) {
  if (option.value_name.empty()) return app.add_flag(option.flags);
  CLI::Option* declared = app.add_option(option.flags)->type_name(option.value_name);
  if (!option.value_name.ends_with("...")) return declared->take_last();
  const bool positional = !option.flags.starts_with('-');
  return positional ? declared->expected(0, -1)->allow_extra_args()->take_all() : declared->take_all();
}

/// A switch may be written "--tune=on", which keeps mpirun from taking it for one of its own.
Strings switched_on(const Option& option, const Strings& given) {
  try {
    if (std::ranges::all_of(given, parse_switch)) return {"true"};
  } catch (const Error& error) {
    throw Error("{}: {}", option.flags, error.what());
  }
  throw Error("{} can only be turned on. To have it off, leave it out", option.flags);
}

void set_option(const Option& option, const std::string& value) {
  try {
    option.set(value);
  } catch (const Error& error) {
    throw Error("{}: {}", option.flags, error.what());
  }
}

}  // namespace

std::string Option::key() const {
  std::string key = long_flag(*this);
  key.erase(0, key.find_first_not_of('-'));
  std::ranges::replace(key, '-', '_');
  return key;
}

CommandLine::CommandLine(const std::string& program, const Introduction& introduction, const Options& options,
                         const Strings& arguments) {
  CLI::App app("", program);
  app.set_version_flag("--version",
                       fmt::format("{} (Shakedown {}{})", program, version,
                                   source_commit().empty() ? "" : ", commit " + source_commit()));
  app.add_flag_callback("--man", [&] { answer_ = man_page(program, introduction, options); });
  std::vector<CLI::Option*> declared;
  Strings flags;
  for (const Option& option : options) {
    declared.push_back(declare(app, option));
    if (option.flags.starts_with('-')) flags.push_back(long_flag(option));
  }
  // CLI11 would take the next argument for the value of "--flag=".
  Strings words;
  for (const std::string& argument : arguments) {
    const bool is_empty = argument.ends_with('=') && has(flags, argument.substr(0, argument.size() - 1));
    words.push_back(is_empty ? argument.substr(0, argument.size() - 1) : argument);
    if (is_empty) words.emplace_back();
  }
  try {
    app.parse(Strings(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    answer_ = help_text(program, introduction, options);
  } catch (const CLI::CallForVersion&) {
    answer_ = app.version() + "\n";
  } catch (const CLI::ExtrasError&) {
    throw Error(unknown_name_message("argument", app.remaining().front(), flags));
  } catch (const CLI::ParseError& error) {
    throw Error("{} (see --help)", error.what());
  }
  for (std::size_t i = 0; i < options.size(); ++i) {
    if (declared[i]->count() == 0) continue;
    const Option& option = options[i];
    const Strings& given = declared[i]->results();
    values_[option.key()] = option.value_name.empty()            ? switched_on(option, given)
                            : option.value_name.ends_with("...") ? given
                                                                 : Strings{given.back()};
  }
  for (const CLI::Option* given : app.parse_order()) {
    const auto place = static_cast<std::size_t>(std::ranges::find(declared, given) - declared.begin());
    if (place < options.size()) order_.push_back(options[place].key());
  }
}

void CommandLine::apply(const Options& options) const {
  for (const Option& option : options) {
    const auto given = values_.find(option.key());
    if (given == values_.end()) continue;
    for (const std::string& value : given->second) set_option(option, value);
  }
}

void CommandLine::apply_in_order(const Options& options) const {
  std::map<std::string, std::size_t> used;
  for (const std::string& key : order_) {
    const Strings& values = values_.at(key);
    set_option(*std::ranges::find(options, key, &Option::key),
               values[std::min(used[key]++, values.size() - 1)]);
  }
}

void apply_settings(const Setting& mapping, const Options& options, const Strings& other_keys) {
  Strings keys = other_keys;
  for (const Option& option : options) keys.push_back(option.key());
  for (const Setting& entry : mapping.entries(keys)) {
    for (const Option& option : options)
      if (option.key() == entry.key()) entry.apply(option.set);
  }
}

}  // namespace shakedown

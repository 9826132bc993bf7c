#include "lib/core/flags/help.h"

#include "lib/core/terminal.h"
#include "lib/core/version.h"

namespace shakedown {
namespace {

constexpr std::size_t help_columns = 100;

/// Text that troff takes for no request and no escape.
std::string roff_text(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text)
    escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : std::string(1, c);
  return escaped;
}

std::string help_entry(const Option& option) {
  constexpr std::size_t margin = 32;
  const bool is_a_flag = option.flags.starts_with('-');
  std::string start = fmt::format("  {}{}{}", is_a_flag ? join(split(option.flags, ",")) : "",
                                  is_a_flag && !option.value_name.empty() ? " " : "", option.value_name);
  std::string entry = start.size() + 2 > margin ? std::exchange(start, "") + "\n" : "";
  for (const std::string& line : wrap(option.help, help_columns - margin, help_columns - margin))
    entry += fmt::format("{:{}}{}\n", std::exchange(start, ""), margin, line);
  return entry;
}

}  // namespace

std::string help_text(const std::string& program, const Introduction& introduction, const Options& options) {
  std::string text = introduction.examples.size() > 1 ? "Examples:\n" : "Example:\n";
  for (const std::string& example : introduction.examples) text += "  " + example + "\n";
  text += "\n";
  for (const std::string& paragraph : split(introduction.description, "\n"))
    text += join(wrap(paragraph, help_columns, help_columns), "\n") + "\n";

  const Options all = options + grouped("Help", {{"-h,--help", "", "Print this help"},
                                                 {"--man", "", "Print the manual page, for man -l -"},
                                                 {"--version", "", "Print the version"}});
  Strings groups{""};
  for (const Option& option : all) add_once(groups, option.group);
  for (const std::string& group : groups) {
    std::string entries;
    for (const Option& option : all)
      if (option.group == group) entries += help_entry(option);
    if (!entries.empty())
      text += fmt::format("\n{}:\n{}", group.empty() ? "Options of " + program : group, entries);
  }
  return text + "\nDefaults are in parentheses. An option that ends in ... may be repeated.\n";
}

std::string man_page(const std::string& program, const Introduction& introduction, const Options& options) {
  const std::string& description = introduction.description;
  const std::string name = program == "accept" ? "shakedown-accept" : program;
  std::string sentence = join(split(description, "\n"), " ");
  sentence.resize(std::min(sentence.size(), sentence.find_first_of(".:")));
  Strings lines{fmt::format(R"(.TH {} 1 "" "Shakedown {}")", name, version),
                ".SH NAME",
                fmt::format("{} \\- {}", name, roff_text(sentence)),
                ".SH SYNOPSIS",
                ".B " + name,
                "[OPTION ...]"};
  for (const Option& option : options)
    if (!option.flags.starts_with('-')) lines.push_back(roff_text(option.value_name));
  lines.emplace_back(".SH DESCRIPTION");
  for (const std::string& line : split(description, "\n")) lines.push_back(roff_text(line));
  lines.insert(lines.end(), {".SH EXAMPLES", ".nf"});
  for (const std::string& example : introduction.examples) lines.push_back(roff_text(example));
  lines.insert(lines.end(), {".fi", ".SH OPTIONS"});
  for (const Option& option : options) {
    const std::string flags = option.flags.starts_with('-') ? join(split(option.flags, ",")) : "";
    lines.insert(lines.end(),
                 {".TP", fmt::format(R"(\fB{}\fR \fI{}\fR)", roff_text(flags), roff_text(option.value_name)),
                  roff_text(option.help)});
  }
  lines.insert(lines.end(), {".SH SEE ALSO", "The manual, in share/doc/Shakedown under the same prefix.\n"});
  return join(lines, "\n");
}

}  // namespace shakedown

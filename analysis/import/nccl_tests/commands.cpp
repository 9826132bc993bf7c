#include "analysis/import/nccl_tests/commands.h"

#include "analysis/import/nccl_tests/printed_run.h"

namespace shakedown {
namespace {

constexpr std::string_view name_characters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/// Quoted, or up to a blank, or up to the next variable of srun's --export.
std::string value_at_start(std::string_view text, char opened_with) {
  if (text.starts_with('"') || text.starts_with('\''))
    return std::string(text.substr(1, text.find(text[0], 1) - 1));
  text = text.substr(0, opened_with == '"' || opened_with == '\'' ? text.find(opened_with)
                                                                  : text.find_first_of(" \t;\"'`\\"));
  for (std::size_t comma = text.find(','); comma != std::string_view::npos;
       comma = text.find(',', comma + 1)) {
    const std::size_t end = text.find_first_not_of(name_characters, comma + 1);
    if (end != std::string_view::npos && text[end] == '=') return std::string(text.substr(0, comma));
  }
  return std::string(text);
}

/// NAME=VALUE wherever it stands, and MPICH's "-genv NAME VALUE".
Environment settings_in(std::string_view command) {
  Environment settings;
  for (std::size_t at = command.find("NCCL_"); at != std::string_view::npos;
       at = command.find("NCCL_", at + 1)) {
    const std::size_t end = command.find_first_not_of(name_characters, at);
    const char before = at == 0 ? ' ' : command[at - 1];
    if (end == std::string_view::npos || !contains(" \t,=;\"'`", {&before, 1})) continue;
    const std::string_view flag = trim(command.substr(0, at));
    if (command[end] != '=' && !flag.ends_with("-genv") && !flag.ends_with("-env")) continue;
    const std::string value = value_at_start(command.substr(end + 1), before);
    const std::string name(command.substr(at, end - at));
    // That the algorithm was set matters even if the shell's variable hides to what.
    if (!value.empty() && (!contains(value, "$") || name == "NCCL_ALGO")) settings[name] = value;
  }
  return settings;
}

/// Without the prompt, or the mark of `set -x`.
std::string_view command_in(const LogLine& line) {
  const std::string_view command = trim(line.text);
  for (const std::string_view prompt : {"$ ", "# ", "% ", "+ "}) {
    if (const std::size_t at = command.find(prompt); at < command.find(' '))
      return trim(command.substr(at + 2));
  }
  return command;
}

}  // namespace

void CommandReader::read(const LogLine& line) {
  constexpr std::size_t max_command = 8192;
  if (line.text.size() > max_command || (!continued_ && !contains(line.text, "NCCL_") &&
                                         !contains(line.text, "_perf") && !line.text.ends_with('\\')))
    return;
  std::string_view command = command_in(line);
  command = command.substr(0, command.find(" #"));
  const bool launches = contains(command, "_perf") && !contains(command, "concluded");
  // A line that begins with '#' is a comment, unless it is a launch at root's prompt.
  if (trim(line.raw).starts_with('#') && !launches && !contains(command, "mpirun")) return;
  const bool continues = std::exchange(continued_, command.ends_with('\\'));
  const Environment settings = settings_in(command);
  if (command.starts_with("unset ")) {
    for (const std::string& name : split(command, " ;")) exported_.erase(name);
  } else if (!continues && (command.starts_with("export ") || command.starts_with("declare -x ") ||
                            (command.starts_with("NCCL_") && !contains(command, " ")))) {
    for (const auto& [name, value] : settings) exported_[name] = value;
  } else if (launches || continues || continued_ || contains(command, "mpirun ") ||
             contains(command, "mpiexec") || contains(command, "srun ")) {
    if (!continues) next_ = {};
    for (const auto& [name, value] : settings) next_.settings[name] = value;
  }
  if (launches) next_.collective = collective_mentioned_in(command);
}

CommandReader::Launch CommandReader::take() {
  next_.settings.insert(exported_.begin(), exported_.end());
  continued_ = false;
  return std::exchange(next_, {});
}

}  // namespace shakedown

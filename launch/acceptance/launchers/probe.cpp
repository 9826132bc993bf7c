// Finds out which hosts can take part, and why the others cannot.

#include "analysis/import/known_errors.h"
#include "analysis/import/run_folder/record.h"
#include "launch/acceptance/launchers/launcher.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

/// $0 is the directory, and the rest are the programs. A snapshot would show no GPU where CUDA is broken, so
/// nvidia-smi counts them. One that hangs beyond any signal is not waited for, and nor is a mount that hangs.
constexpr const char* probe_script = R"sh(
problem=
for program; do
  said=$(env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" "$(command -v "$program" || echo "$program")" --version 2>&1) || problem=$(echo "$said" | head -n 1)
done
gpus=$({ nvidia-smi -L 2>/dev/null & } | timeout 45 grep -c ^GPU)
IFS=,; set -- $CUDA_VISIBLE_DEVICES
[ -z "${CUDA_VISIBLE_DEVICES+set}" ] || [ "${gpus:=0}" -le $# ] || gpus=$#
timeout -s KILL 10 test -d "$0" >/dev/null; [ $? = 1 ] && directory=0 || directory=1
name=$(head -c 64 /run/shakedown/node 2>/dev/null)
echo "shakedown-probe ${name:-$(uname -n)} ${gpus:-0} $directory $problem")sh";

/// Whatever the launcher puts down to a setting is no death.
Absence absence_from(const std::string& output) {
  const std::string words = launchers_words(output);
  if (contains_any(words, {"orted: ", "prted: ", "hydra_pmi_proxy: "}) &&
      contains_any(words, {"not found", "No such file"}))
    return {"", Absence::Cause::programs, words};
  const std::optional<ErrorSighting> seen = recognise_error(words);
  const bool is_a_setting =
      seen && seen->error->action == Action::configure && seen->error->blames != KnownError::Blames::peer;
  return {"", is_a_setting ? Absence::Cause::login : Absence::Cause::no_answer, words};
}

}  // namespace

Strings probe_command(const Strings& programs, const std::string& directory) {
  Strings words{"sh", "-c", probe_script, directory.empty() ? "." : directory};
  words.insert(words.end(), programs.begin(), programs.end());
  return words;
}

/// The launcher may have put a tag before each line.
std::vector<HostAnswer> answers_in(const std::string& output) {
  std::vector<HostAnswer> answers;
  for (const std::string& line : split(output, "\n")) {
    const Strings words = split(line.substr(std::min(line.find("shakedown-probe "), line.size())), " ");
    if (words.size() < 4 || !to_unsigned(words[2])) continue;
    HostAnswer& answer =
        answers.emplace_back(HostAnswer{"", words[1], parse_integer(words[2], 0), words[3] == "1"});
    if (words.size() > 4) {
      answer.absence =
          Absence{"", Absence::Cause::programs, join(Strings(words.begin() + 4, words.end()), " ")};
    }
  }
  return answers;
}

void doubt_mass_silence(std::vector<HostAnswer>& answers) {
  const auto is_silent = [](const HostAnswer& answer) {
    return answer.absence && answer.absence->cause == Absence::Cause::no_answer;
  };
  const std::ptrdiff_t silent = std::ranges::count_if(answers, is_silent);
  if (silent < std::ssize(answers) && (silent < 2 || silent + 1 < std::ssize(answers))) return;
  for (HostAnswer& answer : answers)
    if (is_silent(answer)) answer.absence->cause = Absence::Cause::not_reached;
}

std::string launchers_words(const std::string& output) {
  constexpr std::size_t most_bytes = 300;
  std::string first;
  for (const std::string& line : split(output, "\n")) {
    const std::optional<ErrorSighting> seen = recognise_error(line);
    if (seen && seen->error->blames != KnownError::Blames::peer) return line.substr(0, most_bytes);
    if (first.empty() && !line.starts_with("-----") && !line.starts_with("Warning: Permanently added"))
      first = line.substr(0, most_bytes);
  }
  return first;
}

std::vector<HostAnswer> Launcher::probe(const Strings& hosts, const HostNeeds& needs,
                                        std::optional<int> patience_s) const {
  Strings programs;
  for (const std::string& program : needs.programs) programs.push_back(program_path(program));
  const Strings script = probe_command(programs, needs.directory);
  const int wait_s = std::min(patience_s.value_or(90), 90);
  std::vector<HostAnswer> answers(hosts.size());
  // All at once first, which is enough for healthy hosts that are listed by their own names.
  for (const HostAnswer& answer : answers_in(outputs_of({start(hosts, 1, script)}, wait_s)[0])) {
    const auto own = std::ranges::find_if(
        hosts, [&](const std::string& host) { return is_same_host(host, answer.name) || hosts.size() == 1; });
    if (own != hosts.end()) answers.begin()[own - hosts.begin()] = answer;
  }
  // Then each by itself. Twice, since launchers that start together can trip over each other.
  for (int attempt = 0; attempt < 2; ++attempt) {
    std::vector<std::size_t> asked;
    std::vector<Invocation> commands;
    for (std::size_t index = 0; index < hosts.size(); ++index) {
      if (answers[index].name.empty())
        commands.push_back(start({hosts[asked.emplace_back(index)]}, 1, script));
    }
    const Strings outputs = outputs_of(commands, wait_s);
    for (std::size_t at = 0; at < asked.size(); ++at) {
      const std::vector<HostAnswer> own = answers_in(outputs[at]);
      answers[asked[at]] =
          own.empty() ? HostAnswer{.absence = absence_from(without_secrets(outputs[at], options_))} : own[0];
    }
  }
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    answers[index].address = hosts[index];
    if (answers[index].absence) answers[index].absence->host = hosts[index];
  }
  doubt_mass_silence(answers);
  return answers;
}

std::string describe(const Absence& absence) {
  const bool silent =
      absence.cause == Absence::Cause::no_answer || absence.cause == Absence::Cause::not_reached;
  const std::string what = silent ? "No answer from " + absence.host : absence.host + " cannot take part";
  return absence.words.empty() ? what : fmt::format("{} ({})", what, absence.words);
}

}  // namespace shakedown

#include "lib/core/secrets.h"

#include <utility>

namespace shakedown {
namespace {

Strings words_of_name(std::string_view name) { return split(lower(name), "_-."); }

bool names_a_secret(std::string_view name) {
  // These count only at the start of a word: NCCL_IB_PKEY is a partition's number.
  static const Strings starts = split("auth cred key pass pin private sign", " ");
  return std::ranges::any_of(words_of_name(name), [](const std::string& word) {
    const bool harmless = contains_any(word, {"signal", "pinned", "pinning", "passthrough", "passive"});
    return !harmless &&
           (contains_any(word, {"token", "secret", "passw", "apikey", "accesskey", "pwd", "jwt", "cookie",
                                "bearer", "licen", "session"}) ||
            std::ranges::any_of(starts, [&](const std::string& start) { return word.starts_with(start); }));
  });
}

/// By the last word of the names that NCCL, its plugins, SHARP, UCX, CUDA, MPI and Slurm give such settings.
bool takes_text(std::string_view name) {
  static const Strings endings = split(
      "addr affinity agent algo bind btl by config cpuset debug dev device devices devs dir exclude export "
      "family "
      "file format hca home host hostfile hostid ifname image include kernel level levels lib loading map "
      "mask "
      "merge method methods mode mounts mpi name net nodelist order ordering partition path plugin pml "
      "policy "
      "prefix prio proto range root scheme split subsys thresh thresholds tls to type types version workdir",
      " ");
  const Strings words = words_of_name(name);
  return !words.empty() && has(endings, words.back());
}

/// "4", "0x7f", "4MB", "^off" and so on.
bool is_number_or_switch(std::string_view value) {
  constexpr std::size_t longest_number = 12;
  static const Strings switches =
      split("y n yes no on off true false auto try inf none all any default", " ");
  const std::string text = lower(value);
  if (text.empty() || has(switches, text)) return true;
  const std::size_t end = text.starts_with("0x") ? text.find_first_not_of("0123456789abcdef", 2)
                                                 : text.find_first_not_of("0123456789.,:-");
  return text.size() <= longest_number && end != 0 &&
         (end == std::string::npos || has(split("b k m g kb mb gb s ms us ns %", " "), text.substr(end)));
}

/// "user:password@host" or "https://host/path?key=...".
bool may_hold_a_login(std::string_view value) {
  return (contains(value, "@") && !contains(value, "@sha256:")) || contains(value, "?") ||
         std::ranges::count(value, '@') > 1;
}

bool is_variable_name(std::string_view text) {
  return !text.empty() && text.find_first_of("0123456789") != 0 &&
         text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

class FlagRecorder {
 public:
  void add(const std::string& word) {
    const std::string before = std::exchange(previous_, word);
    const bool is_a_name = has(Strings{"-x", "-e", "--env", "-env", "-genv", "-mca", "--mca", "-gmca",
                                       "--gmca", "--prtemca", "--pmixmca"},
                               before);
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos && (is_a_name || word.starts_with('-'))) {
      recorded.words.push_back(word);
    } else if (equals != std::string::npos && (is_a_name || word.starts_with('-'))) {
      recorded.words.push_back(word.substr(0, equals + 1) +
                               list_of(word.substr(0, equals), word.substr(equals + 1)));
    } else {
      // After "NAME=VALUE" this is more of that value, which had a blank in it.
      recorded.words.push_back(contains(before, "=") ? hide(word) : list_of(before, word));
    }
  }

  RecordableFlags recorded;

 private:
  std::string hide(const std::string& value) {
    recorded.hidden.push_back(value);
    return std::string(hidden_value);
  }

  /// The value of `name`, which may go on with further variables, as in "ALL,A=1,B=2".
  std::string list_of(const std::string& name, const std::string& text) {
    if (names_a_secret(name)) return hide(text);
    const auto variable_at = [&](std::size_t at) {
      const std::size_t equals = text.find('=', at);
      return equals != std::string::npos && is_variable_name(text.substr(at, equals - at))
                 ? text.substr(at, equals - at)
                 : "";
    };
    Strings pieces;
    for (std::size_t start = 0; start <= text.size();) {
      std::size_t end = text.find(',', start);
      while (end != std::string::npos && variable_at(end + 1).empty()) end = text.find(',', end + 1);
      end = std::min(end, text.size());
      const std::string own = variable_at(start);
      const std::string label = own.empty() ? "" : own + "=";
      const std::string value = text.substr(start + label.size(), end - start - label.size());
      const bool plain = recordable_value(own.empty() ? name : own, value) == value;
      pieces.push_back(label + (plain ? value : hide(value)));
      start = end + 1;
    }
    return join(pieces, ",");
  }

  std::string previous_;
};

}  // namespace

std::string recordable_value(std::string_view name, std::string_view value) {
  const bool setting = is_number_or_switch(value) || (takes_text(name) && !may_hold_a_login(value));
  return std::string(setting && !names_a_secret(name) ? value : hidden_value);
}

Environment recordable_variables(Environment variables) {
  for (auto& [name, value] : variables) value = recordable_value(name, value);
  return variables;
}

RecordableFlags recordable_flags(const Strings& words) {
  FlagRecorder recorder;
  for (const std::string& word : words) recorder.add(word);
  return recorder.recorded;
}

}  // namespace shakedown

#include "analysis/import/host_names.h"

#include <functional>

namespace shakedown {
namespace {

constexpr std::string_view small_letters = "abcdefghijklmnopqrstuvwxyz";

void for_each_name(Run& run, const std::function<void(std::string&, Group*)>& visit) {
  for (std::string& host : run.hosts) visit(host, nullptr);
  for (std::string& host : run.lost_hosts) visit(host, nullptr);
  if (!run.progress->places.empty()) {
    for (auto& [rank, place] : run.progress.edit().places) visit(place.host, nullptr);
  }
  for (Absence& absence : run.absences) visit(absence.host, nullptr);
  for (ErrorSighting& seen : run.errors) visit(seen.host, nullptr);
  for (auto& [host, adapters] : run.short_of_adapters) visit(host, nullptr);
  for (Measurement& measurement : run.measurements) {
    for (Group& group : measurement.groups) {
      for (std::string& host : group.hosts.edit()) visit(host, &group);
      for (std::string& host : group.culprits.edit()) visit(host, &group);
      for (ErrorSighting& seen : group.errors.edit()) visit(seen.host, &group);
    }
  }
}

void refuse_garbled_names(Run& run, Inputs& inputs) {
  Message first;
  for_each_name(run, [&](std::string& host, Group* group) {
    // U+FFFD is what an earlier program made of such bytes.
    if (is_utf8(host) && !contains(host, "\xef\xbf\xbd")) return;
    host = printable(host);
    const Message message =
        tr("the host name '{}' is not valid UTF-8: the file has another encoding, such as GBK or "
           "Windows-1252. Save it as UTF-8",
           host);
    if (group != nullptr) group->doubt = message;
    if (first.empty()) first = message;
  });
  if (!first.empty()) inputs.unreadable.push_back(tr("{}: {}", run.source, first));
}

/// Only some tools print the domain. A short name stands for a long one only if there is just one.
std::map<std::string, std::string> long_forms_among(const std::set<std::string>& names) {
  std::map<std::string, Strings> forms;
  for (const std::string& name : names) {
    const std::string first = name.substr(0, name.find('.'));
    if (first != name && !first.empty() && names.contains(first) && !is_placeholder(first))
      forms[first].push_back(name);
  }
  std::map<std::string, std::string> sole;
  for (const auto& [first, some] : forms)
    if (some.size() == 1) sole[first] = some[0];
  return sole;
}

void add_names(Inputs& inputs, std::set<std::string>& names, std::set<std::string>& inventoried) {
  for (Run& run : inputs.runs) {
    if (run.cluster) {
      for (const Host& host : run.cluster->hosts) inventoried.insert(*names.insert(host.name).first);
    } else {
      for_each_name(run, [&](const std::string& host, Group*) { names.insert(host); });
    }
  }
}

/// A run with an inventory keeps its names.
void rename_hosts(Inputs& inputs, const std::map<std::string, std::string>& renamed,
                  const std::set<std::string>& inventoried) {
  for (const auto& [from, to] : renamed) {
    inputs.other_names.insert(from);
    if (!inventoried.contains(from) && inputs.measured.erase(from) > 0) inputs.measured.insert(to);
  }
  for (Run& run : inputs.runs) {
    if (run.cluster) continue;
    for_each_name(run, [&](std::string& host, Group*) {
      if (const auto found = renamed.find(host); found != renamed.end()) host = found->second;
    });
  }
}

}  // namespace

void unify_host_names(const std::vector<Inputs*>& all) {
  std::set<std::string> names;
  std::set<std::string> inventoried;
  add_names(*all.at(0), names, inventoried);
  const std::set<std::string> of_the_first = names;
  for (std::size_t index = 1; index < all.size(); ++index) add_names(*all[index], names, inventoried);
  for (const Inputs* inputs : all) names.insert(inputs->other_names.begin(), inputs->other_names.end());
  std::map<std::string, std::string> renamed;
  for (const auto& [brief, full] : long_forms_among(names)) {
    const bool keeps_domain =
        !inventoried.contains(brief) &&
        (inventoried.contains(full) || (of_the_first.contains(full) && !of_the_first.contains(brief)));
    renamed[keeps_domain ? brief : full] = keeps_domain ? full : brief;
  }
  if (renamed.empty()) return;
  for (Inputs* inputs : all) rename_hosts(*inputs, renamed, inventoried);
}

std::string name_in_inputs(const Inputs& inputs, const std::string& host) {
  if (inputs.measured.contains(host)) return host;
  std::set<std::string> names = inputs.measured;
  names.insert(host);
  for (const auto& [brief, full] : long_forms_among(names))
    if (host == brief || host == full) return host == brief ? full : brief;
  return host;
}

bool is_placeholder(std::string_view name) {
  static const Strings words = split(
      "localhost localhost.localdomain hostname host node ubuntu unknown none null n/a redacted hidden "
      "removed masked anonymous tbd xx",
      " ");
  const std::string text = lower(name);
  const bool bracketed = text.size() > 2 && contains("<[(", text.substr(0, 1)) &&
                         text.find_first_not_of(std::string(small_letters) + "_- ", 1) == text.size() - 1 &&
                         contains(">])", text.substr(text.size() - 1));
  return bracketed || has(words, text) || text.starts_with('#') || contains(text, "xxx") ||
         contains(text, "**") || contains(text, "█") || text.find_first_not_of("-?.*_") == std::string::npos;
}

std::string host_in_tag(std::string_view tag) {
  if (!tag.ends_with(':')) return "";
  tag.remove_suffix(1);
  const std::string text = lower(tag);
  const bool named =
      text.find_first_of(small_letters) == 0 && text.find_first_of("0123456789") != std::string::npos &&
      text.find_first_not_of(std::string(small_letters) + "0123456789_-.") == std::string::npos;
  return named && !text.starts_with("python") && !text.starts_with("mlx") && !text.starts_with("nvidia-")
             ? std::string(tag)
             : "";
}

std::string host_in_name(std::string_view word) {
  static const Strings others =
      split("run job test try log out slurm step round rank rail port ib eth v pid trace dump", " ");
  static const Strings gpus =
      split("v100 a10 a100 a800 h20 h100 h200 h800 b200 b300 l4 l40 l40s gh200 gb200 gb300", " ");
  const std::string text = lower(word);
  const bool is_other = has(others, text.substr(0, text.find_first_of("-_0123456789"))) ||
                        has(gpus, text.substr(text.find_last_of("-_") + 1)) ||
                        contains_any(text, {"dmesg", "journal", "syslog", "smi", "burn", "ibstat", "dcgm",
                                            "bandwidth", "fio", "hpl", "osu", "nvlink"});
  return is_other ? "" : host_in_tag(std::string(word) + ":");
}

void resolve_host_names(Inputs& inputs) {
  std::map<std::string, std::set<std::string>> files_of;
  for (const Run& run : inputs.runs) {
    for (const std::string& host : run.vague_hosts) files_of[host].insert(run.file);
  }
  unify_host_names({&inputs});
  for (Run& run : inputs.runs) {
    if (run.cluster) continue;
    for_each_name(run, [&](std::string& host, Group*) {
      if (run.vague_hosts.contains(host) && files_of[host].size() > 1)
        host += fmt::format(" in {}", printable(run.file));
    });
    refuse_garbled_names(run, inputs);
  }
}

}  // namespace shakedown

#include "lib/cluster/switches/readers.h"
#include "lib/core/error.h"
#include "lib/core/files/text_file.h"
#include "lib/core/flags/setting.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// Refuses a few lines whose ranges stand for more names than any cluster has.
class NameBudget {
 public:
  Strings expand(std::string_view list) {
    constexpr std::size_t most = 20 * max_listed_hosts;
    Strings names = expand_hosts(list == "(null)" ? "" : list);
    used_ += names.size();
    if (used_ > most) throw Error("more than the limit of {} names", most);
    return names;
  }

 private:
  std::size_t used_ = 0;
};

/// SwitchName=s0 Nodes=n[1-4], in topology.conf and from `scontrol show topology`.
class SlurmConfReader final : public DumpReader {
 public:
  using DumpReader::DumpReader;

  bool read(std::string_view line) override {
    const std::string key = lower(trim(line.substr(0, std::min<std::size_t>(line.find('='), 20))));
    if (record_.empty() && key != "switchname" && key != "blockname") return key == "blocksizes";
    record_ += trim(line.substr(0, line.find('#')));
    if (record_.ends_with('\\')) {
      record_.pop_back();
    } else {
      finish();
    }
    return true;
  }

  void finish() override {
    if (record_.empty()) return;
    std::erase(record_, '"');
    DeclaredSwitch declared;
    for (LineCursor at(record_); !at.rest().empty();) {
      const std::string key = lower(at.until("="));
      const std::string value(at.word());
      if (key == "switchname" || key == "blockname") {
        declared = {.name = value, .block = key == "blockname"};
      } else if (key == "nodes") {
        declared.hosts = budget_.expand(value);
      } else if (key == "switches") {
        declared.children = budget_.expand(value);
      } else if (!has(Strings{"level", "linkspeed", "blockindex", "blocksize"}, key)) {
        throw Error("'{}' is not a key of Slurm's topology, such as Nodes or Switches", key);
      }
    }
    if (!declared.block && declared.hosts.empty() && declared.children.empty())
      throw Error("the switch '{}' has neither Nodes nor Switches", declared.name);
    // scontrol gives an upper switch all the hosts below it as well.
    if (!declared.children.empty()) declared.hosts.clear();
    dump().declared.push_back(std::move(declared));
    add_once(dump().tools, "Slurm");
    record_.clear();
  }

 private:
  std::string record_;
  NameBudget budget_;
};

/// Trees before blocks, and the cluster's default before others. 0 for neither.
int merit_of(const Setting& topology) {
  const Setting* usual = topology.find("cluster_default");
  const int kind = topology.find("tree") != nullptr ? 4 : topology.find("block") != nullptr ? 2 : 0;
  return kind + (kind > 0 && usual != nullptr && parse_switch(usual->text()) ? 1 : 0);
}

const Setting& required_key(const Setting& mapping, std::string_view key) {
  if (mapping.find(key) == nullptr) mapping.reject(fmt::format("'{}' is missing", key));
  return *mapping.find(key);
}

}  // namespace

std::unique_ptr<DumpReader> slurm_conf_reader(TopologyDump& dump) {
  return std::make_unique<SlurmConfReader>(dump);
}

bool read_slurm_yaml(const std::string& text, TopologyDump& dump) {
  std::string_view first;
  for (std::string_view rest = unfenced(text);
       !rest.empty() && (first.empty() || first[0] == '#' || first == "---");)
    first = trim(take_line(rest));
  if (!first.starts_with("-") || !contains(text, "topology:") ||
      !contains_any(text, {"switches:", "blocks:"}))
    return false;

  const Setting file = Setting::parse(text, "topology.yaml");
  const Setting& chosen = *std::ranges::max_element(file.items(), {}, merit_of);
  const bool blocks = chosen.find("tree") == nullptr;
  NameBudget budget;
  for (const Setting& entry :
       required_key(required_key(chosen, blocks ? "block" : "tree"), blocks ? "blocks" : "switches")
           .items()) {
    DeclaredSwitch declared{.name = required_key(entry, blocks ? "block" : "switch").text(), .block = blocks};
    for (const Setting& key : entry.entries({"switch", "block", "nodes", "children"})) {
      if (key.key() != "nodes" && key.key() != "children") continue;
      key.apply([&](const std::string& list) {
        (key.key() == "nodes" ? declared.hosts : declared.children) = budget.expand(list);
      });
    }
    dump.declared.push_back(std::move(declared));
  }
  add_once(dump.tools, "Slurm");
  return true;
}

}  // namespace shakedown

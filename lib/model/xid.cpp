#include "lib/model/xid.h"

#include "lib/core/built_in.h"
#include "lib/core/flags/options.h"
#include "lib/core/units.h"
#include "lib/model/profile/profile.h"

namespace shakedown {
namespace {

struct XidClass {
  enum class Weight { harmless, warning, fault };

  CountSet xids;
  Weight weight = Weight::fault;
  Action action = Action::accept;
  std::string unless;
};

std::vector<XidClass> read_xid_classes() {
  using Text = const std::string&;
  const Setting root = Setting::parse(std::string(built_in_configs().at("errors/xids")), "xids.yaml");
  std::vector<XidClass> classes;
  for (const Setting& entry : root.items()) {
    XidClass& read = classes.emplace_back();
    apply_settings(
        entry, {{"xids", "", "", [&](Text text) { read.xids = CountSet::parse(text); }},
                {"weight", "", "",
                 [&](Text text) {
                   read.weight =
                       enum_named<XidClass::Weight>("weight", text, Strings{"harmless", "warning", "fault"});
                 }},
                {"action", "", "",
                 [&](Text text) { read.action = enum_named<Action>("action", text, action_names); }},
                {"unless", "", "", [&](Text text) { read.unless = lower(text); }}});
  }
  return classes;
}

}  // namespace

std::string LoggedXids::doubt() const {
  return stored_text("the kernel's log has {}, which may or may not be a fault. Reboot, and test again",
                     join_some(unclear, 4));
}

void add_logged_xid(std::string_view line, LoggedXids& found) {
  static const std::vector<XidClass> classes = read_xid_classes();
  constexpr std::size_t most_unclear = 64;
  const std::string text = lower(line);
  const std::size_t end = text.find("):", text.find("xid (pci:"));
  const Strings words = end == std::string::npos ? Strings{} : split(text.substr(end + 2), " ,");
  if (words.empty()) return;
  const auto number = static_cast<int>(std::min<std::uint64_t>(to_unsigned(words[0]).value_or(0), 1'000'000));
  const auto known =
      std::ranges::find_if(classes, [&](const XidClass& kind) { return kind.xids.includes(number); });
  const std::string name = "Xid " + words[0];
  if (known == classes.end()) {
    if (found.unclear.size() < most_unclear) add_once(found.unclear, name);
  } else if (known->weight == XidClass::Weight::fault &&
             (known->unless.empty() || !contains(text, known->unless))) {
    add_once(found.faults, name);
    found.action = std::max(found.action, known->action);
  } else if (known->weight != XidClass::Weight::harmless) {
    add_once(found.warnings, name);
  }
}

LoggedXids logged_xids(std::string_view kernel_log, const std::string& pci_bus_id) {
  const std::string start = "nvrm: xid (pci:" + lower(pci_bus_id.substr(0, pci_bus_id.find('.')));
  LoggedXids found;
  for (const std::string& line : split(lower(kernel_log), "\n"))
    if (contains(line, start)) add_logged_xid(line, found);
  return found;
}

Strings switch_xids(std::string_view kernel_log, bool fatal) {
  Strings xids;
  for (const std::string& line : split(lower(kernel_log), "\n")) {
    constexpr std::string_view start = "sxid (pci:";
    const std::size_t at = line.find(start);
    if (at == std::string::npos) continue;
    // "0000:c1:00.0): 20034, Fatal, Link 30 ...". The lines that follow one give its data, and no severity.
    const Strings words = split(line.substr(at + start.size()), " ,)");
    if (words.size() > 3 && words[3] == (fatal ? "fatal" : "non-fatal"))
      add_once(xids, stored_text("SXid {} on the NVSwitch at {}", words[2], words[0]));
  }
  return xids;
}

}  // namespace shakedown


#include "lib/model/profile/profile_file.h"

namespace shakedown {
namespace {

/// A JSON string is a YAML string too, whatever it holds.
std::string yaml_string(const std::string& text) { return to_text(text); }

std::string yaml_list(const Strings& items) {
  Strings written;
  for (const std::string& item : items) written.push_back(yaml_string(item));
  return "[" + join(written) + "]";
}

Strings selector_fields(const Selector& selector) {
  Strings fields{"test: " + (selector.tests.size() == 1 ? selector.tests[0].name()
                                                        : "[" + join(names_of(selector.tests)) + "]")};
  const auto counts = [](const CountSet& set) {
    return set.ranges.size() == 1 ? set.text() : "[" + set.text() + "]";
  };
  if (!selector.nodes.ranges.empty()) fields.push_back("nodes: " + counts(selector.nodes));
  if (!selector.gpus_per_node.ranges.empty()) {
    fields.push_back("gpus_per_node: " + counts(selector.gpus_per_node));
  }
  if (!selector.variant.empty()) fields.push_back("variant: " + selector.variant);
  if (!selector.program.empty()) fields.push_back("program: " + selector.program);
  return fields;
}

std::string exact_size(std::uint64_t bytes) {
  if (bytes % gib == 0) return fmt::format("{}G", bytes / gib);
  return bytes % mib == 0 ? fmt::format("{}M", bytes / mib) : std::to_string(bytes);
}

Strings limit_fields(const Limit& limit) {
  Strings fields = selector_fields(limit.selector);
  if (limit.kind == Limit::Kind::share_of_ceiling) {
    fields.push_back(fmt::format("share_of_ceiling: {:.12g}%", limit.value * 100));
  } else {
    fields.push_back(fmt::format("{}: {}", limit.kind == Limit::Kind::at_least ? "min" : "max", limit.value));
    const std::string& unit = limit.selector.tests.at(0)->unit;
    if (!unit.empty()) fields.push_back("unit: " + (unit == "%" ? yaml_string(unit) : unit));
  }
  if (!limit.quoted_in.empty()) fields.push_back("quoted_in: " + limit.quoted_in);
  const bool sized = limit.statistic.kind == Statistic::Kind::size;
  fields.push_back("statistic: " + (sized ? exact_size(limit.statistic.bytes) : limit.statistic.text()));
  if (limit.from_bytes > 0) fields.push_back("from_size: " + exact_size(limit.from_bytes));
  fields.push_back(fmt::format("tolerance: {:.12g}%", limit.tolerance * 100));
  if (limit.required) fields.emplace_back("required: true");
  if (limit.all_pairs) fields.emplace_back("pairs: all");
  if (limit.follows_run) fields.emplace_back("follows_run: true");
  if (limit.path != Limit::Path::any) fields.push_back("path: " + name_in(path_names, limit.path));
  if (limit.runs > 1) fields.push_back(fmt::format("runs: {}", limit.runs));
  if (limit.floor) fields.emplace_back("floor: true");
  if (limit.for_rails.count > 0) fields.push_back("for_rails: " + limit.for_rails.text());
  if (!limit.clause.empty()) fields.push_back("clause: " + yaml_string(limit.clause));
  if (!limit.source.empty()) fields.push_back("source: " + yaml_string(limit.source));
  return fields;
}

Strings hardware_fields(const Hardware& hardware) {
  Strings fields;
  if (!hardware.pci_ids.empty()) fields.push_back("pci_ids: " + yaml_list(hardware.pci_ids));
  if (!hardware.gpu_names.empty()) fields.push_back("gpu_names: " + yaml_list(hardware.gpu_names));
  if (hardware.gpus_per_node > 0) fields.push_back(fmt::format("gpus_per_node: {}", hardware.gpus_per_node));
  if (hardware.nvlink_gb_s > 0) fields.push_back(fmt::format("nvlink_gb_s: {}", hardware.nvlink_gb_s));
  if (hardware.nvlink_reduces) fields.emplace_back("nvlink_reduces: true");
  if (hardware.pcie_gb_s > 0) fields.push_back(fmt::format("pcie_gb_s: {}", hardware.pcie_gb_s));
  if (hardware.nvlink != NvlinkKind::switched)
    fields.push_back("nvlink: " + name_in(nvlink_kind_names, hardware.nvlink));
  if (hardware.domain_nodes > 0) fields.push_back(fmt::format("domain_nodes: {}", hardware.domain_nodes));
  if (hardware.oversubscription > 0)
    fields.push_back(fmt::format("oversubscription: {:.12g}", hardware.oversubscription));
  if (hardware.adaptive_routing) fields.emplace_back("adaptive_routing: true");
  if (hardware.ring_share > 0)
    fields.push_back(fmt::format("ring_share: {:.12g}%", 100 * hardware.ring_share));
  if (hardware.nvls_share > 0)
    fields.push_back(fmt::format("nvls_share: {:.12g}%", 100 * hardware.nvls_share));
  if (!hardware.drivers.empty()) fields.push_back("drivers: " + yaml_list(hardware.drivers));
  if (!hardware.vbios.empty()) fields.push_back("vbios: " + yaml_list(hardware.vbios));
  if (!hardware.firmware.empty()) fields.push_back("firmware: " + yaml_list(hardware.firmware));
  if (!hardware.clause.empty()) fields.push_back("clause: " + yaml_string(hardware.clause));
  if (hardware.rails.count > 0) fields.push_back("rails: " + hardware.rails.text());
  return fields;
}

}  // namespace

std::string to_yaml(const Profile& profile) {
  Strings lines{"name: " + yaml_string(profile.name)};
  if (!profile.description.empty()) lines.push_back("description: " + yaml_string(profile.description));
  if (!profile.caution.empty()) lines.push_back("caution: " + yaml_string(profile.caution));
  lines.push_back("variant: " + yaml_string(profile.variant));
  if (!profile.needs_gpus) lines.emplace_back("needs_gpus: false");
  if (profile.behind_peers > 0)
    lines.push_back(fmt::format("behind_peers: {:.12g}%", profile.behind_peers * 100));
  if (profile.hosts_passing >= 0) {
    lines.push_back(fmt::format("hosts_passing: {{min: {:.12g}%, clause: {}}}", profile.hosts_passing * 100,
                                yaml_string(profile.hosts_passing_clause)));
  }
  if (profile.collapse_fails) lines.emplace_back("collapse_fails: true");
  if (!profile.transport.empty()) lines.push_back("transport: " + profile.transport);
  if (const Strings fields = hardware_fields(profile.hardware); !fields.empty()) {
    lines.push_back("hardware:\n  " + join(fields, "\n  "));
  }
  if (!profile.required_items.empty()) {
    lines.push_back("required_items: " + yaml_list(profile.required_items));
  }
  if (!profile.required.empty()) lines.emplace_back("required:");
  for (const Selector& selector : profile.required) {
    lines.push_back("  - {" + join(selector_fields(selector)) + "}");
  }
  if (!profile.limits.empty()) lines.emplace_back("limits:");
  for (const Limit& limit : profile.limits) lines.push_back("  - " + join(limit_fields(limit), "\n    "));
  return join(lines, "\n") + "\n";
}

}  // namespace shakedown

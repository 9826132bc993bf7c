#include "lib/cluster/nccl_settings.h"

#include <cstdlib>

#include "lib/core/error.h"
#include "lib/core/units.h"

namespace shakedown {

namespace {

/// `list` is "[^][=]NAME[:PORT],...": with ^ it excludes, and without = its names are prefixes.
bool nccl_would_use(const Port& port, std::string_view list) {
  const bool excludes = list.starts_with('^');
  list.remove_prefix(excludes ? 1 : 0);
  const bool exact = list.starts_with('=');
  const Strings entries = split(list.substr(exact ? 1 : 0), ",");
  const bool listed =
      entries.empty() || std::ranges::any_of(entries, [&](const std::string& entry) {
        const std::size_t colon = entry.find(':');
        const std::string name = entry.substr(0, colon);
        const std::string number =
            colon == std::string::npos ? "" : entry.substr(colon + 1, entry.find(':', colon + 1) - colon - 1);
        return (exact ? port.device == name : port.device.starts_with(name)) &&
               (number.empty() || number == std::to_string(port.number));
      });
  return listed != excludes;
}

}  // namespace

Environment nccl_settings_of(const Host& host) {
  Environment settings;
  for (const char* file : {"/etc/nccl.conf", "user nccl.conf"}) {
    for (const std::string& line : split(host.facts.contains(file) ? host.facts.at(file) : "", " ")) {
      if (const std::size_t equals = line.find('='); equals != std::string::npos)
        settings[line.substr(0, equals)] = line.substr(equals + 1);
    }
  }
  for (const auto& [name, value] : host.facts)
    if (name.starts_with("NCCL_")) settings[name] = value;
  return settings;
}

std::optional<int> nccl_number(const Environment& settings, const std::string& name, int most) {
  const auto found = settings.find(name);
  if (found == settings.end() || found->second.empty()) return std::nullopt;
  char* end = nullptr;
  const long number = std::strtol(found->second.c_str(), &end, 0);
  if (*end != '\0' || number > most)
    throw Error("{} is '{}', and not a whole number up to {}", name, found->second, most);
  return number < 0 ? std::nullopt : std::optional(static_cast<int>(number));
}

void mark_excluded_ports(Host& host) {
  const std::string list = nccl_settings_of(host)["NCCL_IB_HCA"];
  // Other kinds, such as EFA, are driven by a plugin that does not read the list.
  for (Port& port : host.ports)
    port.excluded = has(Strings{"InfiniBand", "Ethernet"}, port.link_layer) && !nccl_would_use(port, list);
}

}  // namespace shakedown

#include <sstream>

#include "lib/cluster/switches/readers.h"
#include "lib/core/error.h"
#include "lib/core/json.h"

namespace shakedown {
namespace {

/// lldpd writes one named thing as an object, and several as a list of such objects.
std::vector<std::pair<std::string, const Json*>> named_things(const Json& things) {
  std::vector<std::pair<std::string, const Json*>> found;
  const auto add = [&](const Json& object) {
    for (auto entry = object.begin(); entry != object.end(); ++entry)
      found.emplace_back(entry.key(), &*entry);
  };
  if (things.is_object()) add(things);
  if (things.is_array()) std::for_each(things.begin(), things.end(), add);
  return found;
}

/// One that does not send its name has only its address.
std::string chassis_name(const Json& holder) {
  const Json& chassis = holder.at("chassis");
  return chassis.contains("id") ? chassis.at("id").at("value").get<std::string>()
                                : named_things(chassis).at(0).first;
}

void read_neighbours(const Json& lldp, const std::string& host, TopologyDump& dump) {
  if (host.empty()) {
    throw Error(
        "LLDP's neighbours do not say whose they are. Put 'lldpcli -f json show chassis' before them");
  }
  if (!lldp.contains("interface")) return;
  for (const auto& [interface, neighbour] : named_things(lldp.at("interface"))) {
    const Json& port = neighbour->at("port");
    const bool by_address = port.at("id").value("type", "") == "mac" && port.contains("descr");
    dump.cables.push_back(
        {.near = {.description = fmt::format("{} {}", host, interface)},
         .far = {.description = chassis_name(*neighbour),
                 .port = (by_address ? port.at("descr") : port.at("id").at("value")).get<std::string>(),
                 .of_a_switch = true},
         .asks_only_hosts = true});
  }
}

}  // namespace

/// For each host: `lldpcli -f json show chassis`, and then `lldpctl -f json`.
bool read_lldp(const std::string& text, TopologyDump& dump) try {
  if (!trim(text).starts_with("{") || !contains(text, "\"lldp\"")) return false;
  std::istringstream documents(text);
  std::string host;
  for (Json document; documents >> std::ws, !documents.eof();) {
    documents >> document;
    const Json& own = document.contains("lldp_loc_chassis") ? document.at("lldp_loc_chassis") : document;
    if (own.contains("local-chassis")) host = chassis_name(own.at("local-chassis"));
    if (document.contains("lldp")) read_neighbours(document.at("lldp"), std::exchange(host, ""), dump);
  }
  add_once(dump.tools, "lldpctl");
  return true;
} catch (const Json::exception& error) {
  throw Error("this is not LLDP's JSON as lldpctl writes it: {}", error.what());
}

}  // namespace shakedown

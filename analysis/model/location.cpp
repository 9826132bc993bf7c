#include "analysis/model/location.h"

#include "lib/cluster/ports.h"
#include "lib/core/host_list.h"

namespace shakedown {

Location Location::of_port(const std::string& host, const std::string& port) {
  // "MLX5_0:1" and "mlx5_0" are one port.
  return port.empty() ? of_host(host) : Location{Kind::port, {host}, lower(port_named(port))};
}

Location Location::among(const Strings& hosts) {
  Location where;
  where.add_hosts(hosts);
  where.kind = where.hosts.size() == 1 ? Kind::host : where.hosts.size() == 2 ? Kind::link : Kind::group;
  return where;
}

Location Location::named(Kind kind, const Message& id, const Strings& hosts, const Message& name) {
  Location where{kind, {}, id.english(), name.empty() ? id : name};
  where.add_hosts(hosts);
  return where;
}

void Location::add_hosts(const Strings& more) {
  hosts.insert(hosts.end(), more.begin(), more.end());
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
}

Message Location::text() const {
  if (kind == Kind::fleet && !hosts.empty()) return tr("{} on {}", name, short_host_list(hosts));
  if (!name.empty()) return name;
  if (is_in_a_host()) return id.empty() ? hosts[0] : hosts[0] + " " + Message::stored(id);
  if (kind != Kind::link) return short_host_list(hosts);
  const auto [first, second] = std::minmax(hosts[0], hosts[1], natural_less);
  return first + " - " + second;
}

bool Location::operator<(const Location& other) const {
  if (kind != other.kind || id != other.id) return std::tie(kind, id) < std::tie(other.kind, other.id);
  return (is_in_a_host() || id.empty()) && hosts < other.hosts;
}

}  // namespace shakedown

#include "lib/model/transport.h"

#include <fmt/format.h>

#include <optional>

#include "lib/core/secrets.h"
#include "lib/core/units.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Transport, nccl_version, network, plugin, adapters, network_links, socket_links,
                      gpudirect_links, pxn_links, p2p_links, shared_memory_links, nvls, collnet, settings,
                      first_warning, adapters_found, domain_links, nvls_unavailable, sending_links,
                      clique_gpus, pxn_unavailable)

namespace {

constexpr std::size_t max_text = 200;
constexpr std::size_t max_items = 64;

std::optional<std::string_view> rest_after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  return at == std::string_view::npos ? std::nullopt : std::optional(text.substr(at + marker.size()));
}

std::string until(std::string_view text, std::string_view stops) {
  return std::string(trim(text.substr(0, std::min(text.find_first_of(stops), max_text))));
}

int least_known(int a, int b) { return a > 0 && b > 0 ? std::min(a, b) : std::max(a, b); }

/// The host of "... host:pid:tid [device] ".
std::string_view host_in(std::string_view prefix) {
  prefix = prefix.substr(0, prefix.rfind(" ["));
  for (int colon = 0; colon < 2; ++colon) prefix = prefix.substr(0, prefix.rfind(':'));
  return prefix.substr(prefix.find_last_of(" :") + 1);
}

}  // namespace

void Transport::merge(const Transport& other) {
  if (nccl_version.empty()) nccl_version = other.nccl_version;
  if (network.empty() || other.network == "Socket") network = other.network;
  if (plugin.empty()) plugin = other.plugin;
  if (first_warning.empty()) first_warning = other.first_warning;
  for (const std::string& adapter : other.adapters) add_once(adapters, adapter);
  network_links += other.network_links;
  socket_links += other.socket_links;
  gpudirect_links += other.gpudirect_links;
  pxn_links += other.pxn_links;
  sending_links += other.sending_links;
  clique_gpus = least_known(clique_gpus, other.clique_gpus);
  pxn_unavailable = pxn_unavailable || other.pxn_unavailable;
  p2p_links += other.p2p_links;
  shared_memory_links += other.shared_memory_links;
  domain_links += other.domain_links;
  adapters_found = std::max(adapters_found, other.adapters_found);
  nvls_unavailable = nvls_unavailable || other.nvls_unavailable;
  nvls = nvls || other.nvls;
  collnet = collnet || other.collnet;
  settings.insert(other.settings.begin(), other.settings.end());
}

std::optional<bool> Transport::pxn() const {
  if (pxn_links > 0 || pxn_unavailable) return pxn_links > 0;
  const auto setting = settings.find("NCCL_PXN_DISABLE");
  return setting == settings.end() ? std::nullopt : std::optional(setting->second == "0");
}

Message Transport::summary() const {
  Messages parts;
  Strings sorted = adapters;
  std::ranges::sort(sorted, natural_less);
  if (network_links > 0 || p2p_links + shared_memory_links == 0) {
    const Message kind = uses_sockets() ? tr("sockets") : network;
    parts.push_back(sorted.empty() ? kind : tr("{} via {}", kind, join_some(sorted, 8)));
  }
  if (network_links > 0 && !uses_sockets()) {
    const Message lack = gpudirect_links == 0
                             ? tr("no GPUDirect")
                             : tr("GPUDirect on only {} of {} connections", gpudirect_links, network_links);
    parts.push_back(lacks_gpudirect() ? lack : tr("GPUDirect"));
  }
  if (pxn_links > 0) {
    // Each connection is logged at both ends.
    parts.push_back(tr("PXN on {} of {} outgoing connections", pxn_links,
                       sending_links > 0 ? sending_links : std::max(pxn_links, network_links / 2)));
  } else if (pxn() && network_links > 0 && !uses_sockets()) {
    parts.push_back(*pxn() ? tr("PXN allowed, and not used") : tr("PXN off"));
  }
  if (domain_links > 0) parts.push_back(tr("multi-node NVLink"));
  if (p2p_links > 0) parts.push_back(tr("peer to peer"));
  if (shared_memory_links > 0) parts.push_back(tr("host shared memory"));
  if (nvls) parts.push_back(tr("NVLS"));
  if (collnet) parts.push_back(tr("CollNet (SHARP)"));
  if (!plugin.empty()) parts.push_back(tr("plugin {}", plugin));
  return join(parts, tr("; "));
}

void NcclLogReader::read_line(std::string_view line) {
  if (const auto message = rest_after(line, " NCCL INFO ")) {
    read_message(host_in(line.substr(0, line.find(" NCCL INFO "))), trim(*message));
  } else if (const auto warning = rest_after(line, " NCCL WARN ");
             warning && transport_.first_warning.empty()) {
    transport_.first_warning = until(*warning, "\n");
  } else if (line.starts_with("NCCL version ")) {
    read_message("", line);
  }
}

void NcclLogReader::start_communicator() {
  transport_ = {.nccl_version = transport_.nccl_version,
                .network = transport_.network,
                .plugin = transport_.plugin,
                .adapters_found = transport_.adapters_found,
                .nvls_unavailable = transport_.nvls_unavailable,
                .pxn_unavailable = transport_.pxn_unavailable,
                .settings = transport_.settings};
}

void NcclLogReader::read_message(std::string_view host, std::string_view message) {
  Transport& seen = transport_;
  if (const auto route = rest_after(message, " via ");
      route &&
      (message.starts_with("Channel ") || message.starts_with("Ring ") || message.starts_with("CollNet "))) {
    read_connection(host, *route, contains(message, "[send]"));
  } else if (const auto release = rest_after(message, "NCCL version ")) {
    seen.nccl_version = until(*release, "+ ");
  } else if (const auto network = rest_after(message, "Using network ")) {
    hosts_.emplace(host);
    if (seen.network != "Socket") seen.network = until(*network, "\n");
  } else if (const auto list = rest_after(message, "NET/IB : Using ")) {
    read_adapters(host, *list);
  } else if (const auto device = rest_after(message, "Made virtual device [")) {
    adapters_[std::string(host)][until(*device, "]")] = until(rest_after(*device, "name=").value_or(""), " ");
  } else if (const auto plugin = rest_after(message, "Loaded net plugin ")) {
    seen.plugin = until(*plugin, "(");
  } else if (const auto value = rest_after(message, " set by environment to ");
             value && seen.settings.size() < max_items) {
    std::string text = until(*value, "\n");
    if (text.ends_with('.')) text.pop_back();
    const std::string name = until(message, " ");
    seen.settings[name] = recordable_value(name, text);
  } else {
    read_ability(message);
  }
}

void NcclLogReader::read_ability(std::string_view message) {
  Transport& seen = transport_;
  if (const auto size = rest_after(message, " cliqueSize "); size && message.starts_with("MNNVL 1 ")) {
    const std::uint64_t gpus = std::min<std::uint64_t>(to_unsigned(until(*size, " ")).value_or(0), 1'000'000);
    seen.clique_gpus = least_known(seen.clique_gpus, static_cast<int>(gpus));
  } else if (message.starts_with("PXN Disabled")) {
    seen.pxn_unavailable = true;
  } else if (message.starts_with("Connected NVLS") || message.starts_with("NVLS comm ")) {
    seen.nvls = true;
  } else if (contains(message, "NVLS multicast support is not available") ||
             contains(message, ", 0 nvls channels")) {
    seen.nvls_unavailable = true;
  } else if (contains(message, "Connected CollNet")) {
    seen.collnet = true;
  }
}

void NcclLogReader::read_connection(std::string_view host, std::string_view route, bool sends) {
  Transport& seen = transport_;
  const Strings parts = split(route, "/");
  if (parts.empty()) return;
  if (parts[0] == "P2P") ++seen.p2p_links;
  if (route.starts_with("P2P/MNNVL")) ++seen.domain_links;
  if (parts[0] == "SHM" || parts[0] == "direct shared memory") ++seen.shared_memory_links;
  if (parts[0] == "COLLNET") seen.collnet = true;
  if (parts[0] != "NET" || parts.size() < 3) return;
  ++seen.network_links;
  if (sends) ++seen.sending_links;
  if (seen.network.empty()) seen.network = until(parts[1], "\n");
  if (parts[1] == "Socket") ++seen.socket_links;
  if (contains(route, "/GDRDMA")) ++seen.gpudirect_links;
  // The word PXN never appears: a relay shows as its rank in brackets after the device.
  if (contains(parts[2], "(")) ++seen.pxn_links;
  const auto listed = adapters_.find(host);
  if (parts[1] == "Socket" || listed == adapters_.end()) return;
  const auto adapter = listed->second.find(until(parts[2], "("));
  if (adapter != listed->second.end() && seen.adapters.size() < max_items) {
    add_once(seen.adapters, adapter->second);
  }
}

void NcclLogReader::read_adapters(std::string_view host, std::string_view list) {
  int found = 0;
  std::string* name = nullptr;
  bool fused = false;
  // Two ports that NCCL has fused are "[0]mlx5_0+mlx5_1:1/IB", or "[0]={[0] mlx5_0:1/IB, [1] mlx5_1:1/IB}".
  for (const std::string& item : split(list.substr(0, list.find(';')), " ")) {
    const std::string_view rest = rest_after(item, "]").value_or(item);
    if (!fused && item.starts_with('[') && !rest.empty()) {
      name = &adapters_[std::string(host)][until(item.substr(1), "]")];
      name->clear();
      fused = rest.starts_with("={");
    }
    if (name != nullptr && contains(rest, "/") && (fused || name->empty())) {
      *name += (name->empty() ? "" : "+") + until(rest, ":/");
      found += 1 + static_cast<int>(std::ranges::count(rest, '+'));
    }
    fused = fused && !item.ends_with('}');
  }
  int& own = adapters_by_host_[std::string(host)];
  own = std::max(own, found);
  transport_.adapters_found = std::max(transport_.adapters_found, found);
}

}  // namespace shakedown

#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "lib/core/json.h"
#include "lib/core/text.h"

namespace shakedown {

/// What NCCL's log says about how data travelled. Wording drifts between releases, so a missing line leaves a
/// field empty or zero, which means unknown and not "no".
struct Transport {
  std::string nccl_version;
  /// "IB", "Socket", or a plugin's name.
  std::string network;
  std::string plugin;
  /// The adapters that carried connections.
  Strings adapters;
  /// The most adapters that NCCL found on any host.
  int adapters_found = 0;
  /// Connections, counted at each end that logged one.
  int network_links = 0;
  int socket_links = 0;
  int gpudirect_links = 0;
  /// Only a sending end shows a relay. 0 in files of the first release.
  int sending_links = 0;
  int pxn_links = 0;
  int p2p_links = 0;
  /// Those of `p2p_links` that may join nodes, which share an NVLink domain.
  int domain_links = 0;
  /// The GPUs of the communicator in its smallest NVLink clique; 0 if NCCL did not say.
  int clique_gpus = 0;
  int shared_memory_links = 0;
  /// Connected, not merely available.
  bool nvls = false;
  bool collnet = false;
  /// NCCL said that it cannot use NVLS here.
  bool nvls_unavailable = false;
  /// NCCL said that it cannot use PXN, whatever the setting.
  bool pxn_unavailable = false;
  /// The variables that NCCL says it took from its environment.
  std::map<std::string, std::string> settings;
  std::string first_warning;

  bool operator==(const Transport&) const = default;

  /// Adds another rank's.
  void merge(const Transport& other);
  [[nodiscard]] bool known() const {
    return !network.empty() || network_links + p2p_links + shared_memory_links > 0;
  }
  [[nodiscard]] bool uses_sockets() const {
    return socket_links > 0 || (network_links + domain_links == 0 && network == "Socket");
  }
  [[nodiscard]] bool lacks_gpudirect() const { return gpudirect_links < network_links; }
  /// Whether NCCL says that PXN was allowed; nothing if it does not say.
  [[nodiscard]] std::optional<bool> pxn() const;
  /// "IB via mlx5_0, mlx5_1; GPUDirect; PXN on 16 of 32 outgoing connections".
  [[nodiscard]] Message summary() const;
};

SHAKEDOWN_DECLARE_JSON(Transport);

/// Reads NCCL_DEBUG=INFO output, from one process or from many mixed together.
class NcclLogReader {
 public:
  /// Lines that are not NCCL's are ignored.
  void read_line(std::string_view line);
  /// Forgets the connections, and keeps what a process logs only once.
  void start_communicator();

  [[nodiscard]] const Transport& transport() const { return transport_; }
  /// Those that said which network they use.
  [[nodiscard]] const std::set<std::string>& hosts() const { return hosts_; }

  [[nodiscard]] const std::map<std::string, int>& adapters_by_host() const { return adapters_by_host_; }

 private:
  void read_message(std::string_view host, std::string_view message);
  void read_connection(std::string_view host, std::string_view route, bool sends);
  void read_ability(std::string_view message);
  void read_adapters(std::string_view host, std::string_view list);

  Transport transport_;
  std::set<std::string> hosts_;
  std::map<std::string, int> adapters_by_host_;
  /// A connection names its adapter by position in its host's list.
  std::map<std::string, std::map<std::string, std::string>, std::less<>> adapters_;
};

}  // namespace shakedown

#include <set>

#include "launch/acceptance/launchers/launcher.h"
#include "lib/core/error.h"
#include "lib/core/files/text_file.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// Without a count of slots, as in "gpu01:8".
std::string checked_host(const std::string& word) {
  const std::size_t colon = word.find(':');
  std::string host = colon == word.find_last_not_of("0123456789") ? word.substr(0, colon) : word;
  const auto allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_.-", {&c, 1});
  };
  if (host.find_first_not_of(".-") == 0 && std::ranges::all_of(host, allowed)) return host;
  throw Error("'{}' is not the name of a host", word);
}

}  // namespace

/// What follows a name and a blank, such as "slots=8", is dropped.
void add_hosts(Strings& hosts, const std::string& text) {
  std::set<std::string> listed(hosts.begin(), hosts.end());
  for (const std::string& line : split(text, "\n")) {
    for (const std::string& entry : split_outside_ranges(line.substr(0, line.find('#')), ",")) {
      if (trim(entry).empty()) continue;
      for (const std::string& word : expand_hosts(split_outside_ranges(entry, " \t").front())) {
        if (const auto [host, added] = listed.insert(checked_host(word)); added) hosts.push_back(*host);
      }
      if (hosts.size() > max_listed_hosts) throw Error("more than the limit of {} hosts", max_listed_hosts);
    }
  }
  if (hosts.empty()) throw Error("the list of hosts is empty");
}

Strings default_hostfile() {
  Strings hosts;
  if (const std::string path = variable("OMPI_MCA_orte_default_hostfile"); !path.empty())
    add_hosts(hosts, read_text_file(path, max_config_bytes));
  return hosts;
}

}  // namespace shakedown

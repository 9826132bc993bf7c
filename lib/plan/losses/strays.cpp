#include "lib/plan/losses/strays.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <queue>
#include <set>

#include "lib/core/statistics.h"

namespace shakedown {
namespace {

/// All the measurements of one pair.
struct Edge {
  std::vector<double> values;
  std::size_t slow_count = 0;
  /// Blame has been given for it.
  bool explained = false;

  /// A failure is never noise, but slowness must show in most measurements.
  [[nodiscard]] bool slow() const { return failed() || 2 * slow_count > values.size(); }
  [[nodiscard]] bool failed() const { return std::ranges::find(values, 0.0) != values.end(); }
  [[nodiscard]] bool open() const { return slow() && !explained; }

  void add_logs_to(std::vector<double>& logs) const {
    for (const double value : values)
      if (value > 0) logs.push_back(std::log(value));
  }
};

/// The middle of a few values can be narrow by luck, so then all of them count.
double scatter_of(const std::vector<double>& values) {
  constexpr std::size_t few = 8;
  if (values.empty() || values.size() > few) return robust_deviation(values);
  const auto [least, most] = std::ranges::minmax_element(values);
  return std::max(robust_deviation(values), (*most - *least) / 2);
}

/// What chance alone does to a fleet.
struct Background {
  /// How often a pair is slow.
  double slow_rate = 0;
  /// How low noise reaches, judged from all its results and not only healthy ones; unknown if it has none.
  double noise_floor = 0;
  /// Some other pair is slow too.
  bool restless = false;
};

class PairGraph {
 public:
  PairGraph(const std::vector<PairResult>& results, double cut) {
    for (const PairResult& result : results) {
      Edge& edge = edges_[std::minmax(result.first, result.second)];
      if (edge.values.empty()) {
        partners_[result.first].push_back(result.second);
        partners_[result.second].push_back(result.first);
      }
      edge.values.push_back(result.value);
      edge.slow_count += result.value < cut ? 1 : 0;
    }
    for (const auto& [pair, edge] : edges_)
      if (!edge.slow()) proven_.insert({pair.first, pair.second});
  }

  void find_islands(Blame& blame) {
    const std::vector<std::vector<int>> islands = fast_components();
    // Beside one that holds most of the fleet, small ones are a group with a fault of its own.
    const auto holds_most = [&](const std::vector<int>& island) {
      return 2 * island.size() > proven_.size();
    };
    if (islands.size() > 2 && std::ranges::any_of(islands, holds_most)) return;
    std::map<int, std::size_t> island_of;
    for (std::size_t index = 0; index < islands.size(); ++index) {
      for (const int host : islands[index]) island_of[host] = index;
    }
    std::vector<Edge*> between;
    std::set<int> touched;
    for (auto& [pair, edge] : edges_) {
      const auto& [a, b] = pair;
      if (!island_of.contains(a) || !island_of.contains(b) || island_of[a] == island_of[b] || edge.failed()) {
        continue;
      }
      between.push_back(&edge);
      touched.insert({a, b});
    }
    // A few measurements leave gaps by chance. A real divide touches nearly every host.
    if (between.size() < 4 || 4 * touched.size() < 3 * island_of.size()) return;
    std::vector<double> inside;
    std::vector<double> across;
    for (const auto& [pair, edge] : edges_)
      if (!edge.slow()) edge.add_logs_to(inside);
    for (const Edge* edge : between) edge->add_logs_to(across);
    // Noise cut in two at any point also gives a faster and a slower half, but with no gap between them.
    if (median(inside) - median(across) < 6 * std::max(scatter_of(inside), scatter_of(across))) return;

    blame.islands = islands;
    blame.value_between_islands = std::exp(median(across));
  }

  /// Takes the host that explains the most slow pairs, again and again. Its partners are cleared by that.
  void find_hosts(Blame& blame) {
    // Weights only fall, so one that is still right when it comes to the top is the greatest.
    std::priority_queue<std::pair<std::pair<bool, std::size_t>, int>> candidates;
    for (const auto& [host, others] : partners_) candidates.emplace(weight(host), -host);
    // In a large fleet, no one host makes a difference to the rest.
    constexpr std::size_t large_fleet = 256;
    const bool large = partners_.size() > large_fleet;
    const Background fleet = large ? background(-1) : Background{};
    while (!candidates.empty()) {
      const auto [claimed, negated] = candidates.top();
      candidates.pop();
      const int host = -negated;
      if (claimed.second < 2) continue;
      if (weight(host) < claimed) {
        candidates.emplace(weight(host), negated);
      } else {
        consider(host, large ? fleet : background(host), blame);
      }
    }
  }

  void find_links(Blame& blame) const {
    const double noise_floor = background(-1).noise_floor;
    for (const auto& [pair, edge] : edges_) {
      if (!edge.open() ||
          (!edge.failed() && (edge.slow_count < edge.values.size() || median(edge.values) > noise_floor))) {
        continue;
      }
      blame.links.push_back({pair.first, pair.second, edge.values.size(),
                             edge.failed() ? 0 : median(edge.values),
                             proven_.contains(pair.first) && proven_.contains(pair.second)});
    }
  }

 private:
  [[nodiscard]] const Edge& edge(int a, int b) const { return edges_.at(std::minmax(a, b)); }

  /// The partners whose slow result with `host` is unexplained, and who were fine with someone else.
  [[nodiscard]] std::vector<int> open_partners(int host) const {
    std::vector<int> open = partners_.at(host);
    std::erase_if(open, [&](int other) { return !edge(host, other).open() || !proven_.contains(other); });
    return open;
  }

  [[nodiscard]] std::pair<bool, std::size_t> weight(int host) const {
    return {!proven_.contains(host), open_partners(host).size()};
  }

  [[nodiscard]] std::vector<std::vector<int>> fast_components() const {
    std::vector<std::vector<int>> components;
    for (std::set<int> left = proven_; !left.empty();) {
      std::vector<int>& component = components.emplace_back(1, left.extract(left.begin()).value());
      for (std::size_t next = 0; next < component.size(); ++next) {
        const int host = component[next];
        for (const int other : partners_.at(host)) {
          if (!edge(host, other).slow() && left.erase(other) > 0) component.push_back(other);
        }
      }
      std::ranges::sort(component);
    }
    return components;
  }

  /// The fleet without `host`, and without hosts that are often slow themselves.
  [[nodiscard]] Background background(int host) const {
    std::set<int> left_out{host};
    for (const auto& [other, others] : partners_) {
      const std::size_t open = open_partners(other).size();
      if (!proven_.contains(other) || 2 * open > others.size() || (open >= 3 && 4 * open > others.size()))
        left_out.insert(other);
    }
    double slow = 0.5;
    double isolated = 0.5;
    double all = 1;
    std::vector<double> logs;
    for (const auto& [pair, other] : edges_) {
      if (other.explained || left_out.contains(pair.first) || left_out.contains(pair.second)) continue;
      if (other.slow()) {
        slow += 1;
        if (open_partners(pair.first).size() + open_partners(pair.second).size() <= 2) isolated += 1;
      }
      all += 1;
      other.add_logs_to(logs);
    }
    // Among many results, noise alone reaches further.
    const double deviations = std::max(4.0, all < 24 ? 0 : 2.2 + std::sqrt(2 * std::log(all)));
    // Where slow pairs are rare, chance seldom puts two of them on one host, so only lone ones show its rate.
    const double by_chance = slow < 0.03 * all ? std::min(slow, 1.5 * isolated) : slow;
    return {by_chance / all, std::exp(median(logs) - deviations * robust_deviation(logs)), slow > 1};
  }

  void consider(int host, const Background& rest, Blame& blame) {
    HostBlame found{host, Confidence::medium, open_partners(host), partners_.at(host).size()};
    std::vector<double> values;
    for (const int other : found.cleared) {
      const Edge& slow = edge(host, other);
      found.failed += slow.failed() ? 1U : 0U;
      if (!slow.failed()) values.push_back(median(slow.values));
    }
    found.value = median(values);
    // In a small fleet the healthy set can stop short by chance, leaving the cut inside the noise.
    if (found.failed < 2 && found.value > rest.noise_floor) return;
    const double by_chance = binomial_tail(found.cleared.size(), found.partners, rest.slow_rate) *
                             static_cast<double>(partners_.size());
    if (proven_.contains(host)) {
      // It was fast with someone, so it takes more slow pairs than chance would give any one host.
      if (found.cleared.size() < 3 || by_chance > (rest.restless ? 0.002 : 0.02)) return;
      // The rate of chance is known only roughly, so unless it is far off a retest must settle this.
      found.confidence = by_chance < 1e-4 ? Confidence::high : Confidence::low;
    } else if (found.cleared.size() >= 3) {
      found.confidence = Confidence::high;
    }
    found.loss.share = values.empty() ? 1 : 1 - found.value / blame.peers.typical;
    for (const int other : partners_.at(host)) {
      Edge& own = edges_.at(std::minmax(host, other));
      own.explained = own.slow();
    }
    blame.hosts.push_back(found);
  }

  std::map<std::pair<int, int>, Edge> edges_;
  std::map<int, std::vector<int>> partners_;
  /// Hosts that reached full speed with someone.
  std::set<int> proven_;
};

}  // namespace

double binomial_tail(std::size_t hits, std::size_t trials, double chance) {
  double log_term = static_cast<double>(trials) * std::log1p(-chance);
  double tail = 0;
  for (std::size_t count = 0; count <= trials; ++count) {
    if (count >= hits) tail += std::exp(log_term);
    log_term += std::log(static_cast<double>(trials - count) / static_cast<double>(count + 1) * chance /
                         (1 - chance));
  }
  return tail;
}

void blame_strays(const std::vector<PairResult>& results, Blame& blame) {
  PairGraph graph(results, blame.peers.cut);
  graph.find_hosts(blame);
  graph.find_links(blame);
}

void find_islands(const std::vector<PairResult>& results, Blame& blame) {
  PairGraph(results, blame.peers.cut).find_islands(blame);
}

}  // namespace shakedown

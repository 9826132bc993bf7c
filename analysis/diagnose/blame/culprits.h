#pragma once

#include <map>
#include <set>

#include "analysis/diagnose/findings.h"

namespace shakedown {

/// The fewest hosts and ports that explain why groups of several hosts fell short.
class Culprits {
 public:
  /// One that the limits alone show up: it fell short with partners that were fine with others.
  struct Found {
    End end;
    std::string subject;
    std::vector<HostId> partners;
    /// It never did well, and not by a hair.
    bool sure = false;
  };

  Culprits(const Judgement& judgement, const Findings& found);

  /// Those of its hosts that explain a group; none if nothing does.
  [[nodiscard]] std::vector<HostId> of(const GroupRef& ref) const;
  /// Whether the evidence against it is enough to send it for repair.
  [[nodiscard]] bool is_sure(const End& end) const;
  [[nodiscard]] bool has_a_broken_port(HostId host) const;
  /// Whether this end did well in the same case with someone else.
  [[nodiscard]] bool did_well(const GroupRef& ref, const End& end) const;
  /// The same, or in that case on as many hosts as are left without those that are at fault or left out.
  [[nodiscard]] bool did_well_without_them(const GroupRef& ref, const End& end) const;
  /// The same for a larger group's case on two hosts.
  [[nodiscard]] bool did_well_in_pairs(const GroupRef& ref, const End& end) const;
  /// Whether its partner in a pair also fell short with a sound host, and it did not.
  [[nodiscard]] bool partner_is_doubted(const GroupRef& ref, const End& end) const;
  /// Whether a large group's slowness is about that of its culprits' pairs, and this end's own pairs passed.
  [[nodiscard]] bool pairs_speak_for(const GroupRef& ref, const End& end,
                                     const std::vector<HostId>& culprits) const;

  [[nodiscard]] const std::vector<Found>& found() const { return found_; }

 private:
  struct Record {
    /// By partner: whether the pair ever fell short.
    std::map<End, bool> pairs;
    std::size_t poor_pairs = 0;
    bool good_in_a_crowd = false;
    bool only_marginal = true;
    /// It never did well, not even with a partner that did.
    bool doubted = false;
    double worst = unknown;

    void add_pair(const End& partner, const GroupRef& ref);
    [[nodiscard]] std::size_t good_pairs() const { return pairs.size() - poor_pairs; }
    [[nodiscard]] bool proven() const { return good_in_a_crowd || good_pairs() > 0; }
  };
  struct Case {
    std::string subject;
    std::map<End, Record> records;
  };

  static CaseKey key_of(const GroupRef& ref, const Shape& shape);
  [[nodiscard]] const Record* record_of(const GroupRef& ref, const Shape& shape, const End& end) const;

  void add(const GroupRef& ref);
  void add_link_health(const GroupRef& ref);
  void take_suspects(const Findings& found);
  void blame_those_never_good(Case& measured);
  void blame_centres(const Case& measured);
  void blame(const Case& measured, const End& end, const std::vector<End>& partners, bool sure);
  [[nodiscard]] bool is_blamed(const End& end) const {
    return blamed_.contains(end) || blamed_.contains({end.host});
  }

  const HostIndex& hosts_;
  std::map<CaseKey, Case> cases_;
  /// With whether it is sure.
  std::map<End, bool> blamed_;
  /// Hosts that would slow any collective: one of their ports is blamed, or they are slow by themselves.
  std::set<HostId> slowing_;
  std::vector<Found> found_;
};

}  // namespace shakedown

#pragma once

#include "analysis/report/blockers.h"
#include "analysis/report/document.h"

namespace shakedown {

inline constexpr std::size_t max_rows = 200;
inline constexpr std::size_t max_bullets = 40;

/// Cuts a long list short, and says where the rest is.
void cap_bullets(Section& section);
/// Does the same to every table, and drops the columns and the sections that hold nothing.
void trim_sections(Document& document);

Message word_for(Action action);
Message word_for(Confidence confidence);

/// "1.25x", or "-".
std::string format_ratio(double value);

/// "3 of 4 hosts, 4 of 6 pairs, 1 of 8 rails".
Message describe_coverage(const Coverage& coverage);
/// "3 PASS, 1 FAIL (n3)".
Message tally_hosts(const Report& report);
/// Each host's status, action and reasons, said once for those that share them.
Section host_verdicts(const Report& report);

/// Each fault: who must do what, whom it holds back, and the retest that closes it.
Section fault_section(const Report& report);
/// The worst figure of each of the few cases that show a fault most.
Messages worst_figures_of(const Fault& fault);

/// The verdict, with its scope and coverage.
Section summary_section(const Report& report);

/// Those of the inputs, with the last one's outcome.
std::vector<Attempt> attempts_of(const Report& report);
Section attempts_section(const Report& report);
Section trend_section(const Report& report);
/// With their serial numbers and UUIDs.
Section gpu_section(const Report& report);
/// Empty after a quick test, which is nothing to sign for.
Section signature_section(const Report& report);
/// "61 of 64 hosts accepted".
Message acceptance_of(const Report& report);
/// "Measured on 2026-03-01"; empty if no input says.
Message dates_of(const Report& report);
/// Each limit that has a clause, and how it was met.
Section contract_section(const Report& report);

/// Host by item and part.
Section host_table(const Report& report);

/// The topology's size, the spine's figures, the list for a technician and the picture.
Section fabric_section(const Report& report);
FabricMap fabric_map(const Report& report);

/// A host x rail table for each pattern, and then the ports' counters.
std::vector<Section> rdma_sections(const Report& report);
/// How long single operations of the collectives took at small sizes.
Section jitter_section(const Report& report);
/// What nccl_matrix --tune found.
Section tuning_section(const Report& report);
/// Each node's suite, and the figures over all nodes.
std::vector<Section> node_sections(const Report& report, Detail detail);
bool is_in_the_matrix(const Result& result);
Section collective_matrix(const Report& report);
Message remark_on_one_rank();
/// The results that did not pass, with their likely causes.
Section shortfall_section(const Report& report, Detail detail);
/// Enough to tell results of the same case apart.
Message origin_of(const Result& result);
std::vector<Section> training_sections(const Report& report);
/// For each workload: its patterns, and the estimate of a step.
std::vector<Section> workload_sections(const Report& report);
Section plot_section(const Report& report);
/// Of the cases that record their figures over time.
void add_timelines(std::vector<Chart>& charts, const Report& report);
/// Host by host, and host by rail.
void add_heat_maps(std::vector<Chart>& charts, const Report& report);

/// Whether a result is of the variant that the profile gates, which is the one that is plotted.
bool is_main_variant(const Report& report, const Result& result);

/// A letter to the network's vendor and one to the hardware's, each only if a fault is theirs.
std::vector<Section> escalation_sections(const Report& report);

/// One sentence: what was measured, what a healthy machine of this kind gives, and why they differ. Empty for
/// a result that is no bandwidth of real hardware.
Message is_it_normal(const Report& report, const Result& result);

/// That sentence for the worst result of the few cases that matter most.
Section normal_section(const Report& report);

}  // namespace shakedown

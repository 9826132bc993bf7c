#include <cmath>

#include "analysis/import/nccl_tests/printed_run.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

std::uint64_t element_bytes(const std::string& type) {
  if (type == "double" || type.ends_with("64")) return 8;
  if (type == "float" || type == "int" || type.ends_with("32")) return 4;
  return type == "half" || type == "bfloat16" ? 2 : 1;
}

bool fits(const CollectiveTraits& signature, const PrintedRun::Row& row, int ranks, bool old_columns) {
  if (signature.uneven || signature.rooted != (row.root >= 0)) return false;
  // sendrecv and some releases of alltoall print a reduction that they do not use.
  const bool prints_reduction = !row.redop.empty() && row.redop != "none";
  if (signature.sums != prints_reduction && (signature.sums || signature.in_place)) return false;
  if (ranks != 1 && signature.divided() != (row.count * element_bytes(row.type) < row.bytes)) return false;
  if (row.out_of_place && row.out_of_place->wrong && signature.in_place != row.in_place.wrong.has_value()) {
    return false;
  }
  const PrintedRun::Half& half = row.in_place;
  if (ranks < 1) return true;
  const auto has_factor = [&](double factor) {
    return !(std::abs(half.algbw.value * factor - half.busbw.value) >
             2 * half.algbw.rounding + half.busbw.rounding + 1e-3 * half.busbw.value);
  };
  const std::string_view name = signature.name.value;
  // hypercube has the factor in its algbw already, and so had these two until 2021.
  if (name == "hypercube") return !old_columns && has_factor(1);
  return has_factor(signature.bus_factor(ranks)) ||
         (old_columns && (name == "allgather" || name == "reducescatter") && has_factor(1));
}

Strings candidates_by_figures(const PrintedRun& printed, int ranks) {
  Strings candidates;
  if (printed.rows.empty()) return candidates;
  const auto largest = std::ranges::max_element(printed.rows, {}, &PrintedRun::Row::bytes);
  for (const CollectiveTraits& signature : collectives()) {
    if (fits(signature, *largest, ranks, printed.old_columns)) candidates.emplace_back(signature.name);
  }
  std::ranges::sort(candidates);
  return candidates;
}

}  // namespace

std::string collective_mentioned_in(std::string_view text) {
  std::string bare = lower(text.substr(0, 4096));
  std::erase_if(bare, [](char c) { return c == '_' || c == '-'; });
  Strings found;
  // Longer names first: "reduce" is part of two others.
  Strings names;
  for (const CollectiveTraits& traits : collectives()) names.emplace_back(traits.name);
  std::ranges::stable_sort(names, std::greater(), &std::string::size);
  for (const std::string& name : names) {
    for (std::size_t at = bare.find(name); at != std::string::npos; at = bare.find(name)) {
      bare.replace(at, name.size(), " ");
      add_once(found, name);
    }
  }
  return found.size() == 1 ? found[0] : "";
}

NamedCollective name_collective(const PrintedRun& printed, int ranks, const std::string& file,
                                const ImportHints& hints) {
  if (const std::string named = collective_mentioned_in(printed.name); !named.empty()) return {named, ""};
  const Strings candidates = candidates_by_figures(printed, ranks);
  if (!hints.collective.empty()) return {hints.collective, tr("taken from --collective")};
  if (candidates.size() == 1) return {candidates[0], tr("inferred from its figures")};
  for (const NamedCollective& hint :
       {NamedCollective{printed.name_in_command, tr("taken from the command line in the log")},
        NamedCollective{collective_mentioned_in(Path(file).filename().string()),
                        tr("taken from the file name")}}) {
    if (!hint.test.is(Role::unnamed) && (candidates.empty() || has(candidates, hint.test.name())))
      return hint;
  }
  return {"unknown", candidates.empty() ? tr("not named, and the figures do not show it; pass --collective")
                                        : tr("not named, and could be {}; pass --collective",
                                             join(verbatim(candidates), tr(" or ")))};
}

}  // namespace shakedown

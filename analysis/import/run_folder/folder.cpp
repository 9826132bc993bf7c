#include "analysis/import/run_folder/folder.h"

#include "analysis/import/inputs.h"
#include "analysis/import/run_folder/checksums.h"
#include "analysis/import/run_folder/notes.h"
#include "analysis/import/run_folder/record.h"
#include "lib/core/files/text_file.h"

namespace shakedown {
namespace {

using Exists = std::function<bool(const Path&)>;

/// A folder that an earlier release began has no record. There, a file in configs/ shows that a stage was
/// asked for.
void expect_earlier_stages(const Path& folder, const Path& shown, const Exists& exists, Inputs& inputs) {
  if (!exists(folder / "configs/accept.txt") || exists(folder / "results" / record_name)) return;
  for (const std::string stage : {"node_check", "rdma_matrix", "rdma_gpu", "nccl_matrix", "rail_aligned",
                                  "locate", "storage_check", "soak_check"}) {
    const bool has_option =
        stage.ends_with("_check") && exists(folder / "configs" / (stage.substr(0, stage.find('_')) + ".txt"));
    if (has_option || exists(folder / "configs" / (stage + ".command")))
      inputs.runs.push_back(note_of_stage(shown / "results", stage));
  }
}

void add_problems(const Path& list, const Messages& problems, Inputs& inputs) {
  for (const Message& problem : problems) inputs.unreadable.push_back(tr("{}: {}", list.string(), problem));
}

}  // namespace

bool is_a_run_folder(const Path& folder, const Exists& exists) {
  return exists(folder / "configs/accept.txt") || exists(folder / "results" / record_name);
}

bool is_a_repeat(const Path& path, const Exists& exists) {
  const std::string name = path.filename();
  return name == ".git" || name == checksums_name ||
         (name.ends_with(".evidence") && exists(Path(path).replace_extension())) ||
         (has(Strings{"configs", "logs", "reports", "snapshots", ".lock"}, name) &&
          is_a_run_folder(path.parent_path(), exists));
}

void check_folder(const Path& folder, Inputs& inputs) {
  const auto is_a_file = [](const Path& path) { return std::filesystem::is_regular_file(path); };
  expect_earlier_stages(folder, folder, is_a_file, inputs);
  if (!is_a_file(folder / checksums_name)) return;
  const auto sha256 = [&](const Path& name) {
    return is_a_file(folder / name) ? std::optional(sha256_of(folder / name)) : std::nullopt;
  };
  add_problems(folder / checksums_name,
               check_against(read_text_file(folder / checksums_name, max_log_bytes), sha256), inputs);
}

void check_folders(const std::function<Archive()>& open, const std::set<Path>& members, const Path& name,
                   Inputs& inputs) {
  std::map<Path, std::string> lists;
  for (const Path& member : members) {
    if (member.filename() == checksums_name) lists[member];
    const Path folder = member.parent_path().parent_path();
    if (member == folder / "configs/accept.txt") {
      expect_earlier_stages(
          folder, name / folder, [&](const Path& path) { return members.contains(path); }, inputs);
    }
  }
  if (lists.empty()) return;
  std::map<Path, std::string> sums;
  Archive archive = open();
  while (const std::optional<Archive::Member> member = archive.next()) {
    if (const auto list = lists.find(member->name); list != lists.end()) {
      list->second.resize(std::min(member->bytes.value_or(max_table_bytes), max_log_bytes));
      list->second.resize(archive.read(list->second));
    } else {
      sums[member->name] = sha256_of([&](std::span<char> buffer) { return archive.read(buffer); });
    }
  }
  for (const auto& [list, text] : lists) {
    const auto sha256 = [&, folder = list.parent_path()](const Path& file) {
      return sums.contains(folder / file) ? std::optional(sums[folder / file]) : std::nullopt;
    };
    add_problems(name / list, check_against(decode_text(text), sha256), inputs);
  }
}

}  // namespace shakedown

#include "analysis/cli/request.h"
#include "analysis/import/readers.h"
#include "analysis/import/readings/readings.h"

namespace shakedown {

std::string list_of_findings() {
  std::string table = "| Kind | The report calls it | Meaning | Usual action |\n|---|---|---|---|\n";
  for (const FindingTraits& kind : finding_kinds()) {
    table += fmt::format("| `{}` | {} | {} | `{}` |\n", kind.name, kind.title.english(),
                         kind.meaning.english(), name_of(kind.action));
  }
  return table;
}

std::string list_of_inputs() {
  std::string table = "| Input | What is read |\n|---|---|\n";
  const auto add = [&](const std::string& name, const std::string& what) {
    table += fmt::format("| {} | {} |\n", name, what);
  };
  for (const auto& [name, what] : other_inputs()) add(name, what);
  for (const Reader& reader : text_readers()) add(reader.tool, reader.what);
  for (const OutputFormat& format : output_formats()) add(format.tool, format.what);
  return table;
}

}  // namespace shakedown

#include "launch/acceptance/launchers/kubernetes/kubectl.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/core/process/process.h"

namespace shakedown {

MemoryFile::MemoryFile(std::string_view content) : file_(::memfd_create("shakedown", MFD_CLOEXEC)) {
  if (!file_) throw_system_error("make a file in memory");
  File(path(), O_WRONLY).write_at(0, std::as_bytes(std::span(content)));
}

std::string MemoryFile::path() const { return fmt::format("/proc/{}/fd/{}", ::getpid(), file_.get()); }

std::string Kubectl::Outcome::complaint() const {
  constexpr std::size_t most_bytes = 600;
  const Strings lines = split(errors, "\n");
  // Its log and its warnings come first, and its conclusion last.
  return lines.empty() ? "kubectl did not finish in time" : lines.back().substr(0, most_bytes);
}

Kubectl::Kubectl(std::string name_space) : name_space_(std::move(name_space)) {
  if (!find_program("kubectl")) throw Error("--launcher kubernetes needs kubectl on the PATH");
  // The working folder is about to change.
  Strings files = split(variable("KUBECONFIG"), ":");
  for (std::string& file : files) file = fs::absolute(file);
  if (!files.empty()) start_.variables["KUBECONFIG"] = join(files, ":");
  // In a pod it has no context, and finds its cluster and its namespace by itself.
  if (const Outcome shown = run({"config", "view", "--minify", "-o", "json"}); shown.status == 0) {
    const Json config = parse_json(shown.output);
    start_.words.push_back("--context=" + text_at(config, "/current-context"));
    if (name_space_.empty()) name_space_ = text_at(config, "/contexts/0/context/namespace");
    if (name_space_.empty()) name_space_ = "default";
  }
  if (!name_space_.empty()) start_.words.push_back("--namespace=" + name_space_);
}

Invocation Kubectl::command(const Strings& arguments) const {
  Invocation whole = start_;
  whole.words.insert(whole.words.end(), arguments.begin(), arguments.end());
  return whole;
}

Kubectl::Outcome Kubectl::run(const Strings& arguments, std::string_view input, int patience_s) const {
  const MemoryFile source(input);
  const MemoryFile output;
  const MemoryFile errors;
  Invocation whole = command(arguments);
  whole.words.insert(whole.words.begin(), {"sh", "-c", R"(exec "$@" <"$0")", source.path()});
  const Stopwatch waited;
  const int status = run_child(whole, output.descriptor(), errors.descriptor(),
                               [&] { return waited.seconds() < patience_s; });
  return {status, output.content(), errors.content()};
}

std::string Kubectl::output_of(const Strings& arguments, std::string_view input) const {
  const Outcome outcome = run(arguments, input);
  if (outcome.status != 0) throw Error("kubectl {} failed: {}", arguments.at(0), outcome.complaint());
  return outcome.output;
}

Json Kubectl::get(Strings arguments) const {
  arguments.insert(arguments.begin(), "get");
  arguments.insert(arguments.end(), {"-o", "json"});
  return parse_json(output_of(arguments)).at("items");
}

void Kubectl::require_rights() const {
  Strings lacking;
  for (const char* right :
       {"list nodes", "create pods", "get pods", "list pods", "delete pods", "create pods --subresource=exec",
        "create secrets", "get secrets", "patch secrets", "delete secrets"}) {
    const Outcome outcome = run(split(fmt::format("auth can-i {}", right), " "), "", 40);
    if (outcome.status == 0) continue;
    if (!outcome.output.starts_with("no"))
      throw Error("kubectl cannot use the cluster: {}", outcome.complaint());
    lacking.emplace_back(right);
  }
  if (!lacking.empty()) {
    throw Error(
        "in the namespace {}, this account may not: {}. launch/kubernetes/rights.yaml grants what a run "
        "needs",
        name_space_, join(lacking));
  }
}

std::string text_at(const Json& object, const std::string& pointer) {
  const Json::json_pointer place(pointer);
  return object.contains(place) && object[place].is_string() ? object[place].get<std::string>() : "";
}

Json condition_of(const Json& object, const std::string& type) {
  for (const Json& condition : object.value("/status/conditions"_json_pointer, Json::array()))
    if (text_at(condition, "/type") == type) return condition;
  return Json::object();
}

}  // namespace shakedown

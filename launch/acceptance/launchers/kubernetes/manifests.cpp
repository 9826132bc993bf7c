#include "launch/acceptance/launchers/kubernetes/manifests.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <unistd.h>

#include "analysis/import/run_folder/checksums.h"
#include "lib/core/built_in.h"
#include "lib/core/error.h"
#include "lib/core/files/text_file.h"

namespace shakedown {
namespace {

constexpr const char* run_label = "app.kubernetes.io/instance";

std::string short_hash(const std::string& text) { return sha256_of_text(text).substr(0, 10); }

Json patched(const Kubectl& kubectl, std::string_view pod, std::string_view patch,
             const std::string& patch_name) {
  const MemoryFile file(patch);
  const Kubectl::Outcome outcome =
      kubectl.run({"patch", "--local", "-f", "-", "--patch-file", file.path(), "-o", "json"}, pod);
  if (outcome.status != 0) throw Error("{} is no patch for a pod: {}", patch_name, outcome.complaint());
  return parse_json(outcome.output);
}

Json run_settings(const KubernetesOptions& options) {
  // The kubelet can take a minute and a half to show a pod the next heartbeat.
  constexpr int least_patience_s = 180;
  // An image need not have the programs, if a volume has them where this machine does.
  Strings folders;
  for (const char* program : {"node_check", "rdma_matrix"})
    add_once(folders, Path(our_program(program)).parent_path().string());
  const Json variables =
      Json::array({{{"name", "SHAKEDOWN_PATH"}, {"value", join(folders, ":")}},
                   {{"name", "SHAKEDOWN_PATIENCE"},
                    {"value", std::to_string(std::max(options.patience_s, least_patience_s))}}});
  Json patch;
  patch["spec"]["containers"][0] = {{"name", "shakedown"}, {"image", options.image}, {"env", variables}};
  return patch;
}

/// What NCCL's logs and Open MPI call the pod. It may have no dot.
std::string host_name_for(const std::string& node) {
  constexpr std::size_t longest = 63;
  const std::string first_label = node.substr(0, node.find('.'));
  return first_label.size() > longest || to_unsigned(first_label) ? "node-" + short_hash(node) : first_label;
}

}  // namespace

Manifests::Manifests(const KubernetesOptions& options, const Kubectl& kubectl)
    : name_("shakedown-" + short_hash(fmt::format("{} {} {} {}", this_machine(),
                                                  read_system_file("/etc/machine-id").value_or(""),
                                                  ::getuid(), options.run))),
      uses_cordoned_nodes_(options.uses_cordoned_nodes),
      template_(patched(kubectl, built_in_configs().at("kubernetes/pod"), to_text(run_settings(options)),
                        "--image")) {
  if (!options.pod_patch.empty()) {
    template_ = patched(kubectl, to_text(template_), read_text_file(options.pod_patch, max_config_bytes),
                        options.pod_patch);
  }
  const Json containers = template_.value("/spec/containers"_json_pointer, Json::array());
  for (const Json& container : containers) {
    if (container.contains("image")) continue;
    throw Error("{} patches a container named '{}', but the pod's is named 'shakedown'", options.pod_patch,
                text_at(container, "/name"));
  }
  while (container_ < containers.size() && text_at(containers[container_], "/name") != "shakedown")
    ++container_;
  if (container_ == containers.size()) throw Error("{} removes the container 'shakedown'", options.pod_patch);
  template_["metadata"]["labels"][run_label] = name_;
  if (!kubectl.name_space().empty()) template_["metadata"]["namespace"] = kubectl.name_space();
  template_["spec"]["volumes"].push_back({{"name", "shakedown-key"}, {"secret", {{"secretName", name_}}}});
}

std::string Manifests::selector() const { return fmt::format("--selector={}={}", run_label, name_); }

std::string Manifests::pod_name(const std::string& node) const { return name_ + "-" + short_hash(node); }

Json Manifests::secret(const std::string& key) const {
  Json metadata = template_["metadata"];
  metadata.erase("annotations");
  metadata["name"] = name_;
  return {{"apiVersion", "v1"},
          {"kind", "Secret"},
          {"metadata", metadata},
          {"stringData", {{"key", key}, {"heartbeat", "0"}}}};
}

Json Manifests::pod(const std::string& node, int gpus) const {
  Json pod = template_;
  pod["metadata"]["name"] = pod_name(node);
  Json& spec = pod["spec"];
  spec["hostname"] = host_name_for(node);
  // With nodeName the scheduler would be passed by, and with it taints, cordons and the count of free GPUs.
  Json term;
  term["matchFields"][0] = {{"key", "metadata.name"}, {"operator", "In"}, {"values", Json::array({node})}};
  spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] =
      Json::array({term});
  spec["tolerations"].push_back({{"key", gpu_resource}, {"operator", "Exists"}, {"effect", "NoSchedule"}});
  if (uses_cordoned_nodes_) {
    spec["tolerations"].push_back(
        {{"key", "node.kubernetes.io/unschedulable"}, {"operator", "Exists"}, {"effect", "NoSchedule"}});
  }
  container_of(pod)["resources"]["limits"][gpu_resource] = gpus;
  return pod;
}

void Manifests::keep_to_the_baseline() {
  Json& added = container_of(template_)["securityContext"]["capabilities"]["add"];
  Strings names = added.is_array() ? added.get<Strings>() : Strings{};
  std::erase_if(names, [](const std::string& name) { return name == "IPC_LOCK" || name == "SYSLOG"; });
  added = names;
}

std::string new_ssh_key() {
  const Owner<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(EVP_PKEY_CTX_new_id(EVP_PKEY_EC, nullptr));
  EVP_PKEY* made = nullptr;
  if (context && EVP_PKEY_keygen_init(context.get()) > 0 &&
      EVP_PKEY_CTX_set_ec_paramgen_curve_nid(context.get(), NID_X9_62_prime256v1) > 0)
    EVP_PKEY_keygen(context.get(), &made);
  const Owner<EVP_PKEY, EVP_PKEY_free> key(made);
  const Owner<BIO, BIO_free> text(BIO_new(BIO_s_mem()));
  if (!key || !text ||
      PEM_write_bio_PrivateKey(text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1)
    throw Error("OpenSSL cannot make a key for the pods");
  std::string pem(BIO_ctrl_pending(text.get()), '\0');
  BIO_read(text.get(), pem.data(), static_cast<int>(pem.size()));
  return pem;
}

Json list_of(const Json& items) { return {{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}}; }

}  // namespace shakedown

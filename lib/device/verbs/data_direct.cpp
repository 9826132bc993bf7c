#include "lib/device/verbs/data_direct.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

namespace shakedown {

namespace {

template <typename Function>
Function* mlx5_function(const char* name) {
  void* library = ::dlopen("libmlx5.so.1", RTLD_NOW);
  return library == nullptr ? nullptr : reinterpret_cast<Function*>(::dlsym(library, name));
}

}  // namespace

std::optional<Path> data_direct_place(ibv_context* context) {
  auto* const ask = mlx5_function<int(ibv_context*, char*, std::size_t)>("mlx5dv_get_data_direct_sysfs_path");
  std::array<char, 4096> path{};
  if (ask == nullptr || ask(context, path.data(), path.size() - 1) != 0) return std::nullopt;
  return Path(path.data()).relative_path();
}

std::string gpu_nearest_to(const Path& place, const std::map<std::string, std::string>& addresses,
                           const Path& root) {
  const Path own = std::filesystem::weakly_canonical(root / "sys" / place);
  const auto nearest = std::ranges::max_element(addresses, {}, [&](const auto& gpu) {
    const Path other = std::filesystem::weakly_canonical(root / "sys/bus/pci/devices" / gpu.second);
    return std::distance(own.begin(),
                         std::mismatch(own.begin(), own.end(), other.begin(), other.end()).first);
  });
  return nearest == addresses.end() ? "" : nearest->first;
}

ibv_mr* register_for_data_direct(ibv_pd* domain, std::size_t bytes, std::uint64_t address, int dma_buf,
                                 unsigned access) {
  constexpr int data_direct_flag = 1;
  auto* const call =
      mlx5_function<ibv_mr*(ibv_pd*, std::uint64_t, std::size_t, std::uint64_t, int, int, int)>(
          "mlx5dv_reg_dmabuf_mr");
  return call == nullptr
             ? nullptr
             : call(domain, 0, bytes, address, dma_buf, static_cast<int>(access), data_direct_flag);
}

}  // namespace shakedown

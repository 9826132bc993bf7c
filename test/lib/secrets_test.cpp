#include "lib/core/secrets.h"

#include "test/support/catch.h"

namespace shakedown {
namespace {

TEST_CASE("real settings are recorded as they are") {
  const Environment real{{"NCCL_ALGO", "tree;allreduce:ring"},
                         {"NCCL_IB_HCA", "=mlx5_0:1,mlx5_1:1"},
                         {"NCCL_IB_PKEY", "0x7fff"},
                         {"NCCL_BUFFSIZE", "16777216"},
                         {"NCCL_SOCKET_IFNAME", "^lo,docker"},
                         {"NCCL_NET", "AWS Libfabric"},
                         {"NCCL_P2P_LEVEL", "NVL"},
                         {"NCCL_TOPO_FILE", "/opt/topo.xml"},
                         {"NCCL_DEBUG_SUBSYS", "INIT,NET"},
                         {"NCCL_PROXY_DUMP_SIGNAL", "10"},
                         {"NCCL_TESTS_SPLIT", "AND 0x7"},
                         {"NCCL_IB_ADDR_RANGE", "192.0.2.0/24"},
                         {"NCCL_THREAD_THRESHOLDS", "-2 -2 -2 -2 -2 -2"},
                         {"NCCL_CONF_FILE", "/etc/site.conf"},
                         {"SHARP_COLL_ENABLE_SAT", "1"},
                         {"UCX_TLS", "rc,sm"},
                         {"UCX_NET_DEVICES", "mlx5_0:1"},
                         {"UCX_IB_PCI_RELAXED_ORDERING", "on"},
                         {"UCX_RNDV_THRESH", "64kb"},
                         {"CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7"}};
  CHECK(recordable_variables(real) == real);
}

TEST_CASE("a secret is hidden, whatever its name") {
  const Environment secrets{{"NCCL_API_TOKEN", "abc"},
                            {"NCCL_SITE", "hf_AbCdEf123"},
                            {"SHARP_AM_KEY", "0x1234"},
                            {"UCX_PASSWORD", "1234"},
                            {"NCCL_SERIAL", "9876543210987654321"},
                            {"NCCL_UPLOAD_PATH", "https://me:pw@store.example/x"},
                            {"NCCL_REPORT_ADDR", "https://store.example/x?sig=1"}};
  for (const auto& [name, value] : recordable_variables(secrets)) {
    CAPTURE(name);
    CHECK(value == hidden_value);
  }
}

TEST_CASE("a launcher's flags keep their settings and lose their secrets") {
  const auto [given, recorded] = GENERATE(table<std::string, std::string>(
      {{"-x HF_TOKEN=abc -x NCCL_ALGO=Ring -x PATH", "-x HF_TOKEN=(hidden) -x NCCL_ALGO=Ring -x PATH"},
       {"--export=ALL,WANDB=a,b,NCCL_IB_HCA=mlx5_0,mlx5_1",
        "--export=ALL,WANDB=(hidden),NCCL_IB_HCA=mlx5_0,mlx5_1"},
       {"-genv SITE abc -genv NCCL_IB_SL 1", "-genv SITE (hidden) -genv NCCL_IB_SL 1"},
       {"--mca btl_tcp_if_include eth0 --mca my_key 7",
        "--mca btl_tcp_if_include eth0 --mca my_key (hidden)"},
       {"--password ABC123== --container-image=me:pw@store.example#x",
        "--password (hidden) --container-image=(hidden)"},
       {"-x 'HEADER=Bearer abc' --container-image=a.sqsh",
        "-x 'HEADER=(hidden) (hidden) --container-image=a.sqsh"}}));
  CHECK(join(recordable_flags(split(given, " ")).words, " ") == recorded);
}

}  // namespace
}  // namespace shakedown

# ibv_query_gid_ex and ibv_reg_dmabuf_mr need rdma-core 34, from 2021.
find_path(Verbs_INCLUDE_DIR infiniband/verbs.h)
find_library(Verbs_LIBRARY ibverbs)
if(Verbs_INCLUDE_DIR)
  file(STRINGS ${Verbs_INCLUDE_DIR}/infiniband/verbs.h Verbs_WITH_DMA_BUF REGEX "ibv_reg_dmabuf_mr\\(")
  string(COMPARE NOTEQUAL "${Verbs_WITH_DMA_BUF}" "" Verbs_WITH_DMA_BUF)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Verbs REQUIRED_VARS Verbs_LIBRARY Verbs_INCLUDE_DIR Verbs_WITH_DMA_BUF)

if(Verbs_FOUND AND NOT TARGET Verbs::Verbs)
  add_library(Verbs::Verbs UNKNOWN IMPORTED)
  set_target_properties(Verbs::Verbs PROPERTIES IMPORTED_LOCATION ${Verbs_LIBRARY}
                                                INTERFACE_INCLUDE_DIRECTORIES ${Verbs_INCLUDE_DIR})
endif()

# The first on the PATH may be a virtual environment's, which does not see the system's modules.
foreach(python python3 /usr/bin/python3)
  execute_process(COMMAND ${python} -c "import h5py, pytest, sys, yaml; print(sys.executable, end='')"
                  OUTPUT_VARIABLE found ERROR_QUIET)
  if(found)
    set(SHAKEDOWN_PYTHON ${found} CACHE FILEPATH "A Python with h5py, pytest and PyYAML")
  endif()
endforeach()
if(NOT SHAKEDOWN_PYTHON)
  message(FATAL_ERROR "The tests need a Python with h5py, pytest and PyYAML; name one with SHAKEDOWN_PYTHON")
endif()

set(quick analyze depth example golden hangs inputs layers limits manual matrix messages readings records terminal twin_results)
# The longest must start first. These outrank the seconds that CTest has noted for the others in earlier runs.
set(cost_rdma 3000)
set(cost_kubernetes 2800)
set(cost_locate 2000)
set(cost_lost 1000)
set(cost_slow_links 2500)
set(cost_sick_hosts 980)
set(cost_slurm 960)
set(cost_killed 940)
set(cost_week 900)
set(cost_soak 800)
set(cost_workload 700)

# All can run side by side: each test has its own folder, and each bed its own namespaces or guest.
file(GLOB system_tests CONFIGURE_DEPENDS test_*.py accept/test_*.py programs/test_*.py)
foreach(file ${system_tests})
  get_filename_component(stem ${file} NAME_WE)
  string(REGEX REPLACE "^test_" "" topic ${stem})
  set(name system_${topic})
  add_test(NAME ${name} COMMAND ${SHAKEDOWN_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1500 ENVIRONMENT_MODIFICATION
                       "PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin;PATH=path_list_prepend:${PROJECT_BINARY_DIR}/test/bin;SHAKEDOWN_BUILD=set:${PROJECT_BINARY_DIR}")
  # The scripts of launch/ find the programs by themselves only in build/.
  if(NOT PROJECT_BINARY_DIR STREQUAL ${PROJECT_SOURCE_DIR}/build)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT SHAKEDOWN_BIN=${PROJECT_BINARY_DIR}/bin)
  endif()
  if(topic IN_LIST quick)
    set_tests_properties(${name} PROPERTIES LABELS quick)
  endif()
  if(DEFINED cost_${topic})
    set_tests_properties(${name} PROPERTIES COST ${cost_${topic}})
  endif()
endforeach()

# These measure the GPU, and fill its memory.
set_tests_properties(system_gpu system_gpu_node system_gpu_corruption system_gpu_twin PROPERTIES RUN_SERIAL ON)
# Its tests share one cluster, and mostly wait for slow links.
set_tests_properties(system_kubernetes PROPERTIES TIMEOUT 2400)
# Both install from the build tree, which writes its manifest there.
set_tests_properties(system_analyze system_install PROPERTIES RESOURCE_LOCK build_tree)

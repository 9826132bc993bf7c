shakedown_library(shakedown_stages FOLDERS judge diagnose diagnose/blame diagnose/cabling decide retest model
                  LINKS shakedown_base LibArchive::LibArchive OpenSSL::Crypto ZLIB::ZLIB)
shakedown_sources(shakedown_stages import import/nccl_tests import/readers import/results import/run_folder
                  import/soak import/tables import/readings import/hangs)
shakedown_library(shakedown_report FOLDERS report report/charts report/formats report/sections LINKS shakedown_stages)
target_compile_options(shakedown_report PRIVATE ${shakedown_light_optimisation})

# The linker takes a template from the first library that has it, so the optimised ones come first.
add_library(shakedown_analysis INTERFACE)
target_link_libraries(shakedown_analysis INTERFACE shakedown_base shakedown_stages shakedown_report)

add_executable(analyze cli/main.cpp)
shakedown_sources(analyze cli)
target_link_libraries(analyze PRIVATE shakedown_analysis)
target_compile_options(analyze PRIVATE ${shakedown_light_optimisation})
target_precompile_headers(analyze REUSE_FROM ${shakedown_precompiled})
shakedown_install_program(analyze)

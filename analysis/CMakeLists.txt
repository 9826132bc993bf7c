shakedown_library(shakedown_analysis
                  FOLDERS model import import/nccl_tests import/readers import/results import/soak import/tables judge diagnose
                          diagnose/blame diagnose/cabling decide retest report report/charts report/formats report/sections
                  LINKS shakedown_base LibArchive::LibArchive ZLIB::ZLIB)

add_executable(analyze cli/main.cpp)
target_link_libraries(analyze PRIVATE shakedown_analysis)
target_compile_options(analyze PRIVATE ${shakedown_light_optimisation})
shakedown_install_program(analyze)

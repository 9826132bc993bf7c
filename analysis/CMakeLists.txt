shakedown_library(shakedown_analysis FOLDERS import import/nccl_tests import/soak import/tables judge diagnose diagnose/cabling verdict report
                  LINKS shakedown_base LibArchive::LibArchive ZLIB::ZLIB)

add_executable(analyze cli/main.cpp)
target_link_libraries(analyze PRIVATE shakedown_analysis)
shakedown_install_program(analyze)

shakedown_library(shakedown_analysis FOLDERS import judge diagnose report cli LINKS shakedown_base)

add_executable(analyze main.cpp)
target_link_libraries(analyze PRIVATE shakedown_analysis)
install(TARGETS analyze)

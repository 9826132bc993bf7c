add_executable(shakedown-accept)
shakedown_sources(shakedown-accept acceptance)
target_link_libraries(shakedown-accept PRIVATE shakedown_process shakedown_analysis)
install(TARGETS shakedown-accept)

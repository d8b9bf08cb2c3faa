file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ptycho-dm ${sources})
target_link_libraries(ptycho-dm PRIVATE ptycho_solver ptycho_simulate CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS ptycho-dm)
# The commands do no heavy work, and compile much faster like this.
target_compile_options(ptycho-dm PRIVATE $<$<CONFIG:Release>:-O1>)

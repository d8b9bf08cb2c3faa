# What can be tested of the GPU code without a GPU.

add_test(NAME backend-hip COMMAND unit-tests "[backend]")
set_tests_properties(backend-hip PROPERTIES ENVIRONMENT PTYCHO_TEST_BACKEND=hip SKIP_RETURN_CODE 77)

# backend-opencl has the groups of a wavefront of 64, unless the device says that it has 32.
add_test(NAME backend-opencl-wavefront-32 COMMAND unit-tests "[stages],[fused]~[coupled]")
set_tests_properties(backend-opencl-wavefront-32 PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT "PTYCHO_TEST_BACKEND=opencl;PTYCHO_OPENCL_WAVEFRONT=32")

function(ptycho_skipped_test name)
    add_test(NAME ${name} COMMAND sh -c "echo 'SKIPPED: its back end was not built'; exit 77")
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

if(ptycho_has_opencl)
    add_executable(tiny-case tiny_case.cpp)
    target_link_libraries(tiny-case PRIVATE ptycho_verify ptycho_gpu_opencl)
    add_test(NAME oclgrind COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/oclgrind $<TARGET_FILE:tiny-case>)
    set_tests_properties(oclgrind PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT PTYCHO_OPENCL_WAVEFRONT=32)
else()
    ptycho_skipped_test(oclgrind)
endif()

if(NOT ptycho_has_cuda)
    ptycho_skipped_test(cuda-host)
    return()
endif()

# The double of the CUDA runtime and cuFFT. As object files, its functions win over those of the real libraries.
add_library(cuda_double OBJECT double/runtime.cpp double/cufft.cpp double/fibers.cpp double/kernels.cpp)
target_link_libraries(cuda_double PRIVATE ptycho_options)
target_include_directories(cuda_double SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} PRIVATE ${PROJECT_SOURCE_DIR}/kernels)
set_target_properties(cuda_double PROPERTIES UNITY_BUILD OFF)

# Once a program has loaded them, dlopen takes them for NVML and the driver.
add_library(nvml_double SHARED double/nvml.cpp)
add_library(driver_double SHARED double/driver.cpp)
target_link_libraries(nvml_double PRIVATE ptycho_options)
target_link_libraries(driver_double PRIVATE ptycho_options)
set_target_properties(nvml_double PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
set_target_properties(driver_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_link_libraries(cuda_double INTERFACE -Wl,--push-state,--no-as-needed nvml_double driver_double -Wl,--pop-state)

add_executable(cuda-host-tests cuda_host_test.cpp)
target_link_libraries(cuda-host-tests PRIVATE cuda_double ptycho_catch ptycho_devices)
add_test(NAME cuda-host COMMAND cuda-host-tests)

# The whole program, from the same object files, for tests/system/test_cuda_double.py.
add_executable(ptycho-dm-double $<TARGET_OBJECTS:ptycho-dm>)
get_target_property(libraries ptycho-dm LINK_LIBRARIES)
target_link_libraries(ptycho-dm-double PRIVATE cuda_double ${libraries})

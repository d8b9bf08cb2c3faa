# Sets ptycho_has_cuda and ptycho_has_opencl.

if(PTYCHO_CUDA)
    include(CheckLanguage)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
        if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
            # A100 and H100, and PTX that the driver compiles for any other card from Turing on.
            set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90-real)
        endif()
        set(CMAKE_CUDA_STANDARD 17)
        enable_language(CUDA)
        find_package(CUDAToolkit REQUIRED)
        set(ptycho_has_cuda TRUE)
    elseif(NOT PTYCHO_CUDA STREQUAL "AUTO")
        message(FATAL_ERROR "nvcc was not found: put it on PATH, or pass -DPTYCHO_CUDA=OFF")
    endif()
endif()

if(PTYCHO_OPENCL)
    find_package(OpenCL QUIET)
    find_path(VKFFT_INCLUDE_DIR vkFFT.h PATH_SUFFIXES vkFFT VkFFT)
    if(OpenCL_FOUND AND VKFFT_INCLUDE_DIR)
        set(ptycho_has_opencl TRUE)
    elseif(NOT PTYCHO_OPENCL STREQUAL "AUTO")
        message(FATAL_ERROR "OpenCL or vkFFT.h was not found: set OpenCL_ROOT and VKFFT_INCLUDE_DIR, "
                            "or pass -DPTYCHO_OPENCL=OFF")
    endif()
endif()

message(STATUS "GPU back ends: cuda=${ptycho_has_cuda} opencl=${ptycho_has_opencl}")

# Writes the kernels' text into a source file, for OpenCL to compile at run time.
function(ptycho_embed_kernels output)
    set(KERNEL_TEXT "")
    foreach(part contract.h dialect.h difference_map.h)
        set(path ${PROJECT_SOURCE_DIR}/kernels/${part})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
        file(READ ${path} text)
        string(APPEND KERNEL_TEXT "${text}")
    endforeach()
    configure_file(${PROJECT_SOURCE_DIR}/cmake/kernel_source.cpp.in ${output} @ONLY)
endfunction()

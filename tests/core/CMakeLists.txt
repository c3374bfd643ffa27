add_library(test_kernel STATIC kernel.c)
target_include_directories(test_kernel PUBLIC .)

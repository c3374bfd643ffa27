add_library(ipoib_hooks STATIC
  adapter.c addresses.c arp.c datapath.c endpoints.c mac.c names.c nd.c port.c registration.c roce.c
  sa.c)
target_link_libraries(ipoib_hooks PUBLIC ibat_headers PRIVATE $<BUILD_INTERFACE:ibat_base>)
ibat_kernel_code(ipoib_hooks)

# Whoever links this supplies seam.h.
add_library(ibat_core STATIC
  change.c client.c core.c dispatch.c endpoint.c gid_table.c interface.c ioctl_control.c
  ioctl_legacy.c ioctl_list.c ioctl_public.c local_address.c local_path.c mapping.c neighbour.c
  path.c provider.c query.c solicit.c store.c worker.c)
target_link_libraries(ibat_core PUBLIC ibat_base)
ibat_kernel_code(ibat_core)

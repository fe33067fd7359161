/* gpu_names.h - the preset for a GPU, by the name that its driver gives it. */
#ifndef PODSIM_HARDWARE_GPU_NAMES_H
#define PODSIM_HARDWARE_GPU_NAMES_H

/* Of "NVIDIA H100 80GB HBM3", say. NULL if no preset has that GPU. */
const char *preset_of_gpu(const char *model);

#endif

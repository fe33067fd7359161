/* gpu_presets.h - the preset for a GPU as its driver names it: "NVIDIA H100 80GB HBM3". */
#ifndef PODSIM_ANALYSIS_CALIBRATE_GPU_PRESETS_H
#define PODSIM_ANALYSIS_CALIBRATE_GPU_PRESETS_H

/* NULL if no preset has that GPU, wired as it is. */
const char *preset_of_gpu(const char *model);

#endif

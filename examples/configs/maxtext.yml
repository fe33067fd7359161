# Llama 3.1 8B in MaxText, on two slices.
base_config: base.yml
model_name: llama3.1-8b
max_target_length: 4096
per_device_batch_size: 2
remat_policy: minimal
dcn_data_parallelism: 2
ici_fsdp_parallelism: -1
ici_tensor_parallelism: 2
learning_rate: 3.0e-4

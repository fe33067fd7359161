#!/bin/bash
# Llama 3.1 8B in Megatron-LM. podsim reads this file and runs none of it.
TP=${TP:-2}
PP=2
SHAPE=(
    --num-layers 32 --hidden-size 4096 --ffn-hidden-size 14336 --swiglu
    --num-attention-heads 32 --group-query-attention --num-query-groups 8
    --untie-embeddings-and-output-weights --vocab-size 128256
)
torchrun --nproc_per_node 8 --nnodes 2 pretrain_gpt.py "${SHAPE[@]}" \
    --tensor-model-parallel-size "$TP" --pipeline-model-parallel-size "$PP" \
    --num-layers-per-virtual-pipeline-stage 8 --sequence-parallel --use-distributed-optimizer \
    --overlap-grad-reduce --overlap-param-gather --tp-comm-overlap \
    --seq-length 4096 --micro-batch-size 1 --global-batch-size $((16 * PP)) \
    --bf16 --lr 3e-4 --data-path "$1"

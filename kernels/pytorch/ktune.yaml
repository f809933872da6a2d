# Replacements for the kernels of eager PyTorch. Each operation has a folder, whose rules a process
# reads only when it meets one of the kernels that are named here.
include:
  - {file: softmax/ktune.yaml, for_kernels: [softmax_warp_forward, cunn_SoftMaxForward*]}
  - {file: batch_norm/ktune.yaml, for_kernels: batch_norm_*_kernel}
  - file: group_norm/ktune.yaml
    for_kernels: [RowwiseMoments*CUDAKernel, ComputeInternalGradients*CUDAKernel, elementwise_kernel]
  - {file: max_pool/ktune.yaml, for_kernels: max_pool_*_nchw}
  - {file: upsample/ktune.yaml, for_kernels: upsample_nearest2d_*out_frame}
  - file: layer_norm/ktune.yaml
    for_kernels: [vectorized_layer_norm_kernel, RowwiseMomentsCUDAKernel, LayerNormForwardCUDAKernel]
  - {file: elementwise/ktune.yaml, for_kernels: [elementwise_kernel, unrolled_elementwise_kernel]}
  - {file: cat/ktune.yaml, for_kernels: CatArrayBatchedCopy*}
  - {file: foreach/ktune.yaml, for_kernels: multi_tensor_apply_kernel}
  - {file: roll/ktune.yaml, for_kernels: roll_cuda_kernel}
  - {file: sum/ktune.yaml, for_kernels: reduce_kernel}
  - file: layer_norm_backward/ktune.yaml
    for_kernels: [layer_norm_grad_input_kernel*, GammaBetaBackwardCUDAKernelTemplate,
                  GammaBetaBackwardCUDAKernel, GammaBetaBackwardCUDAKernel_32x32]
  - {file: softmax_backward/ktune.yaml, for_kernels: [softmax_warp_backward, cunn_SoftMaxBackward*]}

"""What kernels are built on: vector types, shared memory and the compiler."""
